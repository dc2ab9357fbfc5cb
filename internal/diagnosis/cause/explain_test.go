package cause_test

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	admissionv1 "k8s.io/api/admissionregistration/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/types"

	"github.com/cainjector/cainjector/internal/deployer"
	"github.com/cainjector/cainjector/internal/diagnosis/cause"
	"github.com/cainjector/cainjector/internal/diagnosis/coldstart"
	"github.com/cainjector/cainjector/internal/diagnosis/probe"
	"github.com/cainjector/cainjector/internal/diagnosis/verify"
	"github.com/cainjector/cainjector/internal/diagnosis/workload"
	"github.com/cainjector/cainjector/internal/finding"
	"github.com/cainjector/cainjector/internal/target"
	"github.com/cainjector/cainjector/pkg/bundle"
	"github.com/cainjector/cainjector/pkg/sources"
	"github.com/cainjector/cainjector/test/pki"
)

const host = "hook.shop.svc"

var (
	server    = target.Server{Service: types.NamespacedName{Namespace: "shop", Name: "hook"}, Port: 443}
	ca, oldCA = pki.NewCA("ca"), pki.NewCA("old")
	good, old = ca.Issue(host), oldCA.Issue(host)
)

func set(pairs ...*pki.Pair) bundle.Set {
	return bundle.Parse([]byte(pki.Bundle(pairs...))).Certificates
}

// scene is a target with a Deployment behind it. It starts with one Pod, which serves what it mounts and passes.
type scene struct {
	target   verify.Target
	seen     probe.Observation
	evidence workload.Evidence
	owner    *workload.Workload
	secret   *workload.Secret
	pod      *workload.Pod
	others   []*target.Target
	network  cause.Network
}

func newScene() *scene {
	webhook := &target.Webhook{Name: "a.example.com", Rules: rules("configmaps")}
	s := &scene{
		target:   verify.NewTarget(&target.Target{Kind: target.BuiltinKinds()[1], Key: types.NamespacedName{Name: "policy"}, Content: target.Content{Fields: []target.Field{{Server: server, Certificates: set(ca), Webhook: webhook}}}}),
		seen:     probe.Observation{Selector: labels.Set{"app": "shop"}},
		evidence: workload.Evidence{Pods: map[types.NamespacedName]*workload.Pod{}, Listed: true},
		owner:    deployment(),
		secret:   &workload.Secret{Key: types.NamespacedName{Namespace: "shop", Name: "tls"}, Certificates: map[string]bundle.Set{"tls.crt": set(good), "ca.crt": set(ca)}},
	}
	s.pod = s.addPod("a", good)
	return s
}

func deployment() *workload.Workload {
	return &workload.Workload{
		Kind: workload.Deployment, Object: corev1.ObjectReference{Namespace: "shop", Name: "hook", UID: "1"},
		PodLabels: labels.Set{"app": "shop", "role": "hook"}, Replicas: 1, Ready: 1, Available: true,
	}
}

func rules(resource string) []admissionv1.RuleWithOperations {
	return []admissionv1.RuleWithOperations{{
		Operations: []admissionv1.OperationType{admissionv1.Create},
		Rule:       admissionv1.Rule{APIGroups: []string{""}, APIVersions: []string{"v1"}, Resources: []string{resource}},
	}}
}

// addPod adds one that does not answer if serving is nil.
func (s *scene) addPod(name string, serving *pki.Pair) *workload.Pod {
	key := types.NamespacedName{Namespace: "shop", Name: name}
	e := probe.Endpoint{Address: name + ":8443", Pod: key, Ready: true, Own: probe.Reply{Outcome: probe.Silent}}
	if serving != nil {
		e.Chain, e.Own.Outcome = serving.Chain(), probe.Answered
	}
	s.seen.Endpoints = append(s.seen.Endpoints, e)
	s.evidence.Pods[key] = &workload.Pod{
		Key: key, Labels: s.owner.PodLabels, Controller: s.owner.String(), Owner: s.owner, Mounts: []workload.Mount{{Name: "tls", Secret: s.secret}},
	}
	return s.evidence.Pods[key]
}

func (s *scene) present(serving *pki.Pair) { s.seen.Endpoints[0].Chain = serving.Chain() }
func (s *scene) trust(cas ...*pki.Pair)    { s.target.Fields[0].Certificates = set(cas...) }
func (s *scene) webhook() *target.Webhook  { return s.target.Fields[0].Webhook }

