package manifest

import (
	"bytes"
	"fmt"
	"io"
	"iter"
	"regexp"
	"strings"

	"github.com/pkg/errors"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// ErrEmpty means that the input has nothing but separators and comments.
var ErrEmpty = errors.New("the file is empty")

// content matches a line that is neither blank, a comment nor a bare separator.
var content = regexp.MustCompile(`(?m)^[ \t]*([^\s#.-]|-[^-]|---[ \t]+[^\s#])`)

// Read returns the objects in a file for which keep is true, and the total number of objects. keep sees only an object's
// apiVersion and kind. The error is an *Error, or wraps ErrEmpty.
func Read(file string, input io.Reader, keep func(*Object) bool) (kept []*Object, total int, _ error) {
	data, err := io.ReadAll(io.LimitReader(transform.NewReader(input, unicode.BOMOverride(transform.Nop)), MaxSize+1))
	if err != nil {
		return nil, 0, &Error{File: file, Message: err.Error()}
	}
	foreign := !bytes.Contains(data, []byte("apiVersion")) && !bytes.Contains(data, []byte("{{"))
	if len(data) > MaxSize {
		return nil, 0, &Error{File: file, Message: fmt.Sprintf("the file is larger than the limit of %d MiB; check it in parts", MaxSize>>20)}
	}
	if !content.Match(data) {
		return nil, 0, errors.Wrap(ErrEmpty, file)
	}
	p := parser{file: file, keep: keep}
	aliases := aliasBudget(min(maxAliasRatio*len(data), maxAliasBytes))
	for d := range split(data) {
		p.err = d.prepare(file, &aliases)
		if p.err == nil {
			p.parse(d)
		}
		if p.err != nil {
			p.err.Foreign = foreign
			return nil, 0, p.err
		}
	}
	return p.kept, p.total, nil
}

var separator, byteOrderMark = []byte("---"), []byte("\ufeff")

// split cuts the data at each "---" that begins a line, which YAML allows nowhere within a document. Concatenated files can
// have a byte order mark on either side of the separator.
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
			directive := bytes.HasPrefix(bytes.TrimSpace(d.text), []byte("%")) // A YAML directive is not a document.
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
