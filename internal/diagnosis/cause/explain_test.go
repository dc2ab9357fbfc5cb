package cause_test

import (
	"cmp"
	"fmt"
	"strings"
	"testing"
	"time"

	admissionv1 "k8s.io/api/admissionregistration/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/types"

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
		target:   verify.Target{Target: target.Target{Kind: target.BuiltinKinds()[1], Key: types.NamespacedName{Name: "policy"}, Content: target.Content{Fields: []target.Field{{Server: server, Certificates: set(ca), Webhook: webhook}}}}},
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

// addPod adds a Pod to the scene. If serving is nil, the Pod does not answer.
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
	s.seen.Endpoints = nil
	if why == finding.ServiceNotFound {
		s.seen.Lookup, s.others, s.evidence.Services = probe.NoService, []*target.Target{}, []workload.Service{}
	}
}

func (s *scene) toCase() cause.Case {
	seen := probe.Observations{server: s.seen}
	return cause.Case{
		Target: s.target, Seen: seen, Verdict: verify.Assess(s.target, seen, time.Now()), Evidence: map[target.Server]workload.Evidence{server: s.evidence},
		ColdStart: coldstart.Analyze([]*target.Target{&s.target.Target}, workload.Inventory{
			Workloads: []*workload.Workload{s.owner}, Services: map[types.NamespacedName]workload.Service{server.Service: {Key: server.Service, Selector: s.seen.Selector}},
		}, nil),
		Others: s.others, Network: map[target.Server]cause.Network{server: s.network},
	}
}

// row changes the scene. want is the cause of the first finding, and command is a part of its commands.
type row struct {
	change  func(*scene)
	want    finding.Cause
	command string
}

func expectCauses(t *testing.T, rows map[string]row) {
	t.Helper()
	for name, c := range rows {
		s := newScene()
		c.change(s)
		found := cause.Explain([]cause.Case{s.toCase()}, cause.RestartPolicy{}, time.Now())[0].Findings()
		first := cmp.Or(append(found, &finding.Finding{})...)
		commands := fmt.Sprint(first.Fix.Commands)
		if first.Cause != c.want || !strings.Contains(commands, c.command) {
			t.Errorf("%s: got %s with %s", name, first.Cause, commands)
		}
	}
}

// The cases in test/cases show each cause. These scenes resemble a cause, but lack some of its evidence.
func TestACauseNeedsItsEvidence(t *testing.T) {
	untrusted, none := finding.Cause(finding.ServerUntrusted), "[]"
	expectCauses(t, map[string]row{
		"all is well":       {func(*scene) {}, "", none},
		"not loaded":        {func(s *scene) { s.present(old) }, finding.MountNotLoaded, "rollout restart"},
		"under OnDelete":    {func(s *scene) { s.present(old); s.owner.OnDelete = true }, finding.MountNotLoaded, "delete pod"},
		"a key not mounted": {func(s *scene) { s.present(old); s.pod.Mounts[0].Keys = []string{"ca.crt"} }, untrusted, none},
		"another's Secret":  {func(s *scene) { s.present(old); s.secret.Certificates["tls.crt"] = set(ca.Issue("private")) }, untrusted, none},
		"the Pod is unread": {func(s *scene) { s.present(old); clear(s.evidence.Pods) }, untrusted, none},
		"its own Secret":    {func(s *scene) { s.target.Serving, s.target.Secret = set(ca.Issue(host)), "Secret shop/other" }, "", none},
		"a wrong bundle, with a Certificate": {func(s *scene) {
			s.trust(oldCA)
			s.secret.IssuedFor, s.target.Annotations = "serving", map[string]string{sources.SecretAnnotation: "a/b"}
		}, finding.WrongBundle, "--overwrite cert-manager.io/inject-ca-from-secret- cert-manager.io/inject-ca-from=shop/serving"},
		"a missing intermediate is not the bundle's fault": {func(s *scene) {
			leaf := ca.IssueWith("middle", pki.AsCA).Issue(host)
			s.present(leaf)
			s.secret.Certificates["tls.crt"] = set(leaf)
		}, untrusted, none},
		"a sidecar that passes the connection on": {func(s *scene) {
			s.seen.Endpoints[0].Proxied.Outcome, s.pod.Containers = probe.Answered, []workload.Container{{Name: "istio-proxy"}}
		}, "", none},
		"a CA for each, unless a Secret is unread": {func(s *scene) {
			s.pod.Mounts, s.addPod("b", old).Mounts, s.evidence.Gaps.Failed = nil, nil, []string{"secrets"}
		}, untrusted, none},
		"a replica that is down": {func(s *scene) { s.addPod("b", nil) }, finding.Cause(finding.ServerUnreachable), none},
		"Pods are not listed":    {func(s *scene) { s.without(finding.NoEndpoints); s.evidence.Listed = false }, finding.Cause(finding.NoEndpoints), ""},
		"one entry of two is a leftover": {func(s *scene) {
			s.without(finding.ServiceNotFound)
			s.target.Fields = append(s.target.Fields, target.Field{Server: target.Server{URLHost: "other", Port: 443}, Empty: true})
		}, finding.Leftover, `"$patch":"delete","name":"a.example.com"`},
		"a restart that it would block": {func(s *scene) { s.webhook().Rules = rules("pods"); s.present(old) }, finding.MountNotLoaded, "' kubectl rollout restart"},
		"its own Pods, with matchConditions": {func(s *scene) {
			s.webhook().Rules, s.webhook().MatchConditions = rules("pods"), []admissionv1.MatchCondition{{Expression: "object.status.phase == 'a'"}}
		}, "", none},
		"its own Pods, with a Namespace unread": {func(s *scene) {
			s.webhook().Rules, s.webhook().NamespaceSelector = rules("pods"), &metav1.LabelSelector{MatchLabels: labels.Set{"a": "b"}}
		}, "", none},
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
		c.change(s)
		if s.toCase().EvidenceRequest(server, false).Owners != c.want {
			t.Errorf("%s: want %t", name, c.want)
		}
	}
}
