package coldstart

import (
	"fmt"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/cainjector/cainjector/internal/diagnosis/match"
	"github.com/cainjector/cainjector/internal/diagnosis/workload"
	"github.com/cainjector/cainjector/internal/finding"
)

const (
	// leaseLimit is client-go's timeout for one renewal: half the renew deadline of 10 s.
	leaseLimit = 5 * time.Second
	// heartbeatLimit is the kubelet's for its Lease and its Node's status.
	heartbeatLimit = 10 * time.Second
	// requestLimit is the API server's for a write, admission included.
	requestLimit = 34 * time.Second
)

// delays reports the webhooks that fail open, and whose timeouts add up to more than some request is allowed.
func (g *graph) delays() (items []Item) {
	reported := sets.New[*node]()
	judge := func(r match.Request, what string, limit time.Duration) {
		if total, _ := g.delay(r, (*match.Matcher).Selects, reported); total < limit {
			return
		}
		total, slow := g.delay(r, (*match.Matcher).Match, reported)
		if total < limit {
			return
		}
		reported.Insert(slow...)
		problem := finding.New(finding.TimeoutsTooLong, what, total, limit)
		for _, n := range slow {
			problem = problem.WithEvidence(fmt.Sprintf("%s has a timeout of %s", n, n.field.Webhook.Timeout))
		}
		items = append(items, slow[0].item(problem.FixedBy(shorten(slow, r, limit))))
	}

	for _, name := range workload.ControlPlaneLeases {
		judge(leaseRequest(name), "the renewal of "+name+"'s Lease", leaseLimit)
	}
	judge(newRequest(renewLease, kubelet, corev1.NamespaceNodeLease, someNode, labels.Set{}), "a Node's heartbeat", heartbeatLimit)
	judge(newRequest(reportNode, kubelet, "", someNode, labels.Set{}), "a Node's status", heartbeatLimit)
	for _, w := range g.Workloads {
		if len(g.failOpen) == 0 || !isWanted(w) {
			continue
		}
		for _, r := range podRequests(w) {
			judge(r, "a request for a Pod in the namespace "+r.Namespace, requestLimit)
		}
	}
	return items
}

// delay returns how long a request takes while no webhook answers. Mutating ones are called in turn, and validating ones at once.
func (g *graph) delay(r match.Request, matches func(*match.Matcher, match.Request) match.Result, skipped sets.Set[*node],
) (_ time.Duration, called []*node) {
	var mutating, validating time.Duration
	for _, n := range g.failOpen {
		if matches(n.matcher, r) != match.Yes || skipped.Has(n) {
			continue
		}
		if called = append(called, n); n.field.Webhook.Mutating {
			mutating += n.field.Webhook.Timeout
		} else {
			validating = max(validating, n.field.Webhook.Timeout)
		}
	}
	return mutating + validating, called
}

// shorten returns the patches that bring some webhooks' delay within a limit.
func shorten(slow []*node, r match.Request, limit time.Duration) finding.Fix {
	turns := 1
	for _, n := range slow {
		if n.field.Webhook.Mutating {
			turns++
		}
	}
	seconds := max(1, (int(limit.Seconds())-1)/turns)
	fix := finding.NewFix(fmt.Sprintf("Give each a timeout of %d s at most. A call that takes longer is then skipped", seconds))
	if r.Action == renewLease {
		fix.Text = "Leave the namespaces kube-system and kube-node-lease out of each. Nothing of them is then enforced there"
	}
	for _, n := range slow {
		patch := n.leaveOut(corev1.NamespaceNodeLease, metav1.NamespaceSystem)
		if r.Action != renewLease {
			patch = n.patch("", fmt.Sprintf(`"timeoutSeconds":%d`, seconds)).
				AlsoIn(n.target.Deployer, "target", fmt.Sprintf("set timeoutSeconds to %d", seconds))
		}
		if r.Action == renewLease || n.field.Webhook.Timeout > time.Duration(seconds)*time.Second {
			fix.Commands, fix.Lasting = append(fix.Commands, patch.Commands...), append(fix.Lasting, patch.Lasting...)
		}
	}
	return fix
}
