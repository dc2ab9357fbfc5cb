package cause_test

import (
	"strings"
	"testing"

	networkingv1 "k8s.io/api/networking/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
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
	const pointed = `wrong Service.*kubectl patch .*"value":"ops".*"value":"operator"`
	expectCauses(t, map[string]row{
		"one version":          {func(s *scene) { crd(s, "v1", "v1") }, `leftover.*kubectl patch .*"strategy":"None"`},
		"two are served":       {func(s *scene) { crd(s, "v1 v2", "v1") }, "^[^`]*would lose the fields[^`]*$"},
		"another was stored":   {func(s *scene) { crd(s, "v2", "v1 v2") }, "^[^`]*would lose the fields[^`]*$"},
		"a sibling calls it":   {func(s *scene) { crd(s, "v1", "v1"); sibling(s, "example.org") }, pointed},
		"a stranger calls it":  {func(s *scene) { crd(s, "v1", "v1"); sibling(s, "other.org") }, `leftover`},
		"the source is for it": {func(s *scene) { crd(s, "v1", "v1"); s.target.Serving = set(ca.Issue("operator.ops.svc")) }, pointed},
		"the bundle is for it": {func(s *scene) { crd(s, "v1", "v1"); s.trust(pki.SelfSigned("operator.ops.svc")) }, pointed},
		"it is of the same release": {func(s *scene) {
			crd(s, "v1", "v1")
			s.target.Deployer, s.evidence.Services[0].Deployer = release, release
		}, pointed},
		"Services are unread":      {func(s *scene) { crd(s, "v1", "v1"); s.evidence.Services = nil }, `^ServiceNotFound: Service shop/hook does not exist`},
		"other targets are unread": {func(s *scene) { crd(s, "v1", "v1"); s.others = nil }, `^ServiceNotFound: Service shop/hook does not exist`},
	})
}

func TestWhatKeepsTheAPIServerOut(t *testing.T) {
	type outcomes = []probe.Outcome
	reached, lost := outcomes{probe.Refused}, outcomes{probe.Silent}
	blocked := func(s *scene, pods, hostPods outcomes, policies ...string) {
		s.seen.Endpoints[0].Proxied.Outcome, s.pod.PortNames = probe.Silent, map[string]string{"https": "8443"}
		s.network, s.evidence.Policies = cause.Network{Pods: pods, HostPods: hostPods, Kubelet: probe.Answered}, []networkingv1.NetworkPolicy{}
		for _, spec := range policies {
			policy := networkingv1.NetworkPolicy{ObjectMeta: metav1.ObjectMeta{Name: "deny"}}
			if err := yaml.UnmarshalStrict([]byte("policyTypes: [Ingress]\n"+spec), &policy.Spec); err != nil {
				t.Fatal(err)
			}
			s.evidence.Policies = append(s.evidence.Policies, policy)
		}
	}
	under := func(policies ...string) func(*scene) { return func(s *scene) { blocked(s, reached, nil, policies...) } }
	const policy, firewall = `by the NetworkPolicy deny.*kubectl apply.*"port":8443`, `a:8443 is behind a firewall`
	expectCauses(t, map[string]row{
		"no rule":             {under(""), policy},
		"only from Pods":      {under("ingress: [{from: [{namespaceSelector: {}}]}]"), policy},
		"another port":        {under("ingress: [{ports: [{port: 443}]}]"), policy},
		"another protocol":    {under("ingress: [{ports: [{port: 8443, protocol: UDP}]}]"), policy},
		"the port's name":     {under("ingress: [{ports: [{port: https}]}]"), firewall},
		"a range":             {under("ingress: [{ports: [{port: 8000, endPort: 9000}]}]"), firewall},
		"an ipBlock":          {under("ingress: [{from: [{ipBlock: {cidr: 10.0.0.0/8}}]}]"), firewall},
		"a second one admits": {under("", "ingress: [{}]"), firewall},
		"for other Pods":      {under("podSelector: {matchLabels: {app: other}}"), firewall},
		"one that is not enforced": {func(s *scene) {
			blocked(s, nil, nil, "")
			s.network.OtherPorts = map[string]probe.Outcome{"8080": probe.NoTLS}
		}, firewall},
		"an overlay": {func(s *scene) { blocked(s, lost, reached) }, `a:8443 is in an overlay.*"hostNetwork":true`},
		"a tunnel": {func(s *scene) {
			blocked(s, lost, lost, "")
			s.network.Kubelet, s.network.TunnelAgents = probe.Silent, []*workload.Pod{{Key: types.NamespacedName{Namespace: "kube-system", Name: "agent"}}}
		}, `its tunnel.*kube-system/agent`},
		"nothing to compare with": {func(s *scene) { blocked(s, nil, nil) }, `fits this: it is behind a firewall.*fits this: it is in an overlay`},
		"policies are unread":     {func(s *scene) { blocked(s, reached, nil); s.evidence.Policies = nil }, `fits this: it is behind a firewall.*a NetworkPolicy too`},
	})
}

func TestWhyThereIsNoPod(t *testing.T) {
	refused := func(message string) func(*scene) {
		return func(s *scene) {
			s.without(finding.NoEndpoints)
			s.owner.CreateFailure, s.evidence.Workloads = message, []*workload.Workload{s.owner}
		}
	}
	expectCauses(t, map[string]row{
		"its last words":  {func(s *scene) { s.selected(workload.Crashing); s.pod.Log = []string{"no `config`"} }, `are crashing.*Log: no 'config'`},
		"a probe":         {func(s *scene) { s.selected(workload.NotReady); s.pod.Warning = "statuscode: 503" }, `not ready.*statuscode: 503`},
		"a quota":         {refused("exceeded quota: pods"), `cannot be created.*exceeded quota`},
		"another webhook": {refused(`failed calling webhook "b.example.com": EOF`), `the webhook b.example.com is in the way`},
		"a label's typo": {func(s *scene) {
			s.without(finding.NoEndpoints)
			s.seen.Selector, s.evidence.Unselected = labels.Set{"app": "shop", "role": "hoko"}, []*workload.Workload{s.owner}
		}, `deployment/hook nearly do.*kubectl patch service .*"role":"hook"`},
	})
}
