package e2e

import (
	"encoding/pem"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	admissionv1 "k8s.io/api/admissionregistration/v1"
	coordinationv1 "k8s.io/api/coordination/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/cainjector/cainjector/test/internal/fixture"
	"github.com/cainjector/cainjector/test/internal/webhook"
	"github.com/cainjector/cainjector/test/pki"
)

// lease creates a Lease on which an injector has announced the given settings. The Lease is held only if renewed is recent.
func (s *suite) lease(renewed time.Time, settings string) {
	s.Helper()
	s.create(&coordinationv1.Lease{
		ObjectMeta: metav1.ObjectMeta{
			Namespace: s.name, Name: uniqueName(), Labels: map[string]string{"cainjector.dev/injector": "true"},
			Annotations: fixture.Annotations{"cainjector.dev/leader": `{"holder":"a_1","version":"v9","settings":{"retain":"until-expiry","verifyInterval":"0s",` + settings + `}}`},
		},
		Spec: coordinationv1.LeaseSpec{HolderIdentity: new("a_1"), RenewTime: &metav1.MicroTime{Time: renewed}, LeaseDurationSeconds: new(int32(1800))},
	})
}

const declaredConfigMaps = `"sources":["secret"],"controllers":["configmaps"],"extraKinds":[{"resource":"configmaps","fields":["data[\"%s\"]"],"encoding":"pem"}]`

