package coldstart

import (
	"cmp"
	"encoding/json"
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/cainjector/cainjector/internal/finding"
	"github.com/cainjector/cainjector/internal/target"
)

// Cycle is some webhooks and workloads, each of which waits for the next.
type Cycle struct {
	waits   []wait
	assumed assumption
	// cut is the wait that its patch ends, and exempt has every namespace that is by then left out of that webhook.
	cut    wait
	exempt []string
}

// Entry returns the webhook that the cycle's patch changes.
func (c Cycle) Entry() (*target.Target, target.Field) {
	return c.cut.on.target, c.cut.on.field
}

// Undecided reports whether the cycle depends on something that is not known.
func (c Cycle) Undecided() bool {
	return c.assumed == worstCase
}

// Inferred reports whether one of its workloads was not seen, and is only known to stand behind a Service.
func (c Cycle) Inferred() bool {
	return slices.ContainsFunc(c.waits, func(w wait) bool { return w.from.workload != nil && w.from.workload.Kind == "" })
}

// HasClosed reports whether it holds now, given that a field's own server is down: none of its other workloads has a ready Pod.
func (c Cycle) HasClosed(t *target.Target, f target.Field) bool {
	return c.assumed == always && !slices.ContainsFunc(c.waits, func(w wait) bool {
		return w.on.workload != nil && w.on.workload.Ready > 0 && (!w.from.is(t, f) || !slices.Contains(w.from.servers, w.on))
	})
}

// IsOwn reports whether it is a webhook that blocks its own Pods.
func (c Cycle) IsOwn() bool {
	return len(c.waits) == 2 && c.waits[0].guard.action == nil && c.cut.guard.action != renewLease &&
		slices.Contains(c.cut.on.servers, c.cut.from)
}

// Steps has a sentence on each wait.
func (c Cycle) Steps() []string {
	steps := make([]string, len(c.waits))
	for i, w := range c.waits {
		switch {
		case w.guard.action == nil:
			steps[i] = fmt.Sprintf("%s waits for %s, %s", w.from, w.on, w.role)
		case w.when == worstCase:
			steps[i] = fmt.Sprintf("%s may wait for %s, whose conditions or selectors on %s need what is not known",
				w.from, w.on, guarded[w.guard.action])
		default:
			steps[i] = fmt.Sprintf("%s waits for %s, which guards %s", w.from, w.on, guarded[w.guard.action])
		}
	}
	return steps
}

// Finding describes the cycle, and the patch that breaks it.
func (c Cycle) Finding() *finding.Finding {
	reason := finding.StartupCycle
	switch {
	case c.Undecided():
		reason = finding.StartupUndecided
	case c.assumed == caRotated:
		reason = finding.RotationCycle
	case c.IsOwn():
		reason = finding.BlocksOwnPods
	}
	return finding.New(reason).WithEvidence(c.Steps()...).FixedBy(c.Fix())
}

// Fix works even when the cycle has closed, because a webhook configuration is never sent to webhooks.
func (c Cycle) Fix() finding.Fix {
	return c.cut.on.leaveOut(c.exempt...)
}

// ManifestFix is the same as an edit.
func (c Cycle) ManifestFix() string {
	return fmt.Sprintf("Give %s the namespaceSelector %s", c.cut.on, c.cut.on.selectorWithout(c.exempt))
}

// leaveOut returns the patch for some namespaces. Its text speaks of the last.
func (h *webhook) leaveOut(namespaces ...string) finding.Fix {
	last := namespaces[len(namespaces)-1]
	text := fmt.Sprintf("Leave the namespace %s out of %s. Its rules on %s are then no longer enforced there",
		last, h.field.Entry(), target.DescribeResources([]target.Field{h.field}))
	return h.patch(text, `"namespaceSelector":`+h.selectorWithout(namespaces)).
		AlsoIn(h.target.Deployer, "target", "leave the namespace "+last+" out of its namespaceSelector")
}

// patch takes a member of a JSON object.
func (h *webhook) patch(text, member string) finding.Fix {
	name, _ := json.Marshal(h.field.Entry()) // A string always has an encoding.
	patch := fmt.Sprintf(`{"webhooks":[{"name":%s,%s}]}`, name, member)
	return finding.NewFix(text, finding.Kubectl("patch", h.target.Kind.Name(), h.target.Key.Name, "-p", patch))
}

// selectorWithout returns the webhook's namespaceSelector in JSON, changed to leave some namespaces out.
func (h *webhook) selectorWithout(namespaces []string) string {
	selector := cmp.Or(h.field.Webhook.NamespaceSelector.DeepCopy(), &metav1.LabelSelector{})
	selector.MatchExpressions = append(selector.MatchExpressions,
		metav1.LabelSelectorRequirement{Key: corev1.LabelMetadataName, Operator: metav1.LabelSelectorOpNotIn, Values: namespaces})
	encoded, _ := json.Marshal(selector) // It is one of the API's own types.
	return string(encoded)
}
