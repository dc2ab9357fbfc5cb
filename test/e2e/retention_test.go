package e2e

import (
	"encoding/json"
	"fmt"
	"testing"
	"time"

	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/cainjector/cainjector/test/internal/cluster"
	"github.com/cainjector/cainjector/test/internal/fixture"
	"github.com/cainjector/cainjector/test/internal/proxy"
	"github.com/cainjector/cainjector/test/pki"
)

// retiredAt reads a certificate's time from the stored annotation.
func (s *suite) retiredAt(target client.Object, ca *pki.Pair) time.Time {
	s.Helper()
	var times map[string]time.Time
	s.must(json.Unmarshal([]byte(target.GetAnnotations()[fixture.Retired]), &times))
	s.must(unless(!times[ca.Fingerprint()].IsZero(), "%v lacks the fingerprint %s", times, ca.Fingerprint()))
	return times[ca.Fingerprint()]
}

func (s *suite) expectNoClock(target client.Object) {
	s.Helper()
	s.eventually(func() error {
		err := s.refresh(target)
		value, set := target.GetAnnotations()[fixture.Retired]
		return unless(err == nil && !set, "%s is %q (%v)", fixture.Retired, value, err)
	})
}

func TestRetention(t *testing.T) {
	s := newSuite(t, nil)
	d := s.start()

	s.parallel("one annotation on the Secret withdraws a CA from every kind", func(s *suite) {
		first, secret, from := s.newSource()
		from[fixture.Retain] = "until-expiry"
		targets := fixture.EachKind(s.name, from)
		s.create(targets...)
		for _, target := range targets {
			s.expectBundle(target, first)
		}
		second := s.rotate(secret)
		for _, target := range targets {
			s.expectBundle(target, first, second)
			s.expectNoClock(target)
		}
		s.run("kubectl", "annotate", "secret", "-n", s.name, secret.Name, fixture.Retain+"=0s")
		for _, target := range targets {
			s.expectBundle(target, second)
			s.expectEvent(target, "CAInjected", "dropped CN=first")
		}
	})

	s.parallel("the clock is written with the bundle, and only while it is needed", func(s *suite) {
		first, secret, target := s.injected()
		s.annotate(target, fixture.Retain, "1h")
		second := s.rotate(secret)
		s.expectBundle(target, first, second)
		s.retiredAt(target, first)

		s.annotate(target, fixture.Retain, "")
		s.expectNoClock(target)
		s.must(s.holds(target, first, second))
	})

	s.parallel("a retired certificate leaves unprompted, and not early", func(s *suite) {
		_, secret, target := s.injected()
		s.annotate(secret, fixture.Retain, "3s")
		rotated := time.Now()
		s.expectBundle(target, s.rotate(secret))
		s.must(unless(time.Since(rotated) >= 3*time.Second, "it left early"))
		s.expectNoClock(target)
	})

	s.parallel("an expired certificate leaves unprompted, unless it is the last", func(s *suite) {
		brief, lasting := pki.NewCABetween("brief", time.Now().Add(-time.Hour), time.Now().Add(10*time.Second)), pki.NewCA("lasting")
		both := fixture.Holding(fixture.Validating(s.name, fixture.Annotations{fixture.FromSecret: s.name + "/both"}), pki.Bundle(brief, lasting))
		alone := fixture.Holding(fixture.Mutating(s.name, fixture.Annotations{fixture.FromSecret: s.name + "/alone"}), brief.PEM())
		s.create(fixture.Secret(s.name, "both", pki.Bundle(brief, lasting)), fixture.Secret(s.name, "alone", brief.PEM()), both, alone)
		s.expectBundle(both, lasting)
		s.expectEvent(alone, "CAExpired")
		s.expectUntouched(alone)
	})

	s.parallel("a value that does not parse shortens nothing", func(s *suite) {
		first, secret, target := s.injected()
		s.annotate(secret, fixture.Retain, "-1 days")
		s.expectEvent(target, "InvalidRetention", `"-1 days"`)
		s.expectBundle(target, first, s.rotate(secret))
	})

	s.parallel("nothing leaves while the source is refused", func(s *suite) {
		first, secret, target := s.injected()
		second := s.rotate(secret)
		s.expectBundle(target, first, second)
		s.annotate(secret, fixture.Consent, "")
		s.expectEvent(target, "ConsentMissing")
		s.annotate(target, fixture.Retain, "0s")
		s.settle(target)
		s.expectUntouched(target)
	})

	s.parallel("the oldest of more than 32 retired certificates leave", func(s *suite) {
		first, secret, target := s.injected()
		all := []*pki.Pair{first}
		for range 35 {
			all = append(all, s.rotate(secret))
			s.expectBundle(target, all[max(0, len(all)-33):]...)
		}
		s.expectNoSeries(d, "cainjector_target_warning", `target="`+target.GetName()+`"`)
	})
}

func TestRetentionUnderFaults(t *testing.T) {
	inBothModes(t, testRetentionUnderFaults)
}

func testRetentionUnderFaults(s *suite) {
	s.parallel("the clock survives a restart, and a stored one is honoured", func(s *suite) {
		d := s.ready(s.confined(s.user(cluster.Almighty), "--retain=1h"))
		first, secret, target := s.injected()
		second := s.rotate(secret)
		s.expectBundle(target, first, second)
		retired := s.retiredAt(target, first)
		s.must(d.Stop())

		overdue := fixture.Holding(fixture.Mutating(s.name, fixture.From(fixture.FromSecret, secret)), pki.Bundle(first, second))
		overdue.Annotations[fixture.Retired] = fmt.Sprintf(`{%q:"2020-01-02T03:04:05.678Z"}`, first.Fingerprint())
		s.create(overdue)
		s.ready(s.confined(s.user(cluster.Almighty), "--retain=1h"))
		s.must(s.holds(overdue, second))
		s.expectUntouched(target)
		s.must(unless(s.retiredAt(target, first).Equal(retired), "the clock moved"))
	})

	s.parallel("a stale watch withdraws nothing", func(s *suite) {
		user, p := s.proxied()
		s.ready(s.confined(user, "--retain=0s"))
		_, secret, target := s.injected()
		p.Starve("secrets")
		second := s.rotate(secret)

		// The watch still has the first CA, by which the second is retired and must go.
		s.update(target, func() { fixture.Holding(target, second.PEM()) })
		s.eventually(func() error {
			reads := s.requests(user, func(r cluster.Request) bool { return r.Verb == "get" && r.Object.Name == secret.Name })
			return unless(len(reads) > 1, "the source has not been confirmed twice")
		})
		s.expectUntouched(target)
	})

	s.parallel("if the source cannot be confirmed, the new CA is added and the old one stays", func(s *suite) {
		user, p := s.proxied()
		s.ready(s.confined(user, "--retain=0s"))
		first, secret, target := s.injected()
		p.Inject(proxy.When(proxy.Names("/secrets/"+secret.Name), proxy.Answer(500)))
		second := s.rotate(secret)
		s.expectBundle(target, first, second)
		p.Heal()
		s.expectBundle(target, second)
	})
}
