package cause

import (
	"slices"

	corev1 "k8s.io/api/core/v1"
	networkingv1 "k8s.io/api/networking/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/intstr"
	"k8s.io/utils/ptr"

	"github.com/cainjector/cainjector/internal/diagnosis/workload"
	"github.com/cainjector/cainjector/internal/finding"
	"github.com/cainjector/cainjector/internal/text"
)

// blockedByPolicy returns nil unless NetworkPolicies close the endpoint's port. It does so too if the API server reaches
// another port that they close, since they then do not apply to it.
func (f facts) blockedByPolicy() *finding.Finding {
	names := closingPolicies(f.evidence.Policies, f.pod, f.Endpoint.Port())
	for port, outcome := range f.network.OtherPorts {
		if outcome.Arrived() && len(closingPolicies(f.evidence.Policies, f.pod, port)) > 0 {
			return nil
		}
	}
	if len(names) == 0 {
		return nil
	}

	service := f.Server.Service
	admitting := networkingv1.NetworkPolicy{
		TypeMeta:   metav1.TypeMeta{APIVersion: networkingv1.SchemeGroupVersion.String(), Kind: "NetworkPolicy"},
		ObjectMeta: metav1.ObjectMeta{Namespace: service.Namespace, Name: service.Name + "-webhook-" + f.Endpoint.Port()},
		Spec: networkingv1.NetworkPolicySpec{
			PodSelector: metav1.LabelSelector{MatchLabels: f.seen.Selector},
			Ingress: []networkingv1.NetworkPolicyIngressRule{
				{Ports: []networkingv1.NetworkPolicyPort{{Port: new(intstr.Parse(f.Endpoint.Port()))}}},
			},
		},
	}
	found := finding.New(finding.NetworkPolicyDenies, text.List(names)).
		WithEvidence("That selects the Pod, and admits no source outside the cluster on port " + f.Endpoint.Port())
	if len(f.seen.Selector) == 0 {
		return found
	}
	return found.WithCommands(apply(admitting))
}

// closingPolicies returns the names of those that select a Pod for ingress, unless any of them admits a source outside the cluster on a
// port.
func closingPolicies(policies []*networkingv1.NetworkPolicy, pod *workload.Pod, port string) (names []string) {
	covers := func(p networkingv1.NetworkPolicyPort) bool { return coversPort(p, pod, port) }
	for _, policy := range policies {
		selector, err := metav1.LabelSelectorAsSelector(&policy.Spec.PodSelector)
		if err != nil || pod.HostNetwork || !selector.Matches(pod.Labels) ||
			!slices.Contains(policy.Spec.PolicyTypes, networkingv1.PolicyTypeIngress) {
			continue
		}
		for _, rule := range policy.Spec.Ingress {
			fromOutside := len(rule.From) == 0 ||
				slices.ContainsFunc(rule.From, func(p networkingv1.NetworkPolicyPeer) bool { return p.IPBlock != nil })
			if fromOutside && (len(rule.Ports) == 0 || slices.ContainsFunc(rule.Ports, covers)) {
				return nil
			}
		}
		names = append(names, policy.Name)
	}
	return names
}

func coversPort(p networkingv1.NetworkPolicyPort, pod *workload.Pod, port string) bool {
	switch number := intstr.Parse(port).IntVal; {
	case ptr.Deref(p.Protocol, corev1.ProtocolTCP) != corev1.ProtocolTCP:
		return false
	case p.Port == nil:
		return true
	case p.Port.Type == intstr.String:
		return pod.PortNames[p.Port.StrVal] == port
	default:
		return p.Port.IntVal <= number && number <= ptr.Deref(p.EndPort, p.Port.IntVal)
	}
}
