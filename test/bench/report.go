package main

import (
	"fmt"
	"io"
	"runtime"
	"strings"
	"text/tabwriter"

	"github.com/pkg/errors"
)

// bar is the ratio to the peer that a figure should not exceed.
type bar struct {
	row
	limit float64
}

var bars = []bar{
	{row{large, peakRSS}, 0.15},
	{row{large, startTime}, 0.5},
	{row{large, startCPU}, 0.2},
	{row{large, restartWrites}, 0},
	{row{large, rotateAllTime}, 0.9},
	{row{large, rotateAllRequests}, 0.6},
	{row{large, rotateOneTime}, 1},
	{row{large, churnCPU}, 0.05},
	{row{paged, peakRSS}, 0.15},
	{row{applied, peakRSS}, 0.15},
	{row{pagedHeavy, peakRSS}, 0.15},
	{row{small, peakRSS}, 0.55},
	{row{wide, startTime}, 0.6},
	{row{wide, rotateAllTime}, 0.7},
	{row{wide, peakRSS}, 1.25},
}

// print writes the medians as Markdown.
func (r results) print(out io.Writer) error {
	table := tabwriter.NewWriter(out, 0, 0, 1, ' ', 0)
	line := func(cells ...string) { fmt.Fprintf(table, "| %s\t|\n", strings.Join(cells, "\t| ")) }

	fmt.Fprintf(table, "Medians of %d rounds on %d cores, %s/%s, %s\n\n", *rounds, runtime.NumCPU(), runtime.GOOS, runtime.GOARCH, runtime.Version())
	line("Figure", string(ours), string(peer), "Floor", "Ratio", "Bar")
	line("---", "---", "---", "---", "---", "---")
	for _, bar := range bars {
		if r[bar.row] == nil {
			continue
		}
		ratioCell, barCell := "", fmt.Sprintf("≤ %g×", bar.limit)
		if ratio, ok := r.ratio(bar.row); ok {
			ratioCell = fmt.Sprintf("%.2f×", ratio)
			if ratio > bar.limit {
				barCell += ", missed"
			}
		}
		line(bar.String(), r.cell(bar.row, ours), r.cell(bar.row, peer), r.cell(bar.row, floor), ratioCell, barCell)
	}

	fmt.Fprintln(table)
	for _, key := range []row{{wide, watchCount}, {wide, watchMemory}, {wide, watchLoad}, {tenth, peakRSS}} {
		if r[key] != nil {
			fmt.Fprintf(table, "- %s: %s\n", key, r.cell(key, ours))
		}
	}
	if few, many := r[row{tenth, peakRSS}][ours], r[row{large, peakRSS}][ours]; few != nil && many != nil {
		fmt.Fprintf(table, "- ten times as many move it by %+.1f%% (bar: under 10%%)\n", (median(many)/median(few)-1)*100)
	}
	return errors.WithStack(table.Flush())
}

func (r results) cell(key row, who contender) string {
	if len(r[key][who]) == 0 {
		return ""
	}
	return fmt.Sprintf(key.figure.format, median(r[key][who]))
}
