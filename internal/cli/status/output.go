package status

import (
	"bufio"
	"io"
	"slices"
	"strings"
	"time"

	"github.com/pkg/errors"

	"github.com/cainjector/cainjector/internal/cli/command"
	"github.com/cainjector/cainjector/internal/finding"
	"github.com/cainjector/cainjector/internal/inspect"
)

var outputFormats = []string{"wide", "name", "json", "yaml"}

// output says how status prints a report.
type output struct {
	format                        string
	noHeaders, verified, watching bool
	// width is that of a terminal, to which cells are shortened and paragraphs wrapped. It is zero for any other output.
	width int
	// allNotes also prints the notes on targets that are in order.
	allNotes bool
	// classes, unless empty, are the only ones to show. classNames is how they were given.
	classNames []string
	classes    []inspect.Class
	// table is made by the first print, and keeps the later rows of a watch in line.
	table *table
}

func (o *output) validate() error {
	if o.format != "" && !slices.Contains(outputFormats, o.format) {
		return errors.Errorf("--output is %q and must be wide, name, json or yaml", o.format)
	}
	for _, name := range o.classNames {
		joined := strings.ReplaceAll(name, "-", "")
		i := slices.IndexFunc(inspect.Classes, func(c inspect.Class) bool { return strings.EqualFold(string(c), joined) })
		if i < 0 {
			return errors.Errorf("--class lists %q; the classes are failing, will-fail, not-injected, not-checked, "+
				"in-order, excluded and trusting", name)
		}
		o.classes = append(o.classes, inspect.Classes[i])
	}
	return nil
}

// isTable reports whether each target is one line.
func (o *output) isTable() bool {
	return o.format != "json" && o.format != "yaml"
}

func (o *output) print(w io.Writer, r report) error {
	summary := r.summary() // A filter by class narrows what is shown, and never the verdict.
	r.Targets = slices.DeleteFunc(slices.Clone(r.Targets), func(s inspect.Item) bool {
		return len(o.classes) > 0 && !slices.Contains(o.classes, s.Class)
	})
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
		o.printPage(buffered, r, summary)
	}
	return errors.WithStack(buffered.Flush())
}

func (o *output) newTable(r report) *table {
	if o.format == "name" {
		return &table{columns: []column{{cell: func(s inspect.Item, _ time.Time) string { return s.Path() }}}}
	}
	t := &table{columns: slices.Clone(baseColumns), gap: 3}
	if o.verified {
		t.columns = append(t.columns, verifyColumns...)
	}
	if o.format == "wide" {
		t.columns = append(t.columns, wideColumns...)
		if o.verified {
			t.columns = append(t.columns, calledColumn, callsColumn, reviewColumn)
		}
	} else if o.width > 0 && !o.noHeaders {
		t.shorten(r, o.width)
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
func (o *output) printPage(w io.Writer, r report, summary string) {
	p := finding.Page{Writer: w, Width: o.width}
	if r.Injectors != nil {
		p.Text(describeLeaders(r.Injectors, r.UnconfirmedLeases, r.Time))
	}
	items, folded := paragraphs(r.Targets, o.allNotes || len(r.Trusting) > 0)
	if len(r.Targets) > 0 {
		o.table.print(w, r, true)
		p.Findings(items)
		command.PrintLine(w)
	}
	if len(folded) > 0 {
		p.Text("-o wide also shows notes: " + strings.Join(folded, ", ") + ".")
	}
	for _, sentence := range r.NotChecked {
		p.Text(sentence)
	}
	if len(r.MissingRights) > 0 {
		p.Text(finding.MissingRights(r.rights))
	}
	if fix := r.stepFix(); fix.Text != "" {
		p.Fix(fix)
	}
	p.Text(summary)
}