func (s *scene) without(why finding.Reason) {
	if s.seen.Endpoints = nil; why == finding.ServiceNotFound {
		s.seen.Lookup, s.others, s.evidence.Services = probe.NoService, []*target.Target{}, []workload.Service{}
	}
}

func (s *scene) selected(state workload.State) {
	s.without(finding.NoEndpoints)
	s.pod.State, s.evidence.Selected = state, []*workload.Pod{s.pod}
}

func (s *scene) toCase() cause.Case {
	seen := probe.Observations{server: s.seen}
	return cause.Case{
		Target: s.target, Seen: seen, Report: verify.Assess(s.target, seen, time.Now()), Evidence: map[target.Server]workload.Evidence{server: s.evidence},
		ColdStart: coldstart.Analyze([]*target.Target{&s.target.Target}, workload.Inventory{
			Workloads: []*workload.Workload{s.owner}, Services: map[types.NamespacedName]workload.Service{server.Service: {Key: server.Service, Selector: s.seen.Selector}},
		}),
		Others: s.others, Network: map[target.Server]cause.Network{server: s.network},
	}
}

// said returns every finding, each as its reason and its text.
func said(report cause.Report) string {
	findings := slices.Concat(report.Remarks, report.Bundles.Remarks)
	for _, r := range report.Results {
		findings = append(findings, r.Finding, r.Stale)
	}
	var all strings.Builder
	for _, f := range findings {
		if f != nil {
			fmt.Fprintf(&all, "%s: %v\n", f.Reason, f)
		}
	}
	return all.String()
}

// row changes the scene. want is a pattern for all that is then said.
type row struct {
	change func(*scene)
	want   string
}

func expectCauses(t *testing.T, rows map[string]row) {
	t.Helper()
	for name, c := range rows {
		s := newScene()
		c.change(s)
		if got := said(cause.Explain([]cause.Case{s.toCase()}, cause.RestartPolicy{}, time.Now())[0]); !regexp.MustCompile(c.want).MatchString(got) {
			t.Errorf("%s: got %s", name, got)
		}
	}
}

