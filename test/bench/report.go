package main

import (
	"fmt"
	"io"
	"runtime"
	"strings"
	"text/tabwriter"

	"github.com/pkg/errors"
)

// reported lists the rows of the table and the chart.
var reported = []row{
	{large, peakRSS},
	{large, peakAnonymous},
	{large, startTime},
	{large, startCPU},
	{large, restartWrites},
	{large, rotateAllTime},
	{large, rotateAllRequests},
	{large, rotateOneTime},
	{large, churnCPU},
	{paged, peakRSS},
	{applied, peakRSS},
	{pagedHeavy, peakRSS},
	{small, peakRSS},
	{small, peakAnonymous},
	{wide, startTime},
	{wide, rotateAllTime},
	{wide, rotateAllRequests},
	{wide, startCPU},
	{wide, peakRSS},
	{wide, peakAnonymous},
	{wideAmid, peakRSS},
	{wideAmid, peakAnonymous},
	{wideAmid, churnCPU},
	{heavy, peakRSS},
	{heavy, peakAnonymous},
	{heavy, startCPU},
	{tenfold, peakRSS},
	{tenfold, peakAnonymous},
	{tenfold, startCPU},
	{tenfold, rotateAllTime},
	{tenfold, rotateInStepTime},
	{tenfold, rotateAllRequests},
	{byName, peakAnonymous},
	{asCharted, peakAnonymous},
	{asCharted, startCPU},
	{coldStart, statusTime},
	{coldStart, statusRSS},
	{cycles, statusTime},
	{manyCycles, statusTime},
	{manyCycles, statusRSS},
	{manyCycles, stopTime},
	{faults, intervalRequests},
	{watching, idleRequests},
	{watching, changeTime},
	{fanOut, peakRSS},
	{fanOut, restartCPU},
	{fanOut, rotateAmidTime},
	{fanOut, statusTime},
	{fanOut, statusRSS},
	{oversized, peakRSS},
	{oversized, restartWrites},
	{verifying, peakRSS},
	{verifying, verifyCPU},
	{sound, statusTime},
	{silent, statusTime},
	{manyCRDs, statusRSS},
}

// print writes the medians as Markdown.
func (r results) print(out io.Writer) error {
	table := tabwriter.NewWriter(out, 0, 0, 1, ' ', 0)
	line := func(cells ...string) { fmt.Fprintf(table, "| %s\t|\n", strings.Join(cells, "\t| ")) }

	fmt.Fprintf(table, "Medians of %d rounds on %d cores, %s/%s, %s\n\n",
		*rounds, runtime.NumCPU(), runtime.GOOS, runtime.GOARCH, runtime.Version())
	line("Figure", string(ours), string(peer), "Floor", "Ratio")
	line("---", "---", "---", "---", "---")
	for _, key := range reported {
		if r[key] == nil {
			continue
		}
		ratioCell := ""
		if ratio, ok := r.ratio(key); ok {
			ratioCell = fmt.Sprintf("%.2f×", ratio)
		}
		line(key.String(), r.cell(key, ours), r.cell(key, peer), r.cell(key, floor), ratioCell)
	}

	fmt.Fprintln(table)
	for _, key := range []row{{byName, watchCount}, {byName, watchMemory}, {byName, watchLoad}, {tenth, peakRSS}} {
		if r[key] != nil {
			fmt.Fprintf(table, "- %s: %s\n", key, r.cell(key, ours))
		}
	}
	if few, many := r[row{tenth, peakRSS}][ours], r[row{large, peakRSS}][ours]; few != nil && many != nil {
		fmt.Fprintf(table, "- ten times as many move it by %+.1f%%\n", (median(many)/median(few)-1)*100)
	}
	return errors.WithStack(table.Flush())
}

func (r results) cell(key row, who contender) string {
	if len(r[key][who]) == 0 {
		return ""
	}
	return fmt.Sprintf(key.figure.format, median(r[key][who]))
}
