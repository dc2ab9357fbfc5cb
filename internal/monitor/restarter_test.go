package monitor

import (
	"context"
	"fmt"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/go-logr/logr"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/klog/v2"

	"github.com/cainjector/cainjector/internal/diagnosis"
	"github.com/cainjector/cainjector/internal/diagnosis/cause"
	"github.com/cainjector/cainjector/internal/diagnosis/verify"
	"github.com/cainjector/cainjector/internal/diagnosis/workload"
	"github.com/cainjector/cainjector/internal/finding"
	"github.com/cainjector/cainjector/internal/inject/reconcile"
	"github.com/cainjector/cainjector/internal/inject/resolve"
	"github.com/cainjector/cainjector/internal/target"
	"github.com/cainjector/cainjector/pkg/bundle"
)

// fakeCluster has a stale Pod in each of some workloads. A rollout takes five minutes.
type fakeCluster struct {
	mu        sync.Mutex
	start     time.Time
	workloads map[string]*workload.Workload
	// If failing is set, calls to the workloads fail. If staysStale is set, a restart does not help.
	failing, staysStale bool
	events, messages    []string
	// vetoed makes another target opt out of restarts, which only the restarter sees. asked counts the restarter's checks.
	vetoed    bool
	asked     int
	restarter *Restarter
}

const rolloutTime = 5 * time.Minute

func (c *fakeCluster) get(_ context.Context, w *workload.Workload) (*workload.Workload, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	now := *c.workloads[w.Object.Name]
	now.RollingOut = time.Since(now.Restarts.Time) < rolloutTime
	return &now, nil
}

func (c *fakeCluster) restarted(ctx context.Context) (all []*workload.Workload, _ error) {
	for _, w := range c.workloads {
		now, _ := c.get(ctx, w)
		all = append(all, now)
	}
	return all, nil
}

func (c *fakeCluster) report(ctx context.Context, name string) cause.Diagnosis {
	w, _ := c.get(ctx, c.workloads[name])
	healthy := !w.Restarts.Time.IsZero() && !w.RollingOut && !c.staysStale
	report := cause.Diagnosis{Workloads: map[types.UID][]cause.Presentation{w.Object.UID: {{Certificate: "new"}}}}
	if !healthy {
		report.Workloads[w.Object.UID][0] = cause.Presentation{Certificate: "old", Unloaded: "new"}
		hold := cause.Decide(cause.RestartFacts{Owner: w, Stored: "new", Older: true}, time.Now())
		report.Stale = []cause.StalePod{{Pod: w.Key(), Owner: w, Stored: "new", Failing: c.failing, Hold: hold}}
	}
	return report
}

func targetNamed(name string) *target.Target {
	fields := []target.Field{{Server: target.Server{URLHost: name, Port: 443}}}
	return &target.Target{Kind: target.BuiltinKinds()[0], Key: types.NamespacedName{Name: name}, Content: target.Content{Fields: fields}}
}

func (c *fakeCluster) callers(ctx context.Context, w *workload.Workload) ([]caller, error) {
	report := c.report(ctx, w.Object.Name)
	c.mu.Lock()
	defer c.mu.Unlock()
	c.asked++
	if c.vetoed {
		report.Stale[0].Hold = cause.HoldOptedOut
	}
	return []caller{{target: targetNamed(w.Object.Name), diagnosis: report}}, nil
}

func (c *fakeCluster) restart(_ context.Context, pod cause.StalePod) error {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.workloads[pod.Owner.Object.Name].Restarts = workload.RestartRecord{Fingerprints: []bundle.Fingerprint{pod.Stored}, Time: time.Now()}
	return nil
}

func (c *fakeCluster) Event(_ runtime.Object, _, why, message string) {
	c.messages = append(c.messages, message)
	c.events = append(c.events, fmt.Sprint(strings.TrimPrefix(why, "Restart"), "@", int(time.Since(c.start).Minutes())))
}