func TestCauses(t *testing.T) {
	const restart = "`kubectl rollout restart -n shop deployment/hook`"
	expectCauses(t, map[string]row{
		"all is well":       {func(*scene) {}, `^$`},
		"not loaded":        {func(s *scene) { s.present(old) }, `^ServerUntrusted: Pod shop/a at a:8443 has not loaded Secret shop/tls, .*` + restart},
		"by subPath":        {func(s *scene) { s.present(old); s.pod.Mounts[0].SubPath = true }, `subPath, which is never updated`},
		"under an operator": {func(s *scene) { s.present(old); s.owner.Operator = "OLM" }, `one at a time.* OLM would undo.*kubectl delete pod -n shop a.\.\n$`},
		"under OnDelete":    {func(s *scene) { s.present(old); s.owner.OnDelete = true }, `kubectl delete pod -n shop a`},
		"foretold":          {func(s *scene) { s.present(old); s.trust(oldCA, ca) }, `^ServerCertificateStale: .* has not loaded .*` + restart},
		"keeping a retired CA": {func(s *scene) {
			s.present(old)
			s.trust(oldCA, ca)
			s.target.Current, s.target.UntilUnused = set(ca), true
		}, `^RetiredCAInUse: .*` + restart},
		"a key not mounted": {func(s *scene) { s.present(old); s.pod.Mounts[0].Keys = []string{"ca.crt"} }, `^ServerUntrusted: Pod shop/a at a:8443 presents .*\]\.\n$`},
		"another's Secret":  {func(s *scene) { s.present(old); s.secret.Certificates["tls.crt"] = set(ca.Issue("private")) }, `^ServerUntrusted: Pod shop/a at a:8443 presents .*\]\.\n$`},
		"a right is missing": {func(s *scene) {
			s.present(old)
			clear(s.evidence.Pods)
			s.evidence.Unread = []string{"the right to get pods is missing"}
		}, `presents .* the right to get pods is missing`},
		"its own Secret": {func(s *scene) { s.target.Serving, s.target.Secret = set(ca.Issue(host)), "Secret shop/other" }, `^$`},

		"the bundle is wrong": {func(s *scene) { s.trust(oldCA); s.target.Managers.Writer = "argocd-controller" },
			`^ServerUntrusted: .* the bundle is wrong.* "argocd-controller" wrote the bundle .* each render.*No restart.*allow-direct-injection=true.*inject-ca-from-secret=shop/tls`},
		"with a Certificate": {func(s *scene) {
			s.trust(oldCA)
			s.secret.IssuedFor, s.target.Annotations = "serving", map[string]string{sources.SecretAnnotation: "a/b"}
		}, `--overwrite cert-manager.io/inject-ca-from-secret- cert-manager.io/inject-ca-from=shop/serving`},
		"a missing intermediate is not the bundle's fault": {func(s *scene) {
			leaf := ca.IssueWith("middle", pki.AsCA).Issue(host)
			s.present(leaf)
			s.secret.Certificates["tls.crt"] = set(leaf)
		}, `^ServerUntrusted: Pod shop/a at a:8443 presents`},
		"not loaded from the source": {func(s *scene) {
			s.present(old)
			s.pod.Mounts, s.target.Serving, s.target.Secret = nil, set(good), "Secret shop/source"
		}, `^ServerUntrusted: Pod shop/a at a:8443 has not loaded Secret shop/source, which holds.*` + restart},
		"a write is due": {func(s *scene) {
			s.target.Planned = slices.Clone(s.target.Fields)
			s.trust(oldCA)
		}, `^ServerUntrusted: Pod shop/a at a:8443 presents .* will pass once the CA is injected`},
		"no selector": {func(s *scene) { s.without(finding.NoEndpoints); s.seen.Selector = nil }, `^NoEndpoints: The Service has no selector`},
		"another port": {func(s *scene) {
			s.seen.Endpoints[0].Chain, s.seen.Endpoints[0].Proxied.Outcome, s.pod.Ports = nil, probe.Refused, []string{"9443"}
		}, `^ServerNotListening: .* targetPort.* declare are: 9443`},
		"under Flux": {func(s *scene) {
			s.trust(oldCA)
			s.target.Deployer, s.secret.Deployer = deployer.Deployer{Tool: deployer.FluxKustomization, Name: "flux/apps"}, deployer.Deployer{Tool: deployer.Helm, Name: "shop/tls"}
		}, `kubectl annotate .*The Secret is managed by the Helm release shop/tls.*The target is managed by Flux's Kustomization flux/apps, which undoes .* In Git, annotate it with cert-manager`},
		"a sidecar that a port-forward goes round": {func(s *scene) {
			s.seen.Endpoints[0].Proxied, s.pod.Containers = probe.Reply{Outcome: probe.Answered, FromSidecar: true}, []string{"istio-proxy"}
		}, `^ServerIntercepted: .*excludeInboundPorts":"8443"`},
		"one that resets the API server's connection": {func(s *scene) {
			s.seen.Endpoints[0].Proxied.Outcome, s.pod.Containers = probe.Dropped, []string{"istio-proxy"}
		},
			`^ServerRejectsAPIServer: .* sidecar.*excludeInboundPorts`},
		"one that passes the connection on": {func(s *scene) {
			s.seen.Endpoints[0].Proxied.Outcome, s.pod.Containers = probe.Answered, []string{"istio-proxy"}
		}, `^$`},
		"a leaf, before": {func(s *scene) { s.trust(good) }, `^BundlePinsLeaf: .*next renewal.*inject-ca-from-secret=shop/tls`},
		"a leaf, after":  {func(s *scene) { s.trust(ca.Issue(host)) }, `^ServerUntrusted: .* the bundle is an earlier certificate.*inject-ca-from-secret`},

		"a CA for each": {func(s *scene) { s.pod.Mounts, s.addPod("b", old).Mounts = nil, nil }, `^ServerUntrusted: Pod shop/b at b:8443 makes its own CA`},
		"unless a Secret is unread": {func(s *scene) {
			s.pod.Mounts, s.addPod("b", old).Mounts, s.evidence.Unread = nil, nil, []string{"no right"}
		},
			`^ServerUntrusted: Pod shop/b at b:8443 presents`},
		"a selector too wide": {func(s *scene) {
			stranger := s.addPod("b", nil)
			stranger.Controller, stranger.Labels = "deployment/worker", labels.Set{"app": "shop"}
		}, `^ServerUnreachable: .* too wide: it also matches deployment/worker.*{"spec":{"selector":{"role":"hook"}}}`},
		"a replica that is down": {func(s *scene) { s.addPod("b", nil) }, `^ServerUnreachable: Pod shop/b at b:8443 does not answer`},
		"a mesh": {func(s *scene) { s.present(ca.IssueWith("", pki.AsSPIFFE)); s.pod.Containers = []string{"istio-proxy"} },
			`^ServerNameMismatch: .* a service mesh's sidecar.*excludeInboundPorts":"8443"`},
		"an old ReplicaSet": {func(s *scene) { s.present(old); s.pod.Outdated = true }, `of an old ReplicaSet.*kubectl rollout status -n shop deployment/hook`},

		"no Pod matches": {func(s *scene) { s.without(finding.NoEndpoints) }, `^NoEndpoints: No Pod matches the Service's selector app=shop`},
		"not listed":     {func(s *scene) { s.without(finding.NoEndpoints); s.evidence.Listed = false }, `^NoEndpoints: Service shop/hook has no ready`},
		"scaled to 0": {func(s *scene) {
			s.without(finding.NoEndpoints)
			s.owner.Replicas, s.evidence.Workloads = 0, []*workload.Workload{s.owner}
		},
			`scaled to 0.*kubectl scale -n shop deployment/hook`},
		"pending":  {func(s *scene) { s.selected(workload.Pending) }, `are pending`},
		"crashing": {func(s *scene) { s.selected(workload.Crashing) }, `are crashing.*kubectl logs`},
		"no Secret": {func(s *scene) {
			s.selected(workload.Pending)
			s.pod.Mounts[0] = workload.Mount{Name: "tls", Missing: true}
		}, `waiting for Secret shop/tls`},

		"a leftover": {func(s *scene) {
			s.without(finding.ServiceNotFound)
			s.target.Deployer, s.evidence.NamespaceGone = deployer.Deployer{Tool: deployer.Helm, Name: "apps/shop"}, true
		},
			`leftover of the Helm release apps/shop: its namespace shop is gone.*configmaps.*kubectl delete validatingwebhookconfiguration policy`},
		"one entry of two": {func(s *scene) {
			s.without(finding.ServiceNotFound)
			s.target.Fields = append(s.target.Fields, target.Field{Server: target.Server{URLHost: "other", Port: 443}, Empty: true})
		}, `kubectl patch .*"\$patch":"delete","name":"a.example.com"`},

		"its own Pods, with one ready": {func(s *scene) { s.webhook().Rules = rules("pods") }, `^BlocksOwnPods: .*its own Pods.*namespaceSelector.*NotIn`},
		"with none":                    {func(s *scene) { s.webhook().Rules = rules("pods"); s.without(finding.NoEndpoints) }, `^NoEndpoints: The webhook blocks its own Pods.*kubectl patch`},
		"before a restart":             {func(s *scene) { s.webhook().Rules = rules("pods"); s.present(old) }, `kubectl patch .*` + restart},
		"with matchConditions": {func(s *scene) {
			s.webhook().Rules, s.webhook().MatchConditions = rules("pods"), []admissionv1.MatchCondition{{Expression: "object.status.phase == 'a'"}}
		}, `^$`},
		"with a Namespace unread": {func(s *scene) {
			s.webhook().Rules, s.webhook().NamespaceSelector = rules("pods"), &metav1.LabelSelector{MatchLabels: labels.Set{"a": "b"}}
		}, `^$`},
	})
}

func TestSecretsAreReadOnlyWhereSomethingIsAmiss(t *testing.T) {
	for name, c := range map[string]struct {
		change func(*scene)
		want   bool
	}{
		"all is well":     {func(*scene) {}, false},
		"it fails":        {func(s *scene) { s.present(old) }, true},
		"it is overdue":   {func(s *scene) { s.present(ca.IssueWith(host, pki.Between(-9*time.Hour, time.Hour))) }, true},
		"on a retired CA": {func(s *scene) { s.present(old); s.trust(oldCA, ca); s.target.Current = set(ca) }, true},
	} {
		s := newScene()
		if c.change(s); s.toCase().Request(server, false).Owners != c.want {
			t.Errorf("%s: want %t", name, c.want)
		}
	}
}
