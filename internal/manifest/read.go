package manifest

import (
	"bytes"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"regexp"
	"runtime"
	"slices"
	"strconv"
	"strings"

	"github.com/pkg/errors"
	"go.yaml.in/yaml/v3"
	"golang.org/x/sync/errgroup"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

const (
	// MaxSize bounds one file, in bytes.
	MaxSize = 64 << 20

	unrendered = "this is a Helm template, not a manifest; render it first, as in `helm template CHART | cainjector check -`"
)

var (
	yamlErrorLine = regexp.MustCompile(`^yaml: (?:line (\d+): )?`)
	// templateAction matches what charts write, and seldom anything else does.
	templateAction = regexp.MustCompile(`\{\{-?\s*(\.Values|\.Release|\.Chart|\$|/\*|(if|range|with|define|include|template|toYaml|end)\b)`)
)

// Files returns the path itself, or the YAML and JSON files below a directory, apart from those in hidden directories.
func Files(root string) (files []string, _ error) {
	if info, err := os.Stat(root); err != nil {
		return nil, errors.WithStack(err)
	} else if !info.IsDir() {
		return []string{root}, nil
	}
	err := fs.WalkDir(os.DirFS(root), ".", func(name string, entry fs.DirEntry, err error) error {
		switch {
		case err != nil:
			return errors.Wrap(err, root)
		case entry.IsDir() && name != "." && strings.HasPrefix(entry.Name(), "."):
			return fs.SkipDir
		case !entry.IsDir() && slices.Contains([]string{".yaml", ".yml", ".json"}, strings.ToLower(path.Ext(name))):
			files = append(files, filepath.Join(root, name))
		}
		return nil
	})
	return files, err
}

// Read returns the objects in a file for which keep is true, and how many objects it has. Its error is an *Error.
func Read(file string, input io.Reader, keep func(*Object) bool) (kept []*Object, total int, _ error) {
	data, err := io.ReadAll(io.LimitReader(transform.NewReader(input, unicode.BOMOverride(transform.Nop)), MaxSize+1))
	if err != nil {
		return nil, 0, &Error{File: file, Message: err.Error()}
	}
	if len(data) > MaxSize {
		return nil, 0, &Error{File: file, Message: fmt.Sprintf("it is larger than the limit of %d MiB; check it in parts", MaxSize>>20)}
	}

	// Parsing is nearly all of the work, and documents are independent.
	documents := split(data)
	results := make([]struct {
		objects []*Object
		total   int
		err     error
	}, len(documents))
	var parsing errgroup.Group
	parsing.SetLimit(runtime.GOMAXPROCS(0))
	for i, d := range documents {
		parsing.Go(func() error {
			objects, err := d.parse(file)
			results[i].total, results[i].err = len(objects), err
			results[i].objects = slices.DeleteFunc(objects, func(o *Object) bool { return !keep(o) })
			return nil
		})
	}
	_ = parsing.Wait() // The error to report is the file's first, not the first to occur.
	for _, r := range results {
		if r.err != nil {
			return nil, 0, r.err
		}
		kept, total = append(kept, r.objects...), total+r.total
	}
	return kept, total, nil
}

// document is the text between two separators.
type document struct {
	text []byte
	// offset is the number of lines before it.
	offset int
}

// split cuts before each line that begins with "---", which YAML allows nowhere within a document.
func split(data []byte) (documents []document) {
	start, end, startLine, lines := 0, 0, 0, 0
	directive := false // It belongs to the document that the next separator begins.
	for line := range bytes.Lines(data) {
		if rest, found := bytes.CutPrefix(line, []byte("---")); found && (len(rest) == 0 || strings.ContainsRune(" \t\r\n", rune(rest[0]))) {
			if !directive {
				documents = append(documents, document{text: data[start:end], offset: startLine})
				start, startLine = end, lines
			}
			directive = false
		}
		directive = directive || line[0] == '%'
		end, lines = end+len(line), lines+1
	}
	return append(documents, document{text: data[start:], offset: startLine})
}

func (d document) parse(file string) (objects []*Object, _ error) {
	roots, isJSON := parseJSON(d.text)
	if !isJSON {
		var err error
		if roots, err = parseYAML(d.text); err != nil {
			return nil, d.explain(file, err)
		}
	}
	for _, root := range roots {
		if _, at, why := (&inspector{sizes: map[*yaml.Node]int{}}).walk(root); at != nil {
			return nil, &Error{File: file, Line: d.offset + at.Line, Message: why}
		}
		objects = append(objects, objectsIn(root, file, d.offset)...)
	}
	return objects, nil
}

func parseYAML(text []byte) (roots []*yaml.Node, _ error) {
	for decoder := yaml.NewDecoder(bytes.NewReader(text)); ; {
		var root yaml.Node
		if err := decoder.Decode(&root); errors.Is(err, io.EOF) {
			return roots, nil
		} else if err != nil {
			return nil, errors.WithStack(err)
		}
		roots = append(roots, root.Content...)
	}
}

// explain gives the parser's error the line in the file, and recognises a template.
func (d document) explain(file string, err error) *Error {
	if action := templateAction.FindIndex(d.text); action != nil {
		return &Error{File: file, Line: d.offset + 1 + bytes.Count(d.text[:action[0]], []byte("\n")), Message: unrendered}
	}
	line := 1
	if match := yamlErrorLine.FindStringSubmatch(err.Error()); match != nil && match[1] != "" {
		line, _ = strconv.Atoi(match[1]) // The pattern admits only digits.
	}
	return &Error{File: file, Line: d.offset + line, Message: "this is not valid YAML or JSON: " +
		yamlErrorLine.ReplaceAllString(err.Error(), "")}
}
