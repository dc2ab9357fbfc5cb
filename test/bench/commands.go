package main

import (
	"cmp"
	"context"
	"fmt"
	"net"
	"slices"
	"strings"
	"time"

	"github.com/pkg/errors"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/wait"

	"github.com/cainjector/cainjector/test/internal/cluster"
	"github.com/cainjector/cainjector/test/internal/fixture"
	"github.com/cainjector/cainjector/test/internal/process"
	"github.com/cainjector/cainjector/test/internal/webhook"
)

const (
	// samplePeriod is how often a command's memory is read. The kernel keeps the peak, but only until the process ends.
	samplePeriod = 5 * time.Millisecond
	// verifyRounds is how many rounds of handshakes the daemon's CPU is averaged over.
	verifyRounds = 10
)

func (t *trial) runStatus(ctx context.Context, want string, args ...string) error {
	return t.runCommand(ctx, want, slices.Concat([]string{"status"}, t.args, args))
}

// runCommand runs a command, and measures its time and memory. The command's output must contain want.
func (t *trial) runCommand(ctx context.Context, want string, args []string) error {
	started := time.Now()
	p, err := process.Start(ctx, t.cluster.Dir, *ourBinary, []string{"KUBECONFIG=" + t.user.Kubeconfig}, args...)
	if err != nil {
		return err
	}
	for ; !p.Exited(); time.Sleep(samplePeriod) {
		if peak, err := gauge(p.PID()).peakRSS(); err == nil {
			t.figures[statusRSS] = max(t.figures[statusRSS], peak/(1<<20))
		}
	}
	t.figures[statusTime] = time.Since(started).Seconds()
	if !strings.Contains(p.Log(), want) {
		return errors.Errorf("%s did not print %q:\n%.2000s", args[0], want, p.Log())
	}
	return nil
}

func (t *trial) status(ctx context.Context) error {
	return t.runStatus(ctx, "Injected", "--verify=false")
}

func (t *trial) audit(ctx context.Context) error {
	return t.runStatus(ctx, "No targets found")
}

// watchStatus counts the requests of status -w while nothing changes, and times how soon it shows a rotation.
func (t *trial) watchStatus(ctx context.Context) error {
	user, err := t.cluster.AddUser(t.name+"-status", cluster.Almighty)
	if err != nil {
		return err
	}
	p, err := process.Start(ctx, t.cluster.Dir, *ourBinary, []string{"KUBECONFIG=" + user.Kubeconfig}, "status", "-w", "--verify=false")
	if err != nil {
		return err
	}
	defer p.Kill()
	await := func(printed func(log string) bool) error {
		err := wait.PollUntilContextTimeout(ctx, samplePeriod, patience, true,
			func(context.Context) (bool, error) { return printed(p.Log()), nil })
		return errors.Wrapf(err, "waiting for status after:\n%.2000s", p.Log())
	}
	if err := await(func(log string) bool { return strings.Contains(log, "in order") }); err != nil {
		return err
	}
	before, beforeErr := t.cluster.Requests(user.Name)
	time.Sleep(time.Minute)
	after, afterErr := t.cluster.Requests(user.Name)
	t.figures[idleRequests] = float64(len(after) - len(before))

	printed, started := len(p.Log()), time.Now()
	t.workload[0].renew()
	err = cmp.Or(beforeErr, afterErr, t.workload[:1].store(ctx, t.cluster), await(func(log string) bool { return len(log) > printed }))
	t.figures[changeTime] = time.Since(started).Seconds()
	return err
}

// addServers adds a target for each of the given numbers of TLS servers and of ports that never answer. The servers run
// until ctx ends.
func (t *trial) addServers(ctx context.Context, answering, mute int) (first *webhook.Server, _ error) {
	s := newSource(t.name+"-servers", false, 0)
	serving := s.history[0].Issue("127.0.0.1")
	delete(s.secret.Data, corev1.TLSCertKey)
	for i := range answering + mute {
		var address net.Addr
		if i < answering {
			server := webhook.Start(serving)
			context.AfterFunc(ctx, server.Close)
			first, address = cmp.Or(first, server), server.Listener.Addr()
		} else {
			listener, err := new(net.ListenConfig).Listen(ctx, "tcp", "127.0.0.1:0")
			if err != nil {
				return nil, errors.WithStack(err)
			}
			context.AfterFunc(ctx, func() { listener.Close() })
			address = listener.Addr()
		}
		target := fixture.Holding(fixture.Validating(fmt.Sprint(t.name, "-", i), nil), s.history[0].PEM())
		target.Webhooks = target.Webhooks[:1]
		// Each webhook selects different objects, so that no two webhooks share a real call.
		target.Webhooks[0].Name, target.Webhooks[0].Rules = target.Name+".example.com", fixture.Rules("", "configmaps")
		target.Webhooks[0].ObjectSelector = &metav1.LabelSelector{MatchLabels: map[string]string{"guard": target.Name}}
		if i >= answering { // Its timeout would be all that is measured.
			target.Webhooks[0].Rules = fixture.Rules("nothing.example.com", "nothings")
		}
		target.Webhooks[0].ClientConfig.URL = new("https://" + address.String() + "/admit")
		s.add(t.name, target)
	}
	t.workload = append(t.workload, s)
	return first, t.create(ctx, workload{s}.objects()...)
}

func (t *trial) verifyInStatus(ctx context.Context) error {
	if _, err := t.addServers(ctx, 450, 50); err != nil {
		return err
	}
	return t.runStatus(ctx, "ServerUnreachable")
}

func (t *trial) statusWhenSound(ctx context.Context) error {
	count := 200 * *scale
	if _, err := t.addServers(ctx, count, 0); err != nil {
		return err
	}
	return t.runStatus(ctx, fmt.Sprintf("%d targets: %[1]d in order.\n", count)) // The line goes on if a handler was not called.
}

func (t *trial) verifyInDaemon(ctx context.Context) error {
	server, err := t.addServers(ctx, 200, 0)
	if err != nil {
		return err
	}
	t.args = []string{"--verify-interval=2s"}
	if err := t.launch(ctx); err != nil {
		return err
	}
	awaitRounds := func(rounds int64) error {
		enough := server.Probed() + rounds
		return errors.WithStack(wait.PollUntilContextTimeout(ctx, samplePeriod, patience, true,
			func(context.Context) (bool, error) { return server.Probed() >= enough, nil }))
	}
	if err := awaitRounds(2); err != nil {
		return err
	}
	used, err := t.gauge().cpuDuring(func() error { return awaitRounds(verifyRounds) })
	t.figures[verifyCPU] = used / verifyRounds
	return err
}
