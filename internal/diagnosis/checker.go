// Package diagnosis finds out whether the calls to a target's servers pass, and why they fail. It changes nothing in the
// cluster.
//
// The Checker first gathers facts with packages probe, dryrun and workload. It then judges the facts with the pure packages
// verify and cause. The daemon calls it through package monitor, and status through package inspect.
package diagnosis

import (
	"context"
	"slices"
	"sync"
	"time"

	"golang.org/x/net/http/httpproxy"
	"k8s.io/apimachinery/pkg/types"

	"github.com/cainjector/cainjector/internal/cluster/kube"
	"github.com/cainjector/cainjector/internal/diagnosis/cause"
	"github.com/cainjector/cainjector/internal/diagnosis/dryrun"
	"github.com/cainjector/cainjector/internal/diagnosis/probe"
	"github.com/cainjector/cainjector/internal/diagnosis/verify"
	"github.com/cainjector/cainjector/internal/diagnosis/workload"
	"github.com/cainjector/cainjector/internal/target"
)

// Checker checks the servers of targets. The daemon and status both use it, so they cannot disagree.
type Checker struct {
	Prober probe.Prober
	// SecretsIn reports whether the Secrets of a namespace may be read.
	SecretsIn func(namespace string) bool
	// CertificatesIn, if set, reports whether the Certificates of a namespace may be listed.
	CertificatesIn func(namespace string) bool
	Restarts       cause.RestartPolicy
	// Restarted, if set, remembers the restarts of this process.
	Restarted *workload.RestartLog
	// Excluded are the targets that the Checker's callers should not pass to Check.
	Excluded target.Exclusions
	Now      func() time.Time
	// NeedsProxy makes a Pod count as not checked if the client may not use pods/proxy to reach the Pod.
	NeedsProxy bool

	// List lists all targets. It is used when other targets may explain a fault of the targets being checked.
	List Lister
	// ColdStarts, if set, lets successive checks share an analysis of a cold start.
	ColdStarts *ColdStartCache
	// Investigate reads and probes whatever may explain a failure. status sets it, and the daemon does not.
	Investigate bool
	// Call makes an investigation send a real call to each webhook. Errors are the errors that the user has pasted, which
	// the diagnosis comments on.
	Call   bool
	Errors []probe.CallError
	// Thorough reads the owners and the Secrets of all Pods, and not only of the Pods that fail.
	Thorough bool
}

// Check returns a diagnosis for each target. It gathers the facts first, and leaves all judgement to pure functions.
func (c Checker) Check(ctx context.Context, targets []verify.Target) []cause.Diagnosis {
	targets = slices.Clone(targets)
	for i := range targets {
		targets[i].Fields = probe.ResolveBlankBundles(ctx, c.Prober.Client, targets[i].Fields)
	}
	seen, calls := c.gather(ctx, targets)
	reader := &workload.Reader{Client: c.Prober.Client, SecretsIn: c.SecretsIn, Restarts: c.Restarted}
	cases, now := make([]cause.Case, len(targets)), c.Now()
	sample := sync.OnceValue(func() workload.Sample { return reader.Sample(ctx) })
	proxy := sync.OnceValue(func() httpproxy.Config { return reader.APIServer(ctx).Proxy })
	kube.InParallel(targets, func(i int, t verify.Target) {
		cases[i] = cause.Case{Target: t, Seen: seen, Verdict: c.assess(t, seen, now), Evidence: map[target.Server]workload.Evidence{}}
		for _, server := range t.Servers() {
			if server.IsService() {
				request := cases[i].EvidenceRequest(server, c.Investigate || c.Thorough || c.Restarts.Covers(t))
				request.Investigate = c.Investigate
				cases[i].Evidence[server] = reader.Gather(ctx, request)
			}
		}
		cases[i] = c.withRenewals(ctx, reader, cases[i], now)
		if c.Investigate {
			found := &cases[i]
			found.Calls, found.Errors, found.Investigated = calls[t.UID], c.Errors, true
			found.Verdict = t.WithCalls(found.Verdict, found.Calls, found.Changed(), now)
			if len(found.Verdict.FailedCalls) > 0 {
				found.Proxy = proxy()
			}
			*found = c.investigate(ctx, *found, sample)
		}
	})
	c.addColdStart(ctx, cases)
	return cause.Explain(cases, c.Restarts, now)
}

func (c Checker) assess(t verify.Target, seen probe.Observations, now time.Time) verify.TargetVerdict {
	report := verify.Assess(t, seen, now)
	if c.NeedsProxy {
		report.RequireProxy()
	}
	return report
}

// gather makes the handshakes and the real calls at the same time, since each may wait for a timeout.
func (c Checker) gather(ctx context.Context, targets []verify.Target) (seen probe.Observations, calls map[types.UID]dryrun.Calls) {
	var calling sync.WaitGroup
	if c.Investigate {
		c.Prober.Resources = sync.OnceValues(func() (kube.Resources, error) { return c.Prober.Client.Resources(ctx) })
		caller := dryrun.Caller{Client: c.Prober.Client, Send: c.Call, Targets: c.List.All, Resources: c.Prober.Resources}
		var called []*target.Target
		for i := range targets {
			called = append(called, &targets[i].Target)
		}
		calling.Go(func() { calls = caller.Call(ctx, called) })
	}
	seen = c.Prober.Probe(ctx, verify.ProbeOptions(targets))
	calling.Wait()
	return seen, calls
}
