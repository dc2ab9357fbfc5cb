package coldstart

import (
	"fmt"
	"slices"
	"strconv"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"

	"github.com/cainjector/cainjector/internal/diagnosis/match"
	"github.com/cainjector/cainjector/internal/diagnosis/workload"
	"github.com/cainjector/cainjector/internal/finding"
)

const (
	// leaseLimit is client-go's timeout for one renewal: half the renew deadline of 10 s.
	leaseLimit = 5 * time.Second
	// heartbeatLimit is the kubelet's timeout for an update of its Lease or of its Node's status.
	heartbeatLimit = 10 * time.Second
	// requestLimit is the API server's timeout for a write, including admission.
	requestLimit = 34 * time.Second
)

// addDelays reports the fail-open webhooks whose timeouts add up to more than some request is allowed to take. A Service
// with no endpoint refuses a call at once. So a delay lasts only if it keeps stale endpoints from being removed, or keeps
// kube-proxy from starting.
func (s *surveyor) addDelays() {
	const (
		staleEndpoints = "Calls run into their timeout while the Service still lists endpoints on Nodes that do not answer"
		untilRemoved   = staleEndpoints + ". Calls are refused at once after those endpoints have been removed"
	)
	slow := slices.DeleteFunc(slices.Clone(s.failOpen), func(n *node) bool { return n.service.Name == "" })
	judge := func(list *[]WebhookFinding, r startupRequest, what string, limit time.Duration, evidence string) {
		total, called := delay(slow, r)
		if total < limit {
			return
		}
		slow = slices.DeleteFunc(slow, func(n *node) bool { return slices.Contains(called, n) })
		found := finding.New(finding.TimeoutsTooLong, what, total, limit)
		for _, n := range called {
			found = found.WithEvidence(fmt.Sprintf("The %s has a timeout of %s", n, n.field.Webhook.Timeout))
		}
		*list = append(*list, called[0].newFinding(found.WithEvidence(evidence).FixedBy(shorten(called, r, limit))))
	}

	for _, name := range s.Leases {
		judge(&s.Undecided, leaseRequest(name), "the renewal of "+name+"'s Lease", leaseLimit,
			staleEndpoints+". The control plane then cannot work, and so never removes those endpoints")
	}
	for _, proxy := range s.byRole[workload.KubeProxy] {
		for _, r := range s.podRequests(proxy.workload) {
			if r.condition == "" && !s.APIServer.AggregatorRouting {
				judge(&s.Undecided, r, "a request for a Pod of "+proxy.String(), requestLimit,
					"Calls run into their timeout if the API server dials a cluster IP, and its host has lost kube-proxy's rules")
			}
		}
	}
	judge(&s.Notes, heartbeatRequests()[0], "a Node's heartbeat", heartbeatLimit, untilRemoved)
	judge(&s.Notes, newRequest(reportNode, kubelet, "", someNode, labels.Set{}), "a Node's status", heartbeatLimit, untilRemoved)
}

// delay returns how long a request takes if none of the webhooks answers, and which of them are called. The API server calls
// mutating webhooks in turn, and validating webhooks in parallel.
func delay(webhooks []*node, r startupRequest) (_ time.Duration, called []*node) {
	var mutating, validating time.Duration
	for _, n := range webhooks {
		if n.matcher.Match(r.AdmissionRequest) != match.Yes {
			continue
		}
		called = append(called, n)
		if n.field.Webhook.Mutating {
			mutating += n.field.Webhook.Timeout
		} else {
			validating = max(validating, n.field.Webhook.Timeout)
		}
	}
	return mutating + validating, called
}

// shorten returns the patches that bring the webhooks' total delay within a limit.
func shorten(slow []*node, r startupRequest, limit time.Duration) (fix finding.Fix) {
	turns := 1
	for _, n := range slow {
		if n.field.Webhook.Mutating {
			turns++
		}
	}
	seconds := max(1, (int(limit.Seconds())-1)/turns)
	isLease := r.step == renewLease || r.step == renewNodeLease
	for _, n := range slow {
		if isLease {
			fix = fix.Then(n.patch(n.excludeNamespaces(corev1.NamespaceNodeLease, metav1.NamespaceSystem)))
		} else if n.field.Webhook.Timeout > time.Duration(seconds)*time.Second {
			value := strconv.Itoa(seconds)
			fix = fix.Then(n.patch(change{summary: "set timeoutSeconds to " + value, field: "timeoutSeconds", value: value}))
		}
	}
	fix.Text = fmt.Sprintf("Give each webhook a timeout of %d s at most. A call that takes longer is then skipped", seconds)
	if isLease {
		fix.Text = "Exclude kube-system and kube-node-lease from each webhook. The webhooks will then not check anything in those namespaces"
	}
	return fix
}