// TestTheProofNeverPassesWrongly has a step for each way in which a CA can be trusted out of sight.
func TestTheProofNeverPassesWrongly(t *testing.T) {
	s := newSlowSuite(t)
	holding := func(s *suite, name string, cas ...*pki.Pair) *admissionv1.ValidatingWebhookConfiguration {
		target := fixture.Holding(fixture.Validating(name, nil), pki.Bundle(cas...))
		s.create(target)
		return target
	}

	s.step("a leaked intermediate or leaf is trusted through its root", func(s *suite) {
		root := pki.NewCA("root")
		middle := root.IssueWith("middle", pki.AsCA)
		holding(s, "root", root)
		holding(s, "namesake", pki.NewCA("root"))
		for _, leaked := range []string{middle.PEM(), root.Issue("leaf").PEM()} {
			table := s.status(1, "--trusting", s.file("leaked.crt", leaked)).stdout
			s.expectAll("the proof", table, "through that root", "Only replacing the root helps")
			s.expectNone("the proof", table, "namesake")
		}
		deep := s.file("deep.crt", middle.Issue("leaf").PEM())
		s.expectAll("the proof", s.status(2, "--trusting", deep).stderr, "CN=middle was seen nowhere", "the whole chain")
		holding(s, "middle", middle)
		s.must(unless(len(s.statuses(1, "--trusting", deep)) == 2, "the root above the intermediate is not listed"))
	})

	s.step("a fingerprint finds renewals once its certificate is seen", func(s *suite) {
		leaked := pki.NewCA("leaked")
		holding(s, "renewed", leaked.Renewed())
		s.expectAll("the proof", s.status(0, "--trusting", leaked.Fingerprint()).stdout, "Give the certificate as a file")
		holding(s, "original", leaked)
		s.must(unless(len(s.statuses(1, "--trusting", "sha256 Fingerprint="+strings.ToUpper(leaked.Fingerprint()))) == 2, "the renewal is not listed"))
	})

	s.step("the kinds of every lease are searched, as leniently as OpenSSL reads", func(s *suite) {
		leaked := pki.NewCA("leaked")
		s.lease(time.Now().Add(-time.Hour), fmt.Sprintf(declaredConfigMaps, "ca.crt"))
		s.lease(time.Now().Add(-time.Hour), fmt.Sprintf(declaredConfigMaps, "other.crt"))
		trusted := pem.EncodeToMemory(&pem.Block{Type: "TRUSTED CERTIFICATE", Bytes: append(slices.Clone(leaked.Raw), 0x30, 0)})
		other := fixture.ConfigMap(s.name, "other", "")
		other.Data = map[string]string{"other.crt": leaked.PEM()}
		s.create(fixture.ConfigMap(s.name, "marked", "\ufeff"+leaked.PEM()), fixture.ConfigMap(s.name, "trusted", string(trusted)), other)
		s.expectAll("the proof", s.status(1, "--trusting", leaked.Fingerprint(), "-o", "name").stdout, "/marked", "/trusted", "/other")

		user := s.user()
		s.grant(user, rule("list", validating), rule("list", mutating), rule("list", apiServices), rule("list", crds))
		args := []string{"--trusting", leaked.Fingerprint(), "--kubeconfig", user.Kubeconfig}
		s.expectAll("the proof", s.status(2, args...).stderr, "declared kinds are unknown")
		s.expectAll("the JSON", s.injection(0, append(args, "--extra-kinds=", "-o", "json")...).stdout, `"declaredKindsUnknown": true`)
	})

	s.step("the JSON records each filter", func(s *suite) {
		proof := s.status(0, "vwc", "--trusting", pki.NewCA("a").Fingerprint(), "-l", "a=b", "-n", "shop", "--source=a/b", "-o", "json").stdout
		s.expectAll("the JSON", proof, `"selector": "a=b"`, `"namespace": "shop"`, `"source": "a/b"`, `"vwc"`)
	})

	s.step("the command keeps what is distrusted already, and has the key", func(s *suite) {
		earlier, leaked := pki.NewCA("earlier"), pki.NewCA("leaked")
		s.lease(time.Now(), `"sources":["secret"],"controllers":["validatingwebhookconfiguration"],"distrust":["`+earlier.Fingerprint()+`"]`)
		holding(s, s.name, leaked)
		command := regexp.MustCompile(`helm upgrade .*`).FindString(s.status(1, "--trusting", s.file("leaked.crt", leaked.PEM())).stdout)
		s.expectAll("the command", command, earlier.Fingerprint(), leaked.KeyFingerprint())
	})

	s.step("--verify names the servers that depend on it", func(s *suite) {
		leaked, next := pki.NewCA("leaked"), pki.NewCA("next")
		server := webhook.Start(leaked.Issue("127.0.0.1"))
		s.Cleanup(server.Close)
		s.create(fixture.Holding(fixture.Guard(s.name, server.URL+"/admit", nil), pki.Bundle(leaked, next)))
		args := []string{"--trusting", leaked.Fingerprint()}
		step := func(status int, want string, more ...string) (text string) {
			s.expectAll("the JSON", s.status(status, slices.Concat(args, more, []string{"-o", "json"})...).stdout, `"nextStep": "`+want+`"`)
			text = s.status(status, append(args, more...)...).stdout
			s.must(unless(strings.Contains(text, "helm upgrade") == (want == "distrust"), "at the step %s it prints:\n%s", want, text))
			return text
		}
		step(1, "check-servers", "--verify=false")
		s.expectAll("the proof", step(1, "reissue"), "(RevokedCAInUse): The server at "+server.Listener.Addr().String(), "do not distrust it yet")
		server.Present(next.Issue("127.0.0.1"))
		s.expectAll("the proof", step(1, "distrust"), "No server depends on the CA")
		s.expectAll("the proof", step(0, "done", "mwc"), "No bundle of these kinds trusts the CA", "ConfigMap")
	})

	for name, verbs := range map[string]string{"with a watch": "list watch", "without one": "list"} {
		s.step("--wait is not fooled by a clean instant, "+name, func(s *suite) {
			leaked, next := pki.NewCA("leaked"), pki.NewCA("next")
			target, user := holding(s, s.name, next), s.user()
			s.grant(user, rule(verbs, validating))
			proof := s.background(user, "vwc", "--trusting", leaked.Fingerprint(), "--wait", "--extra-kinds=")
			// Each tick puts the CA in and takes it out again at once, for longer than the proof has to last.
			ticks := time.NewTicker(time.Second)
			defer ticks.Stop()
			for range 14 {
				s.update(target, func() { fixture.Holding(target, pki.Bundle(leaked, next)) })
				s.update(target, func() { fixture.Holding(target, next.PEM()) })
				<-ticks.C
				s.must(unless(!proof.Exited(), "the proof ended while the CA kept coming back:\n%s", proof.Log()))
			}
			s.eventually(func() error { return unless(proof.Exited(), "the proof has not ended") })
			s.must(proof.Stop())
		})
	}
}
