package e2e

import (
	"bytes"
	"context"
	"encoding/json"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/pkg/errors"

	"github.com/cainjector/cainjector/pkg/injector"
	"github.com/cainjector/cainjector/test/internal/cluster"
	"github.com/cainjector/cainjector/test/internal/process"
	"github.com/cainjector/cainjector/test/internal/proxy"
	"github.com/cainjector/cainjector/test/pki"
)

// quickRace stops the race detector from waiting a second at each exit.
const quickRace = "GORACE=atexit_sleep_ms=0"

// daemon is a running injector.
type daemon struct {
	*process.Process
	user cluster.User
}

// user returns a new user, so that the audit log tells its requests apart.
func (s *suite) user(groups ...string) cluster.User {
	s.Helper()
	user, err := s.cluster.AddUser("user-"+uniqueName(), groups...)
	s.must(err)
	return user
}

// proxied returns a user who may do everything, by way of a proxy.
func (s *suite) proxied() (cluster.User, *proxy.Proxy) {
	s.Helper()
	direct := s.user(cluster.Almighty)
	p, err := proxy.Start(direct.Config)
	s.must(err)
	s.Cleanup(p.Close)
	user, err := s.cluster.Save(direct.Name, p.Config)
	s.must(err)
	return user, p
}

// start runs an injector that may do everything, and waits until it is ready.
func (s *suite) start(args ...string) *daemon {
	s.Helper()
	return s.ready(s.launch(s.user(cluster.Almighty), args...))
}

// launch runs an injector until the test ends. Its lease is in the test's namespace.
func (s *suite) launch(user cluster.User, args ...string) *daemon {
	s.Helper()
	args = slices.Concat([]string{"--kubeconfig", user.Kubeconfig, "--leader-election-namespace", s.name}, args, process.Loopback)
	return s.supervise(user, racedBinary(), nil, args...)
}

// confined runs an injector that reads only the test's namespace, so that parallel tests can have one each.
func (s *suite) confined(user cluster.User, args ...string) *daemon {
	s.Helper()
	return s.launch(user, append(args, "--namespace", strings.TrimSuffix(s.name+","+s.crowded, ","))...)
}

// supervise fails the test if the program exits unasked, exits badly, has a data race or prints a key.
func (s *suite) supervise(user cluster.User, program string, env []string, args ...string) *daemon {
	s.Helper()
	p, err := process.Start(context.Background(), s.cluster.Dir, program, append(env, quickRace), args...)
	s.must(err)
	s.Cleanup(func() {
		if err := p.Stop(); err != nil && !strings.Contains(err.Error(), "killed") {
			s.Error(err)
		}
		log := p.Log()
		s.expectNone("the log", log, append(pki.KeyMarks, "DATA RACE", "panic")...)
		if s.Failed() {
			s.Logf("the end of the log:\n%s", log[max(0, len(log)-6000):])
		}
	})
	return &daemon{Process: p, user: user}
}

func (s *suite) ready(d *daemon) *daemon {
	s.Helper()
	s.eventually(func() error {
		if d.Exited() {
			s.Fatal("the injector exited")
		}
		return d.Ready(s.Context())
	})
	if s.crowded != "" {
		s.expectLog(d, wideWatch)
	}
	return d
}

func (s *suite) expectUnready(d *daemon, why string) {
	s.Helper()
	s.eventually(func() error {
		err := d.Ready(s.Context())
		return unless(err != nil && strings.Contains(err.Error(), why), "/readyz gave %v, want a failure with %q", err, why)
	})
}

func (s *suite) expectLog(d *daemon, text string) {
	s.Helper()
	s.eventually(func() error { return unless(strings.Contains(d.Log(), text), "the log lacks %q", text) })
}

func (s *suite) metric(d *daemon, name string) float64 {
	s.Helper()
	value, err := d.Metric(s.Context(), name)
	s.must(err)
	return value
}

func (s *suite) expectMetric(d *daemon, want float64, name string, labels ...string) {
	s.Helper()
	s.eventually(func() error {
		got, err := d.Metric(s.Context(), name, labels...)
		return unless(err == nil && got == want, "%s%v is %v (%v), want %v", name, labels, got, err, want)
	})
}

func (s *suite) expectNoSeries(d *daemon, name string, labels ...string) {
	s.Helper()
	s.eventually(func() error {
		got, err := d.Metric(s.Context(), name, labels...)
		return unless(errors.Is(err, process.ErrNoSeries), "%s%v is %v (%v), want no such series", name, labels, got, err)
	})
}

