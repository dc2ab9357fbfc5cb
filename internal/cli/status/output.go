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
	"github.com/cainjector/cainjector/internal/inject/plan"
	"github.com/cainjector/cainjector/internal/inspect"
	"github.com/cainjector/cainjector/internal/lease"
	"github.com/cainjector/cainjector/internal/text"
)

var outputFormats = []string{"wide", "name", "json", "yaml"}

// output says how status prints a report.
type output struct {
	format                        string
	noHeaders, verified, watching bool
	// rowsOnly is true once a watch has printed its first page.
	rowsOnly bool
	// width is that of a terminal, to which cells are shortened and paragraphs wrapped. It is zero for any other output.
	width int
	// allNotes also prints the notes on targets that are in order.
	allNotes bool
	// classes, unless empty, are the only classes to show. classNames has the values of --class.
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
				"accepted, in-order, excluded and trusting", name)
		}
		o.classes = append(o.classes, inspect.Classes[i])
	}
	return nil
}

// isTable reports whether each target is one line.
func (o *output) isTable() bool {
	return o.format != "json" && o.format != "yaml"
}

func (o *output) print(w io.Writer, r statusReport) error {
	summary := r.summary() // A filter by class narrows what is shown, and never the verdict.
	r.Targets = slices.DeleteFunc(slices.Clone(r.Targets), func(s inspect.TargetStatus) bool {
		return len(o.classes) > 0 && !slices.Contains(o.classes, s.Class)
	})
	switch o.format {
	case "json":
		return finding.WriteJSON(w, r)
	case "yaml":
		return finding.WriteYAML(w, r)
	}
	buffered := bufio.NewWriter(w) // Flush returns the first error of any write.
	idle := 0
	if o.isDefault() && !o.allNotes && !o.rowsOnly {
		idle, r.Targets = r.count(isIdle), slices.DeleteFunc(r.Targets, isIdle)
	}
	if o.table == nil {
		o.table = o.newTable(r)
	}
	if o.noHeaders || o.format == "name" || o.rowsOnly {
		o.table.print(buffered, r, false)
	} else {
		o.printPage(buffered, r, idle, summary)
	}
	return errors.WithStack(buffered.Flush())
}

func (o *output) newTable(r statusReport) *table {
	t := &table{columns: o.columns(), gap: 3}
	if o.watching {
		r = withRoomToChange(r)
		t.measure(r)
	}
	if o.isDefault() && o.width > 0 {
		t.fit(r, o.width)
	}
	return t
}

// isDefault reports whether the output is the short table, which is meant for people.
func (o *output) isDefault() bool {
	return o.format == "" && !o.noHeaders
}

func (o *output) columns() []column {
	only := func(wanted bool, columns ...column) []column {
		if wanted {
			return columns
		}
		return nil
	}
	switch wide := o.format == "wide"; {
	case o.format == "name":
		return []column{{cell: func(s inspect.TargetStatus, _ time.Time) string { return s.Path() }}}
	case o.isDefault():
		return slices.Concat([]column{targetColumn, verdictColumn},
			only(o.verified, serversColumn, foretoldColumn), only(!o.verified, stateColumn), only(o.watching, reasonColumn))
	default:
		return slices.Concat(baseColumns, only(o.verified, verifyColumns...), only(wide, wideColumns...),
			only(wide && o.verified, callColumns...), only(o.watching, reasonColumn), only(wide, verdictColumn, subjectsColumn))
	}
}

// isIdle reports whether a target has neither a CA field nor a finding.
func isIdle(s inspect.TargetStatus) bool {
	return s.State == plan.StateNothingToInject && len(s.Verdict.Findings) == 0
}

// printPage prints which cainjector leads, a row for each target, the findings, and last a summary. idle counts the targets
// that have no row.
func (o *output) printPage(w io.Writer, r statusReport, idle int, summary string) {
	p := finding.Page{Writer: w, Width: o.width}
	if slices.ContainsFunc(r.Injectors, lease.Leader.IsOurs) || r.Injectors != nil && o.format == "wide" {
		p.Text(describeLeaders(r.Injectors, r.Time))
	}
	if r.SettingsFrom != "" && (!r.fromLeader || len(r.Injectors) > 1) {
		p.Text("Using the settings of " + r.SettingsFrom + ".")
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
	if idle > 0 {
		p.Text("-o wide also shows " + text.Count(idle, "target") + " with nothing to inject.")
	}
	if len(r.unconfirmed) > 0 {
		p.Text(r.unconfirmed.Ignored() + " If that injector is yours, give its namespace with --lease-namespace.")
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