// lead runs a new leader for a while.
func (c *fakeCluster) lead(t *testing.T, period time.Duration) {
	checker := diagnosis.Checker{Restarts: cause.RestartPolicy{Annotated: true, Delay: 10 * time.Minute}}
	m := newMonitor(Config{Checker: checker, VerifyInterval: 5 * time.Minute, Events: c})
	v, r := m.Verifier, m.Restarter
	v.checkAll = func(ctx context.Context, targets []verify.Target) (reports []cause.Diagnosis) {
		for _, s := range targets {
			reports = append(reports, c.report(ctx, s.Key.Name))
		}
		return reports
	}
	for name := range c.workloads {
		v.Track(resolve.TargetID(targetNamed(name)), reconcile.Decision{Target: targetNamed(name)})
	}
	c.mu.Lock()
	r.api, c.restarter = c, r
	c.mu.Unlock()
	ctx, cancel := context.WithTimeout(klog.NewContext(t.Context(), logr.Discard()), period)
	defer cancel()
	m.Run(ctx)
}

func TestRestarts(t *testing.T) {
	for name, c := range map[string]struct {
		workloads           []string
		failing, staysStale bool
		// terms lists how long each successive leader leads. want lists each Event and its minute.
		terms []time.Duration
		want  string
	}{
		"after the delay":            {[]string{"a"}, false, false, []time.Duration{time.Hour}, "Started@10 Succeeded@15"},
		"sooner if calls fail":       {[]string{"a"}, true, false, []time.Duration{time.Hour}, "Started@2 Succeeded@7"},
		"one at a time":              {[]string{"a", "b"}, false, false, []time.Duration{time.Hour}, "Started@10 Succeeded@15 Started@15 Succeeded@20"},
		"even across leaders":        {[]string{"a", "b"}, true, false, []time.Duration{3 * time.Minute, time.Hour}, "Started@2 Succeeded@7 Started@7 Succeeded@12"},
		"never twice, by any leader": {[]string{"a"}, false, true, []time.Duration{time.Hour, time.Hour}, "Started@10 Failed@15"},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				cluster := &fakeCluster{start: time.Now(), workloads: map[string]*workload.Workload{}, failing: c.failing, staysStale: c.staysStale}
				for _, name := range c.workloads {
					cluster.workloads[name] = &workload.Workload{Kind: workload.Deployment, Object: corev1.ObjectReference{Name: name, UID: types.UID(name)}, Available: true}
				}
				for _, term := range c.terms {
					cluster.lead(t, term)
				}
				if got := strings.Join(cluster.events, " "); got != c.want {
					t.Errorf("got %s, want %s", got, c.want)
				}
			})
		})
	}
}

func TestAHeldRestartWaitsForAChange(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		held := &workload.Workload{Kind: workload.Deployment, Object: corev1.ObjectReference{Name: "a", UID: "a"}, Available: true}
		cluster := &fakeCluster{start: time.Now(), workloads: map[string]*workload.Workload{"a": held}, vetoed: true}
		change := func(vetoed bool, wantAsked int) {
			cluster.mu.Lock()
			defer cluster.mu.Unlock()
			if cluster.asked != wantAsked {
				t.Errorf("after %s there have been %d checks", time.Since(cluster.start), cluster.asked)
			}
			cluster.vetoed = vetoed
			cluster.restarter.TargetChanged()
		}
		time.AfterFunc(time.Hour, func() { change(true, 1) })
		time.AfterFunc(2*time.Hour, func() { change(false, 2) })
		cluster.lead(t, 3*time.Hour)
		if got, want := strings.Join(cluster.events, " "), "ServerCertificateStale@10 Started@120 Succeeded@125"; got != want {
			t.Fatalf("got %s, want %s", got, want)
		}
		if want := finding.New(finding.RestartHeld, held.Key(), types.NamespacedName{}, cause.HoldOptedOut); cluster.messages[0] != want.String() {
			t.Errorf("the first Event says %q, want %q", cluster.messages[0], want)
		}
	})
}
