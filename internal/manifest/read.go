package manifest

import (
	"bytes"
	"fmt"
	"io"
	"iter"
	"regexp"
	"runtime"
	"strings"

	"github.com/pkg/errors"
	"golang.org/x/sync/errgroup"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// batchSize is about how many bytes of documents one goroutine parses.
const batchSize = 256 << 10

// ErrEmpty is the error of input that has nothing but separators and comments.
var ErrEmpty = errors.New("it is empty")

// content matches a line that is neither blank, a comment nor a bare separator.
var content = regexp.MustCompile(`(?m)^[ \t]*([^\s#.-]|-[^-]|---[ \t]+[^\s#])`)

// Read returns the objects in a file for which keep is true, and how many objects it has.
// keep sees only an object's apiVersion and kind. The error is an *Error, or wraps ErrEmpty.
func Read(file string, input io.Reader, keep func(*Object) bool) (kept []*Object, total int, _ error) {
	data, err := io.ReadAll(io.LimitReader(transform.NewReader(input, unicode.BOMOverride(transform.Nop)), MaxSize+1))
	if err != nil {
		return nil, 0, &Error{File: file, Message: err.Error()}
	}
	foreign := !bytes.Contains(data, []byte("apiVersion")) && !bytes.Contains(data, []byte("{{"))
	if len(data) > MaxSize {
		return nil, 0, &Error{File: file, Message: fmt.Sprintf("it is larger than the limit of %d MiB; check it in parts", MaxSize>>20)}
	}
	if !content.Match(data) {
		return nil, 0, errors.Wrap(ErrEmpty, file)
	}
	for _, b := range parseAll(file, data, keep) {
		if b.err != nil { // The error to report is the file's first, not the first to occur.
			b.err.Foreign = foreign
			return nil, 0, b.err
		}
		kept, total = append(kept, b.kept...), total+b.total
	}
	return kept, total, nil
}

// parseAll parses documents side by side, since that is nearly all of the work, and few enough at once to bound the memory.
func parseAll(file string, data []byte, keep func(*Object) bool) (batches []*batch) {
	var parsing errgroup.Group
	parsing.SetLimit(runtime.GOMAXPROCS(0))
	defer parsing.Wait() //nolint:errcheck // Each batch keeps its own error.

	var pending []document
	size, aliases := 0, aliasBudget(min(maxAliasRatio*len(data), maxAliasBytes))
	flush := func() {
		b, documents := &batch{file: file, keep: keep}, pending
		if size > maxValues {
			_ = parsing.Wait()
			b.parse(documents)
		} else {
			parsing.Go(func() error { b.parse(documents); return nil })
		}
		batches, pending, size = append(batches, b), nil, 0
	}
	for d := range split(data) {
		err := d.prepare(file, &aliases)
		if err != nil {
			flush()
			return append(batches, &batch{err: err})
		}
		if pending, size = append(pending, d), size+len(d.text); size >= batchSize {
			flush()
		}
	}
	flush()
	return batches
}

var separator, byteOrderMark = []byte("---"), []byte("\ufeff")

// split cuts at each "---" that begins a line, which YAML allows nowhere within a document.
// Concatenated files can have a byte order mark on either side of it.
func split(data []byte) iter.Seq[document] {
	return func(yield func(document) bool) {
		start, lines := 0, 0
		emit := func(end int) bool {
			text := data[start:end]
			if first, rest, _ := bytes.Cut(text, []byte("\n")); bytes.HasPrefix(rest, byteOrderMark) && !content.Match(first) {
				text, lines = rest, lines+1
			}
			d := document{text: bytes.TrimPrefix(text, byteOrderMark), offset: lines}
			lines += bytes.Count(text, []byte("\n"))
			directive := bytes.HasPrefix(bytes.TrimSpace(d.text), []byte("%")) // It says nothing that matters here.
			return directive || yield(d)
		}
		for from := 0; ; {
			found := bytes.Index(data[from:], separator)
			if found < 0 {
				emit(len(data))
				return
			}
			before := bytes.TrimSuffix(data[:from+found], byteOrderMark)
			from += found + len(separator)
			beginsLine := len(before) == 0 || strings.ContainsRune("\r\n", rune(before[len(before)-1]))
			if beginsLine && (from == len(data) || strings.ContainsRune(" \t\r\n", rune(data[from]))) {
				if !emit(len(before)) {
					return
				}
				start = from
			}
		}
	}
}
