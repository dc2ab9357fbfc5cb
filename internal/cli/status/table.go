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
	"github.com/cainjector/cainjector/internal/target"
	"github.com/cainjector/cainjector/internal/text"
)

// table prints rows in columns. Like kubectl's, it remembers their widths, so that the later rows of a watch line up.
type table struct {
	columns []column
	gap     int
	widths  []int
}

func (t *table) print(w io.Writer, r report, header bool) {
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

// reserve makes room for the longest state that a row may come to have.
func (t *table) reserve() {
	t.print(io.Discard, report{Targets: []inspect.Item{{Status: inspect.Status{State: plan.StateNothingToInject}}}}, true)
}

// shorten fits the table to a terminal. It uses kubectl's short kinds, cuts SOURCE, and drops CAS if that is not enough.
func (t *table) shorten(r report, width int) {
	const kind, source, cas = 0, 2, 4
	t.gap = 2
	t.columns[kind].cell = func(s inspect.Item, _ time.Time) string {
		for _, builtin := range target.BuiltinKinds() {
			if builtin.Name() == s.Kind {
				return builtin.ShortName()
			}
		}
		return s.Kind
	}

	var whole strings.Builder
	t.print(&whole, r, true)
	widest := 0
	for line := range strings.SplitSeq(whole.String(), "\n") {
		widest = max(widest, utf8.RuneCountInString(line))
	}
	room := t.widths[source] - t.gap - (widest - width)
	if room < len("SOURCE") {
		room += t.widths[cas]
		t.columns = slices.Delete(t.columns, cas, cas+1)
	}
	room, t.widths = max(room, len("SOURCE")), nil
	t.columns[source].cell = func(s inspect.Item, now time.Time) string {
		cell := []rune(text.Printable(sourceCell(s, now)))
		if len(cell) <= room {
			return string(cell)
		}
		return "…" + string(cell[len(cell)-room+1:]) // The name is at the end.
	}
}