// requests returns the user's requests that match a predicate.
func (s *suite) requests(user cluster.User, match func(cluster.Request) bool) []cluster.Request {
	s.Helper()
	requests, err := s.cluster.Requests(user.Name)
	s.must(err)
	return slices.DeleteFunc(requests, func(r cluster.Request) bool { return !match(r) })
}

// writes counts an injector's attempts to write objects of a name.
func (s *suite) writes(d *daemon, name string) int {
	s.Helper()
	return len(s.requests(d.user, func(r cluster.Request) bool { return r.Writes() && r.Object.Name == name }))
}

// result is how a command ended.
type result struct {
	stdout, stderr string
	status         int
}

func (s *suite) execute(program string, env []string, args ...string) result {
	s.Helper()
	var stdout, stderr bytes.Buffer
	cmd := exec.CommandContext(s.Context(), program, args...)
	cmd.Env, cmd.Stdout, cmd.Stderr = append([]string{quickRace}, env...), &stdout, &stderr
	var exit *exec.ExitError
	if err := cmd.Run(); err != nil && !errors.As(err, &exit) {
		s.Fatal(err)
	}
	return result{stdout: stdout.String(), stderr: stderr.String(), status: cmd.ProcessState.ExitCode()}
}

// try runs helm or kubectl as the administrator.
func (s *suite) try(tool string, args ...string) result {
	s.Helper()
	path, err := cluster.Tool(tool)
	s.must(err)
	return s.execute(path, []string{"KUBECONFIG=" + s.cluster.Admin.Kubeconfig, "HOME=" + s.TempDir()}, args...)
}

// run is try for a command that must succeed.
func (s *suite) run(tool string, args ...string) string {
	s.Helper()
	r := s.try(tool, args...)
	s.must(unless(r.status == 0, "%s %v: %s", tool, args, r.stderr))
	return r.stdout
}

// status runs cainjector status as the administrator, and checks its exit status.
func (s *suite) status(want int, args ...string) result {
	s.Helper()
	r := s.execute(binary(), []string{"KUBECONFIG=" + s.cluster.Admin.Kubeconfig}, append([]string{"status", "--lease-namespace", s.name}, args...)...)
	s.must(unless(r.status == want, "status %v exited with %d, want %d:\n%s%s", args, r.status, want, r.stdout, r.stderr))
	s.expectNone("the output", r.stdout+r.stderr, pki.KeyMarks...)
	return r
}

func (s *suite) statuses(want int, args ...string) []injector.Status {
	s.Helper()
	var report struct{ Targets []injector.Status }
	s.must(json.Unmarshal([]byte(s.status(want, append(args, "-o", "json")...).stdout), &report))
	return report.Targets
}

// injection runs status on the bundles of annotated targets only.
func (s *suite) injection(want int, args ...string) result {
	s.Helper()
	return s.status(want, append([]string{"--all=false", "--verify=false"}, args...)...)
}

func (s *suite) injectionStatuses(args ...string) []injector.Status {
	s.Helper()
	return s.statuses(1, append([]string{"--all=false", "--verify=false"}, args...)...)
}

// background runs cainjector status as a user until the test ends, or it exits.
func (s *suite) background(user cluster.User, args ...string) *process.Process {
	s.Helper()
	p, err := process.Start(context.Background(), s.cluster.Dir, racedBinary(), []string{quickRace}, append([]string{"status", "--kubeconfig", user.Kubeconfig}, args...)...)
	s.must(err)
	s.Cleanup(func() {
		p.Kill()
		s.expectNone("the output", p.Log(), "DATA RACE", "panic")
	})
	return p
}

func (s *suite) expectOutput(p *process.Process, pattern string) {
	s.Helper()
	s.eventually(func() error {
		return unless(regexp.MustCompile(pattern).MatchString(p.Log()), "the output lacks %q:\n%s", pattern, p.Log())
	})
}

// runPrinted runs a command line that the product has printed, unchanged.
func (s *suite) runPrinted(line string) {
	s.Helper()
	kubectl, err := cluster.Tool("kubectl")
	s.must(err)
	r := s.execute("/bin/sh", []string{"KUBECONFIG=" + s.cluster.Admin.Kubeconfig, "HOME=" + s.TempDir(), "PATH=" + filepath.Dir(kubectl)}, "-c", line)
	s.must(unless(line != "" && r.status == 0, "%s: %s", line, r.stderr))
}
