package cause_test

import (
	"net/netip"
	"strings"
	"testing"
	"time"

	networkingv1 "k8s.io/api/networking/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/yaml"

	"github.com/cainjector/cainjector/internal/deployer"
	"github.com/cainjector/cainjector/internal/diagnosis/cause"
	"github.com/cainjector/cainjector/internal/diagnosis/probe"
	"github.com/cainjector/cainjector/internal/diagnosis/workload"
	"github.com/cainjector/cainjector/internal/finding"
	"github.com/cainjector/cainjector/internal/target"
	"github.com/cainjector/cainjector/test/pki"
)

func TestALeftoverNeedsProof(t *testing.T) {
	operator := workload.Service{Key: types.NamespacedName{Namespace: "ops", Name: "operator"}, Ports: []int32{443}}
	release := deployer.Deployer{Tool: deployer.Helm, Name: "apps/shop"}
	crd := func(s *scene, served, stored string) {
		s.without(finding.ServiceNotFound)
		s.target.Kind, s.target.Key.Name, s.evidence.Services = target.BuiltinKinds()[3], "widgets.example.org", []workload.Service{operator}
		*s.webhook() = target.Webhook{Conversion: &target.Conversion{Served: strings.Fields(served), Stored: strings.Fields(stored)}}
	}
	sibling := func(s *scene, group string) {
		field := target.Field{Server: target.Server{Service: operator.Key}, Webhook: &target.Webhook{Rules: rules("widgets")}}
		field.Webhook.Rules[0].APIGroups = []string{group}
		s.others = []*target.Target{{Kind: target.BuiltinKinds()[1], UID: "2", Content: target.Content{Fields: []target.Field{field}}}}
	}
	pointed, notFound := `"value":"operator"`, finding.Cause(finding.ServiceNotFound)
	expectCauses(t, map[string]row{
		"one version":          {func(s *scene) { crd(s, "v1", "v1") }, finding.Leftover, `"strategy":"None"`},
		"two are served":       {func(s *scene) { crd(s, "v1 v2", "v1") }, finding.Leftover, "[]"},
		"another was stored":   {func(s *scene) { crd(s, "v2", "v1 v2") }, finding.Leftover, "[]"},
		"a sibling calls it":   {func(s *scene) { crd(s, "v1", "v1"); sibling(s, "example.org") }, finding.WrongService, pointed},
		"a stranger calls it":  {func(s *scene) { crd(s, "v1", "v1"); sibling(s, "other.org") }, finding.Leftover, ""},
		"the source is for it": {func(s *scene) { crd(s, "v1", "v1"); s.target.Serving = set(ca.Issue("operator.ops.svc")) }, finding.WrongService, pointed},
		"the bundle is for it": {func(s *scene) { crd(s, "v1", "v1"); s.trust(pki.SelfSigned("operator.ops.svc")) }, finding.WrongService, pointed},
		"it is of the same release": {func(s *scene) {
			crd(s, "v1", "v1")
			s.target.Deployer, s.evidence.Services[0].Deployer = release, release
		}, finding.WrongService, pointed},
		"Services are unread":      {func(s *scene) { crd(s, "v1", "v1"); s.evidence.Services = nil }, notFound, "[]"},
		"other targets are unread": {func(s *scene) { crd(s, "v1", "v1"); s.others = nil }, notFound, "[]"},
	})
}

