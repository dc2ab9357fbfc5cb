package main

import (
	"context"
	"os"
	"time"

	"github.com/pkg/errors"
	"github.com/prometheus/procfs"
	"k8s.io/apimachinery/pkg/util/wait"
)

const (
	// quietWindow is longer than any pause that an injector makes before work that it has put off.
	quietWindow = 1500 * time.Millisecond
	// quietLoad is the load, in cores, below which the processes count as idle. It is above what an API server uses at rest.
	quietLoad = 0.1

	anonymousPeriod = 50 * time.Millisecond
)

// gauge measures the CPU and the memory of the process with this ID.
type gauge int

// child finds a process that this one started.
func child(name string) (gauge, error) {
	all, err := procfs.AllProcs()
	for _, process := range all {
		if stat, err := process.Stat(); err == nil && stat.PPID == os.Getpid() && stat.Comm == name {
			return gauge(process.PID), nil
		}
	}
	if err != nil {
		return 0, errors.Wrap(err, "listing processes")
	}
	return 0, errors.Errorf("%s is not running", name)
}

// cpu returns the seconds used so far, in user and system mode, to the nearest hundredth.
func (g gauge) cpu() (float64, error) {
	process, err := procfs.NewProc(int(g))
	if err != nil {
		return 0, errors.WithStack(err)
	}
	stat, err := process.Stat()
	return stat.CPUTime(), errors.WithStack(err)
}

// cpuDuring returns the seconds used while do runs.
func (g gauge) cpuDuring(do func() error) (float64, error) {
	before, err := g.cpu()
	if err != nil {
		return 0, err
	}
	if err := do(); err != nil {
		return 0, err
	}
	after, err := g.cpu()
	return after - before, err
}

// peakRSS returns the most bytes that have been resident at once.
func (g gauge) peakRSS() (float64, error) {
	process, err := procfs.NewProc(int(g))
	if err != nil {
		return 0, errors.WithStack(err)
	}
	status, err := process.NewStatus()
	return float64(status.VmHWM), errors.WithStack(err)
}

// peakAnonymous samples the process's anonymous memory until the process ends, and returns the peak in bytes. The kernel
// keeps no such peak. Unlike the pages of the binary, anonymous memory can be neither dropped nor shared.
func (g gauge) peakAnonymous(ended func() bool) (peak float64) {
	for ; !ended(); time.Sleep(anonymousPeriod) {
		if process, err := procfs.NewProc(int(g)); err == nil {
			status, _ := process.NewStatus() // It fails only as the process ends.
			peak = max(peak, float64(status.RssAnon))
		}
	}
	return peak
}

// quiet waits until the processes have nothing left to do.
func quiet(ctx context.Context, gauges ...gauge) error {
	var before float64
	err := wait.PollUntilContextTimeout(ctx, quietWindow, patience, true, func(context.Context) (bool, error) {
		var total float64
		for _, g := range gauges {
			used, err := g.cpu()
			if err != nil {
				return false, err
			}
			total += used
		}
		load := (total - before) / quietWindow.Seconds()
		before = total
		return load < quietLoad, nil
	})
	return errors.Wrap(err, "waiting for the machine to fall quiet")
}
