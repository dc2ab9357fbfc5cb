package status

import (
	"bufio"
	"io"
	"slices"
	"time"

	"github.com/pkg/errors"

	"github.com/cainjector/cainjector/internal/cli/command"
	"github.com/cainjector/cainjector/internal/finding"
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
		return finding.WriteJSON(w, r)
	case "yaml":
		return finding.WriteYAML(w, r)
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
		t.shorten(r, pageWidth)
	}
	if o.watching {
		t.columns = append(t.columns, reasonColumn)
	}
	if o.format == "wide" {
		t.columns = append(t.columns, subjectsColumn)
	}
	if o.watching {
		t.reserve()
	}
	return t
}

// printPage says which injector leads, prints a row for each target, then all that there is to say, and last a summary.
func (o *output) printPage(w io.Writer, r report) {
	p := finding.Page{Writer: w}
	if o.terminal {
		p.Width = pageWidth
	}
	if r.Injectors != nil {
		p.Text(describeLeaders(r.Injectors, r.Time))
	}
	if len(r.Targets) > 0 {
		o.table.print(w, r, true)
		p.Findings(paragraphs(r.Targets))
		command.PrintLine(w)
	}
	for _, sentence := range r.NotChecked {
		p.Text(sentence)
	}
	if r.distrustCommand != nil && r.count(holdsRevoked) > 0 {
		if len(r.Injectors) == 0 {
			p.Text("No injector's list could be seen, so add to this whatever is distrusted already.")
		}
		p.Fix(finding.NewFix("To distrust it and its key, and keep what is distrusted already", r.distrustCommand))
	}
	command.PrintLine(w, r.summary())
}
