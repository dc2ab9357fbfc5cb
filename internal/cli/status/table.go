package status

import (
	"io"
	"slices"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/liggitt/tabwriter"

	"github.com/cainjector/cainjector/internal/cli/command"
	"github.com/cainjector/cainjector/internal/inject/plan"
	"github.com/cainjector/cainjector/internal/inspect"
	"github.com/cainjector/cainjector/internal/text"
)

// table prints rows in columns. Like kubectl, it remembers the columns' widths, so that the later rows of a watch line up.
type table struct {
	columns []column
	gap     int
	widths  []int
}

func (t *table) print(w io.Writer, r statusReport, header bool) {
	aligned := tabwriter.NewWriter(w, 0, 0, t.gap, ' ', tabwriter.RememberWidths).SetRememberedWidths(t.widths)
	row := func(cell func(column) string) {
		var cells []string
		for _, c := range t.columns {
			if c.header == subjectsHeader {
				cells = append(cells, cell(c))
			} else {
				cells = append(cells, strings.ReplaceAll(cell(c), " ", `\x20`))
			}
		}
		command.PrintLine(aligned, cells...)
	}
	if header {
		row(func(c column) string { return c.header })
	}
	for _, s := range r.Targets {
		row(func(c column) string { return c.cell(s, r.Time) })
	}
	_ = aligned.Flush() // The caller's writer keeps its error.
	t.widths = aligned.RememberedWidths()
}

// measure sets the columns' widths to fit a report, and returns the width of the whole table.
func (t *table) measure(r statusReport) (widest int) {
	var whole strings.Builder
	t.widths = nil
	t.print(&whole, r, true)
	for line := range strings.SplitSeq(whole.String(), "\n") {
		widest = max(widest, utf8.RuneCountInString(line))
	}
	return widest
}

// withRoomToChange adds a row with the longest class and state to a report, so that the columns are wide enough for any
// later row of a watch.
func withRoomToChange(r statusReport) statusReport {
	longest := inspect.Status{Class: inspect.NotInjected, State: plan.StateNothingToInject}
	r.Targets = append(slices.Clip(r.Targets), inspect.TargetStatus{Status: longest})
	return r
}

// fit narrows the default table to a terminal. It first closes the gaps, then drops the columns after the verdict, and only
// then shortens the names.
func (t *table) fit(r statusReport, width int) {
	const details, minName = 2, 20
	if t.measure(r) > width {
		t.gap = 2
	}
	for t.measure(r) > width && len(t.columns) > details {
		t.columns = slices.Delete(t.columns, details, details+1)
	}
	excess := t.measure(r) - width
	if excess <= 0 {
		return
	}
	room := max(minName, t.widths[0]-t.gap-excess)
	t.columns[0].cell = func(s inspect.TargetStatus, now time.Time) string {
		name := []rune(text.Printable(targetCell(s, now)))
		if len(name) <= room {
			return string(name)
		}
		return string(name[:room/2]) + "…" + string(name[len(name)-(room-1)/2:])
	}
	t.measure(r)
}
