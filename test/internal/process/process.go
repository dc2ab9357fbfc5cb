// Package process runs an injector's binary and observes it from outside.
package process

import (
	"context"
	"io"
	"net/http"
	"os"
	"os/exec"
	"regexp"
	"strconv"
	"strings"
	"syscall"
	"time"

	"github.com/pkg/errors"
)

// Loopback holds the flags that put cainjector's servers on free loopback ports.
var Loopback = []string{"--metrics-listen-address=127.0.0.1:0", "--health-probe-bind-address=127.0.0.1:0"}

// Process is a program that has been started.
type Process struct {
	cmd    *exec.Cmd
	log    string
	exited chan struct{}
}

// Start runs a binary with its output in a new file in dir. Its environment is env alone.
func Start(ctx context.Context, dir, binary string, env []string, args ...string) (*Process, error) {
	log, err := os.CreateTemp(dir, "log-")
	if err != nil {
		return nil, errors.WithStack(err)
	}
	defer log.Close()

	p := &Process{cmd: exec.CommandContext(ctx, binary, args...), log: log.Name(), exited: make(chan struct{})}
	p.cmd.Env, p.cmd.Stdout, p.cmd.Stderr = append([]string{}, env...), log, log
	if err := p.cmd.Start(); err != nil {
		return nil, errors.Wrapf(err, "starting %s", binary)
	}
	go func() {
		defer close(p.exited)
		_ = p.cmd.Wait() // Stop reads the exit status.
	}()
	return p, nil
}

// PID returns the process's id.
func (p *Process) PID() int {
	return p.cmd.Process.Pid
}

// Log returns all that the process has printed.
func (p *Process) Log() string {
	log, _ := os.ReadFile(p.log)
	return string(log)
}

// Exited reports whether the process has ended.
func (p *Process) Exited() bool {
	select {
	case <-p.exited:
		return true
	default:
		return false
	}
}

// Stop sends SIGTERM, and returns an error unless the process then exits with status 0.
func (p *Process) Stop() error {
	_ = p.cmd.Process.Signal(syscall.SIGTERM) // It fails only if the process is gone.
	select {
	case <-p.exited:
	case <-time.After(time.Minute):
		p.Kill()
	}
	if !p.cmd.ProcessState.Success() {
		return errors.Errorf("the process ended with %s", p.cmd.ProcessState)
	}
	return nil
}

// Signal sends a signal, such as SIGSTOP.
func (p *Process) Signal(signal syscall.Signal) error {
	return errors.WithStack(p.cmd.Process.Signal(signal))
}

// Kill sends SIGKILL and waits.
func (p *Process) Kill() {
	_ = p.cmd.Process.Kill() // It fails only if the process is gone.
	<-p.exited
}

// Address returns where cainjector says that it serves "metrics", "probes" or "profiler".
func (p *Process) Address(server string) (string, error) {
	match := regexp.MustCompile(`"Serving ` + server + `".*?address"?[=:]"([^"]+)"`).FindStringSubmatch(p.Log())
	if match == nil {
		return "", errors.Errorf("the process does not serve %s", server)
	}
	return match[1], nil
}

// Get fetches a path from one of the process's servers. For a status other than 200, the error includes the response body.
func (p *Process) Get(ctx context.Context, server, path string) (string, error) {
	address, err := p.Address(server)
	if err != nil {
		return "", err
	}
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, "http://"+address+path, nil)
	if err != nil {
		return "", errors.WithStack(err)
	}
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		return "", errors.WithStack(err)
	}
	defer response.Body.Close()
	page, err := io.ReadAll(response.Body)
	if response.StatusCode != http.StatusOK {
		return "", errors.Errorf("%s answered %d: %s", path, response.StatusCode, page)
	}
	return string(page), errors.WithStack(err)
}

// Ready returns nil if /readyz passes.
func (p *Process) Ready(ctx context.Context) error {
	_, err := p.Get(ctx, "probes", "/readyz")
	return err
}

// ErrNoSeries is the error of Metric if no series matches.
var ErrNoSeries = errors.New("there is no such series")

// Metric returns the sum of a metric's series that have all the labels, each written name="value".
func (p *Process) Metric(ctx context.Context, name string, labels ...string) (float64, error) {
	page, err := p.Get(ctx, "metrics", "/metrics")
	if err != nil {
		return 0, err
	}
	sum, missing := 0.0, ErrNoSeries
series:
	for _, match := range regexp.MustCompile(`(?m)^`+name+`(\{.*\})? (\S+)$`).FindAllStringSubmatch(page, -1) {
		for _, label := range labels {
			if !strings.Contains(match[1], label) {
				continue series
			}
		}
		value, err := strconv.ParseFloat(match[2], 64)
		if err != nil {
			return 0, errors.WithStack(err)
		}
		sum, missing = sum+value, nil
	}
	return sum, errors.Wrap(missing, name)
}