func TestWhatKeepsTheAPIServerOut(t *testing.T) {
	type outcomes = []probe.Outcome
	reached := outcomes{probe.Refused}
	blocked := func(s *scene, pods, hostPods outcomes, policies ...string) {
		s.seen.Endpoints[0].Proxied.Outcome, s.pod.PortNames = probe.Silent, map[string]string{"https": "8443"}
		s.network, s.evidence.Policies = cause.Network{Pods: pods, HostPods: hostPods, Kubelet: probe.Answered}, []*networkingv1.NetworkPolicy{}
		s.evidence.APIServers = []netip.Addr{netip.MustParseAddr("10.0.0.1"), netip.MustParseAddr("10.0.0.2")}
		for _, spec := range policies {
			policy := &networkingv1.NetworkPolicy{ObjectMeta: metav1.ObjectMeta{Name: "deny"}}
			if err := yaml.UnmarshalStrict([]byte("policyTypes: [Ingress]\n"+spec), &policy.Spec); err != nil {
				t.Fatal(err)
			}
			s.evidence.Policies = append(s.evidence.Policies, policy)
		}
	}
	under := func(policies ...string) func(*scene) { return func(s *scene) { blocked(s, reached, nil, policies...) } }
	expectCauses(t, map[string]row{
		"no rule":                        {under(""), finding.NetworkPolicyDenies, `"port":8443`},
		"only from Pods":                 {under("ingress: [{from: [{namespaceSelector: {}}]}]"), finding.NetworkPolicyDenies, `"port":8443`},
		"another port":                   {under("ingress: [{ports: [{port: 443}]}]"), finding.NetworkPolicyDenies, `"port":8443`},
		"another protocol":               {under("ingress: [{ports: [{port: 8443, protocol: UDP}]}]"), finding.NetworkPolicyDenies, `"port":8443`},
		"the port's name":                {under("ingress: [{ports: [{port: https}]}]"), finding.PortFirewalled, ""},
		"a range":                        {under("ingress: [{ports: [{port: 8000, endPort: 9000}]}]"), finding.PortFirewalled, ""},
		"an ipBlock with the API server": {under("ingress: [{from: [{ipBlock: {cidr: 10.0.0.0/8}}]}]"), finding.PortFirewalled, ""},
		"an ipBlock without it":          {under("ingress: [{from: [{ipBlock: {cidr: 192.168.0.0/16}}]}]"), finding.NetworkPolicyDenies, `"port":8443`},
		"an ipBlock without one of two":  {under("ingress: [{from: [{ipBlock: {cidr: 10.0.0.1/32}}]}]"), finding.NetworkPolicyDenies, `"port":8443`},
		"an ipBlock for each":            {under("ingress: [{from: [{ipBlock: {cidr: 10.0.0.1/32}}, {ipBlock: {cidr: 10.0.0.2/32}}]}]"), finding.PortFirewalled, ""},
		"an exception for it":            {under("ingress: [{from: [{ipBlock: {cidr: 0.0.0.0/0, except: [10.0.0.0/24]}}]}]"), finding.NetworkPolicyDenies, `"port":8443`},
		"a second one admits":            {under("", "ingress: [{}]"), finding.PortFirewalled, ""},
		"for other Pods":                 {under("podSelector: {matchLabels: {app: other}}"), finding.PortFirewalled, ""},
		"one that is not enforced": {func(s *scene) {
			blocked(s, nil, nil, "")
			s.network.OtherPorts = map[string]probe.Outcome{"8080": probe.NoTLS}
		}, finding.PortFirewalled, ""},
		"nothing to compare with": {func(s *scene) { blocked(s, nil, nil) }, finding.Cause(finding.ServerBlocked), ""},
		"policies are unread":     {func(s *scene) { blocked(s, reached, nil); s.evidence.Policies = nil }, finding.Cause(finding.ServerBlocked), ""},
	})
}

func TestAnAggregatedAPIWhoseConditionHasNotChangedYet(t *testing.T) {
	call := func(proxied probe.Outcome, status int, body string) func(*scene) {
		return func(s *scene) {
			s.target.Kind, s.target.Key.Name, s.target.Fields[0].Webhook = target.BuiltinKind(target.KindAPIService), "v1.example.com", nil
			s.seen.ClusterIP, s.seen.Endpoints[0].Proxied.Outcome = "10.96.0.10", proxied
			s.seen.APICalls = map[string]probe.Reply{"v1.example.com": {Outcome: probe.Answered, Status: status, Body: []byte(body)}}
		}
	}
	const unreached = "error trying to reach service: context deadline exceeded\n"
	failed := finding.Cause(finding.ServerCallFailed)
	expectCauses(t, map[string]row{
		"the call is lost": {call(probe.Answered, 503, unreached), finding.ClusterIPUnreachable, ""},
		"its Pod has just become ready": {func(s *scene) {
			call(probe.Answered, 503, unreached)(s)
			s.pod.ReadySince = time.Now()
		}, finding.PodJustReady, "--wait"},
		"the Pod was not seen to answer": {call(probe.NotTried, 503, unreached), failed, ""},
		"the server's own 503":           {call(probe.Answered, 503, "overloaded"), failed, ""},
		"a 401":                          {call(probe.Answered, 401, "Unauthorized"), finding.FrontProxyRejected, "kubeadm"},
	})
}
