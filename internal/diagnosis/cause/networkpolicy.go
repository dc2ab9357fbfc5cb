package cause

import (
	"fmt"
	"net/netip"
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

// blockedByPolicy explains a blocked endpoint by the NetworkPolicies that close its port. It returns nil if the API server
// reaches another port that the policies close, since the policies then do not apply to the API server.
func (f endpointFacts) blockedByPolicy() *finding.Finding {
	names, blocks := f.closingPolicies(f.Endpoint.Port())
	for port, outcome := range f.network.OtherPorts {
		if closing, _ := f.closingPolicies(port); outcome.Arrived() && len(closing) > 0 {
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
	evidence := "The policy selects the Pod, and admits no source outside the cluster on port " + f.Endpoint.Port()
	if len(blocks) > 0 {
		evidence = fmt.Sprintf("The policy selects the Pod, and admits only the ipBlock %s on port %s. The API server is at %s",
			text.List(blocks), f.Endpoint.Port(), text.List(f.apiServerAddresses()))
	}
	found := finding.New(finding.NetworkPolicyDenies, text.List(names)).WithEvidence(evidence)
	if len(f.seen.Selector) == 0 {
		return found
	}
	return found.WithCommands(apply(admitting))
}

// closingPolicies returns the names of the NetworkPolicies that select the Pod for ingress. names is nil if any policy may
// admit the API server on the port. blocks are the only address ranges that the policies admit on the port, and are returned
// even if they may include the API server.
func (f endpointFacts) closingPolicies(port string) (names, blocks []string) {
	covers := func(p networkingv1.NetworkPolicyPort) bool { return coversPort(p, f.pod, port) }
	var admitted []*networkingv1.IPBlock
	for _, policy := range f.evidence.Policies {
		selector, err := metav1.LabelSelectorAsSelector(&policy.Spec.PodSelector)
		if err != nil || f.pod.HostNetwork || !selector.Matches(f.pod.Labels) ||
			!slices.Contains(policy.Spec.PolicyTypes, networkingv1.PolicyTypeIngress) {
			continue
		}
		names = append(names, policy.Name)
		for _, rule := range policy.Spec.Ingress {
			if len(rule.Ports) > 0 && !slices.ContainsFunc(rule.Ports, covers) {
				continue
			}
			if len(rule.From) == 0 || slices.ContainsFunc(rule.From, admitsAnyAddress) {
				return nil, nil
			}
			for _, peer := range rule.From {
				if peer.IPBlock != nil {
					admitted, blocks = append(admitted, peer.IPBlock), append(blocks, describeBlock(peer.IPBlock))
				}
			}
		}
	}
	isLeftOut := func(address netip.Addr) bool {
		return !slices.ContainsFunc(admitted, func(block *networkingv1.IPBlock) bool { return contains(block, address) })
	}
	if len(blocks) > 0 && !slices.ContainsFunc(f.evidence.APIServers, isLeftOut) {
		return nil, blocks
	}
	return names, blocks
}

func admitsAnyAddress(peer networkingv1.NetworkPolicyPeer) bool {
	return peer.IPBlock != nil && peer.IPBlock.CIDR == "0.0.0.0/0" && len(peer.IPBlock.Except) == 0
}

func contains(block *networkingv1.IPBlock, address netip.Addr) bool {
	within := func(cidr string) bool {
		prefix, _ := netip.ParsePrefix(cidr) // The API server has validated it.
		return prefix.Contains(address)
	}
	return within(block.CIDR) && !slices.ContainsFunc(block.Except, within)
}

func describeBlock(block *networkingv1.IPBlock) string {
	if len(block.Except) == 0 {
		return block.CIDR
	}
	return block.CIDR + " except " + text.List(block.Except)
}

func (f endpointFacts) apiServerAddresses() (addresses []string) {
	for _, address := range f.evidence.APIServers {
		addresses = append(addresses, address.String())
	}
	return addresses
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
