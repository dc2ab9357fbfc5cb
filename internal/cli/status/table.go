package status

import (
	"fmt"
	"io"
	"slices"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/cainjector/cainjector/internal/target"
	"github.com/cainjector/cainjector/internal/text"
	"github.com/cainjector/cainjector/pkg/injector"
)

// pageWidth is what the table and the paragraphs fit on a terminal.
const pageWidth = 120

// table prints rows in columns. It remembers their widths, which only grow, so that rows printed later line up.
type table struct {
	columns []column
	gap     int
	widths  map[string]int
}

// cells returns the rows, the header first, and widens the columns to fit them.
func (t *table) cells(r report, header bool) (rows [][]string) {
	if t.widths == nil {
		t.widths = map[string]int{}
	}
	add := func(cell func(column) string) {
		var row []string
		for _, c := range t.columns {
			value := text.Printable(cell(c))
			if c.header != subjectsHeader {
				value = strings.ReplaceAll(value, " ", `\x20`)
			}
			row, t.widths[c.header] = append(row, value), max(t.widths[c.header], utf8.RuneCountInString(value))
		}
		rows = append(rows, row)
	}
	if header {
		add(func(c column) string { return c.header })
	}
	for _, s := range r.Targets {
		add(func(c column) string { return c.cell(s, r.Time) })
	}
	return rows
}

func (t *table) print(w io.Writer, r report, header bool) {
	for _, row := range t.cells(r, header) {
		last := len(row) - 1
		for i, cell := range row[:last] {
			fmt.Fprintf(w, "%-*s", t.widths[t.columns[i].header]+t.gap, cell)
		}
		fmt.Fprintln(w, row[last])
	}
}

// reserve makes room for the cells that a row may come to have.
func (t *table) reserve() {
	t.cells(report{}, true)
	t.widths["STATE"] = len(injector.StateNothingToInject)
}

// shorten fits the table to a terminal. It uses kubectl's short kinds, cuts SOURCE, and drops CAS if that is not enough.
func (t *table) shorten(r report) {
	const kind, source, cas = 0, 2, 4
	t.gap = 2
	t.columns[kind].cell = func(s injector.Status, _ time.Time) string {
		for _, builtin := range target.BuiltinKinds() {
			if builtin.Name() == s.Kind {
				return builtin.ShortName()
			}
		}
		return s.Kind
	}
	t.cells(r, true)
	room := pageWidth
	for i, c := range t.columns {
		if i != source {
			room -= t.widths[c.header] + t.gap
		}
	}
	if room < len("SOURCE") {
		room += t.widths["CAS"] + t.gap
		t.columns = slices.Delete(t.columns, cas, cas+1)
	}
	room, t.widths = max(room, len("SOURCE")), nil
	t.columns[source].cell = func(s injector.Status, now time.Time) string {
		cell := []rune(text.Printable(sourceCell(s, now)))
		if len(cell) <= room {
			return string(cell)
		}
		return "…" + string(cell[len(cell)-room+1:]) // The name is at the end.
	}
}
