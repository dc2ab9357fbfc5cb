package cli

import (
	"bufio"
	"bytes"
	"encoding/json"
	"fmt"
	"io"
	"slices"
	"time"
	"unicode"

	"github.com/pkg/errors"
	"sigs.k8s.io/yaml"

	"github.com/cainjector/cainjector/pkg/injector"
)

var outputFormats = []string{"wide", "name", "json", "yaml"}

// output says how status prints a report.
type output struct {
	format                        string
	noHeaders, verified, watching bool
	// terminal shortens cells and wraps paragraphs, for a person.
	terminal bool
	// table is made by the first print, and keeps the later rows of a watch in line.
	table *table
}

func (o *output) validate() error {
	if o.format != "" && !slices.Contains(outputFormats, o.format) {
		return errors.Errorf("--output is %q and must be wide, name, json or yaml", o.format)
	}
	return nil
}

// isTable reports whether each target is one line.
func (o *output) isTable() bool {
	return o.format != "json" && o.format != "yaml"
}

func (o *output) print(w io.Writer, r report) error {
	switch o.format {
	case "json":
		return printJSON(w, r)
	case "yaml":
		return printYAML(w, r)
	}
	buffered := bufio.NewWriter(w) // It keeps the first error.
	if o.table == nil {
		o.table = o.newTable(r)
	}
	if o.noHeaders || o.format == "name" {
		o.table.print(buffered, r, false)
	} else {
		o.printPage(buffered, r)
	}
	return errors.WithStack(buffered.Flush())
}

func (o *output) newTable(r report) *table {
	if o.format == "name" {
		return &table{columns: []column{{cell: func(s injector.Status, _ time.Time) string { return nameOf(s) }}}}
	}
	t := &table{columns: slices.Clone(baseColumns), gap: 3}
	if o.verified {
		t.columns = append(t.columns, verifyColumns...)
	}
	if o.format == "wide" {
		t.columns = append(t.columns, wideColumns...)
		if o.verified {
			t.columns = append(t.columns, callsColumn)
		}
	} else if o.terminal && !o.noHeaders {
		t.shorten(r)
	}
	if o.watching {
		t.columns = append(t.columns, reasonColumn)
		t.reserve()
	}
	if o.format == "wide" {
		t.columns = append(t.columns, subjectsColumn)
	}
	return t
}

// printPage says which injector leads, prints a row for each target, then all that there is to say, and last a summary.
func (o *output) printPage(w io.Writer, r report) {
	p := prose{Writer: w, wrap: o.terminal}
	if r.Injectors != nil {
		p.text("", describeLeaders(r.Injectors, r.Time))
	}
	if len(r.Targets) > 0 {
		o.table.print(w, r, true)
		p.paragraphs(r.Targets)
		printLine(w)
	}
	for _, sentence := range r.NotChecked {
		p.text("", sentence)
	}
	if r.distrustCommand != "" && r.count(holdsRevoked) > 0 {
		if len(r.Injectors) == 0 {
			p.text("", "No injector's list could be seen, so add to this whatever is distrusted already.")
		}
		p.fix("", "To distrust it and its key, and keep what is distrusted already: `"+r.distrustCommand+"`", nil)
	}
	printLine(w, r.summary())
}

// toJSON also escapes what a terminal would act on and JSON allows, such as U+009B. That can only be within a string.
func toJSON[T any](value T) ([]byte, error) {
	var encoded, escaped bytes.Buffer
	encoder := json.NewEncoder(&encoded)
	encoder.SetIndent("", "  ")
	encoder.SetEscapeHTML(false)
	if err := encoder.Encode(value); err != nil {
		return nil, errors.WithStack(err)
	}
	escaped.Grow(encoded.Len())
	for _, r := range encoded.String() {
		if r > '~' && r <= 0xffff && !unicode.IsPrint(r) {
			fmt.Fprintf(&escaped, `\u%04x`, r)
		} else {
			escaped.WriteRune(r)
		}
	}
	return escaped.Bytes(), nil
}

func printJSON[T any](w io.Writer, value T) error {
	data, err := toJSON(value)
	if err == nil {
		_, err = w.Write(data)
	}
	return errors.WithStack(err)
}

func printYAML[T any](w io.Writer, value T) error {
	data, err := toJSON(value)
	if err == nil {
		data, err = yaml.JSONToYAML(data)
	}
	if err == nil {
		_, err = w.Write(data)
	}
	return errors.WithStack(err)
}
