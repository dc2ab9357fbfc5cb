package main

import (
	"fmt"
	"maps"
	"slices"
	"strings"
)

// figure is something that a trial measures.
type figure struct {
	name string
	// format prints a value with its unit.
	format string
}

var (
	peakRSS           = figure{"peak RSS", "%.1f MiB"}
	peakAnonymous     = figure{"peak anonymous memory", "%.1f MiB"}
	startTime         = figure{"start until all are injected", "%.2f s"}
	startCPU          = figure{"CPU for that start", "%.2f s"}
	restartWrites     = figure{"writes after a restart", "%.0f"}
	rotateAllTime     = figure{"rotate every source, until all are injected", "%.2f s"}
	rotateAllRequests = figure{"requests for that rotation", "%.0f"}
	rotateInStepTime  = figure{"that rotation, with a read and a patch as each source is written", "%.2f s"}
	rotateOneTime     = figure{"rotate one source, median", "%.1f ms"}
	churnCPU          = figure{"CPU while 5,000 unrelated Secrets change", "%.2f s"}
	restartCPU        = figure{"CPU for a restart", "%.2f s"}
	rotateAmidTime    = figure{"rotate a webhook in the midst of a rotation", "%.2f s"}
	verifyCPU         = figure{"CPU for one round of checks", "%.2f s"}
	statusTime        = figure{"time for the command", "%.1f s"}
	statusRSS         = figure{"peak RSS of the command", "%.1f MiB"}
	watchCount        = figure{"source objects", "%.0f"}
	idleRequests      = figure{"requests in a minute with no change", "%.0f"}
	intervalRequests  = figure{"requests in one interval", "%.0f"}
	stopTime          = figure{"time from SIGTERM to its exit, at most", "%.2f s"}
	changeTime        = figure{"time until a change shows", "%.2f s"}
	watchMemory       = figure{"the API server's added memory", "%.1f MiB"}
	watchLoad         = figure{"API server CPU for all watches at rest", "%.0f millicores"}
)

// figures is the outcome of a trial.
type figures map[figure]float64

func (f figures) String() string {
	var parts []string
	for _, figure := range slices.SortedFunc(maps.Keys(f), func(a, b figure) int { return strings.Compare(a.name, b.name) }) {
		parts = append(parts, figure.name+" "+fmt.Sprintf(figure.format, f[figure]))
	}
	return strings.Join(parts, "; ")
}

// row is a figure in a scenario.
type row struct {
	scenario string
	figure   figure
}

func (r row) String() string {
	return r.scenario + ": " + r.figure.name
}

// results holds each round's value.
type results map[row]map[contender][]float64

func (r results) add(scenario string, who contender, measured figures) {
	for figure, value := range measured {
		key := row{scenario, figure}
		if r[key] == nil {
			r[key] = map[contender][]float64{}
		}
		r[key][who] = append(r[key][who], value)
	}
}

// ratio returns cainjector's median as a share of the peer's. It returns false if the peer's median is missing or zero.
func (r results) ratio(key row) (float64, bool) {
	if len(r[key][peer]) == 0 || median(r[key][peer]) == 0 {
		return 0, false
	}
	return median(r[key][ours]) / median(r[key][peer]), true
}

func median(values []float64) float64 {
	sorted := slices.Sorted(slices.Values(values))
	return (sorted[(len(sorted)-1)/2] + sorted[len(sorted)/2]) / 2
}
