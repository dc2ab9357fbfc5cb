package bundle_test

import (
	"fmt"
	"maps"
	"math/rand/v2"
	"strings"
	"testing"
	"time"

	"github.com/cainjector/cainjector/pkg/bundle"
	"github.com/cainjector/cainjector/test/pki"
)

var epoch = time.Date(2030, 1, 1, 0, 0, 0, 0, time.UTC)

func hour(n int) time.Time {
	return epoch.Add(time.Duration(n) * time.Hour)
}

// set makes certificates from their names. "x" has expired, "soon" expires at hour 5, and the rest at hour 100.
func set(names string) bundle.Set {
	var certificates bundle.Set
	for name := range strings.FieldsSeq(names) {
		expiry, special := map[string]int{"x": 0, "soon": 5}[name]
		if !special {
			expiry = 100
		}
		certificates = append(certificates, bundle.Certificate{Fingerprint: bundle.Fingerprint(name), NotAfter: hour(expiry)})
	}
	return certificates
}

func names(certificates bundle.Set) string {
	var all []string
	for _, c := range certificates {
		all = append(all, string(c.Fingerprint))
	}
	return strings.Join(all, " ")
}

func TestMerge(t *testing.T) {
	type times = bundle.Retirements
	twoHours := bundle.RetainFor(2 * time.Hour)
	for name, c := range map[string]struct {
		field, source string
		policy        bundle.Policy
		want          string
		retirements   times
		until         int
	}{
		"a rotation overlaps":           {field: "a", source: "b", want: "a b", until: 100},
		"expired ones leave":            {field: "x soon", source: "x b", want: "soon b", until: 5},
		"0s replaces":                   {field: "a", source: "b", policy: bundle.Policy{Retention: bundle.RetainFor(0)}, want: "b", until: 100},
		"a clock starts":                {field: "a", source: "b", policy: bundle.Policy{Retention: twoHours}, want: "a b", retirements: times{"a": epoch}, until: 2},
		"a clock runs on":               {field: "a b", source: "b", policy: bundle.Policy{Retention: twoHours, Retirements: times{"a": hour(-1)}}, want: "a b", retirements: times{"a": hour(-1)}, until: 1},
		"a clock runs out":              {field: "a b", source: "b", policy: bundle.Policy{Retention: twoHours, Retirements: times{"a": hour(-2)}}, want: "b", until: 100},
		"a future clock starts now":     {field: "a", source: "b", policy: bundle.Policy{Retention: twoHours, Retirements: times{"a": hour(50)}}, want: "a b", retirements: times{"a": epoch}, until: 2},
		"a CA that returns has none":    {field: "a", source: "a", policy: bundle.Policy{Retention: twoHours, Retirements: times{"a": hour(-9)}}, want: "a", until: 100},
		"until-expiry needs none":       {field: "a b", source: "b", policy: bundle.Policy{Retirements: times{"a": hour(-9)}}, want: "a b", until: 100},
		"an unused CA leaves":           {field: "a c b", source: "b", policy: bundle.Policy{Retention: bundle.RetainUntilUnused(), Unused: set("a b")}, want: "c b", until: 100},
		"but only if that is asked for": {field: "a b", source: "b", policy: bundle.Policy{Unused: set("a")}, want: "a b", until: 100},
		"a hold only adds":              {field: "x a c", source: "b", policy: bundle.Policy{Retention: twoHours, Retirements: times{"a": hour(-9)}, Hold: true}, want: "x a c b", retirements: times{"a": hour(-9)}, until: 100},
		"an expired source takes none":  {field: "x a", source: "x", policy: bundle.Policy{Retention: bundle.RetainFor(0)}, want: "x a", until: 100},
	} {
		t.Run(name, func(t *testing.T) {
			got := bundle.Merge(set(c.field), set(c.source), c.policy, epoch)
			if names(got.Certificates) != c.want || !maps.Equal(got.Retirements, c.retirements) || !got.Until.Equal(hour(c.until)) {
				t.Errorf("got %q, %v, until %s", names(got.Certificates), got.Retirements, got.Until)
			}
		})
	}
}

func TestMergeKeepsTheCAThatWasInUse(t *testing.T) {
	var field bundle.Set
	for i := range bundle.MaxRetired {
		field = append(field, bundle.Certificate{Fingerprint: bundle.Fingerprint(fmt.Sprint(i)), NotBefore: hour(i - 50), NotAfter: hour(100)})
	}
	field = append(field, bundle.Certificate{Fingerprint: "ancient", NotBefore: hour(-1000), NotAfter: hour(100)})
	want := names(field[1:]) + " new"
	if got := names(bundle.Merge(field, set("new"), bundle.Policy{}, epoch).Certificates); got != want {
		t.Errorf("got %s, want %s", got, want)
	}
}

// TestMergeProperties follows seeded histories of sources, policies and time.
func TestMergeProperties(t *testing.T) {
	var pool bundle.Set
	for i := range 80 {
		ca := pki.NewCABetween(fmt.Sprint(i), hour(-1-i%7), hour(i*3))
		pool = append(pool, bundle.Parse([]byte(ca.PEM()+ca.KeyPEM())).Certificates...)
	}
	retentions := []bundle.Retention{{}, bundle.RetainFor(0), bundle.RetainFor(3 * time.Hour), bundle.RetainFor(100 * time.Hour)}

	for seed := range uint64(100) {
		random := rand.New(rand.NewPCG(seed, 0))
		var last bundle.Merged
		now, retention := epoch, retentions[seed%4]
		for step := range 40 {
			var source bundle.Set
			for _, i := range random.Perm(len(pool))[:random.IntN(6)] {
				source = append(source, pool[i])
			}
			if random.IntN(20) == 0 {
				retention = retentions[random.IntN(len(retentions))]
			}
			now = now.Add(time.Duration(random.IntN(200)) * time.Minute)
			policy := bundle.Policy{Retention: retention, Retirements: last.Retirements, Hold: random.IntN(8) == 0}
			merged := bundle.Merge(last.Certificates, source, policy, now)
			for promise, kept := range promises(last.Certificates, source, policy, merged, now) {
				if !kept {
					t.Fatalf("seed %d, step %d: broken promise: %s", seed, step, promise)
				}
			}
			last = merged
		}
	}
}

func promises(field, source bundle.Set, policy bundle.Policy, merged bundle.Merged, now time.Time) map[string]bool {
	result, current := merged.Certificates, source.Unexpired(now)
	held := policy.Hold || len(current) == 0
	policy.Retirements = merged.Retirements
	stableAt := func(at time.Time) bool {
		again := bundle.Merge(result, source, policy, at)
		return len(again.Certificates) == len(result) && len(again.Certificates.Without(result)) == 0 && maps.Equal(again.Retirements, merged.Retirements)
	}
	read, clean := bundle.ParseField(result.PEM())
	return map[string]bool{
		"idempotent":                          stableAt(now),
		"nothing changes before Until":        merged.Until.IsZero() || merged.Until.After(now) && stableAt(merged.Until.Add(-time.Nanosecond)),
		"never emptied":                       len(result) > 0 || len(field) == 0,
		"only certificates, each once":        clean && len(read) == len(result),
		"none is invented":                    len(result.Without(field).Without(current)) == 0,
		"the source's unexpired are included": len(current.Without(result)) == 0,
		"a hold removes only to make room":    !held || len(field.Without(result)) == 0 || len(result.Without(current)) == bundle.MaxRetired,
		"each eviction is named":              policy.Retention != (bundle.Retention{}) || len(field.Unexpired(now).Without(result)) == len(merged.Evicted),
		"no expired one stays":                held || len(result.Unexpired(now)) == len(result),
		"at most MaxRetired are retired":      len(current) == 0 || len(result.Without(current)) <= bundle.MaxRetired,
		"0s leaves only the source":           held || policy.Retention != bundle.RetainFor(0) || len(result) == len(current),
	}
}

func TestParseRetention(t *testing.T) {
	for text, want := range map[string]string{
		"until-expiry": "until-expiry", "  Until-Expiry\n": "until-expiry", "until-unused": "until-unused", "0s": "0s", "0": "0s", "90m": "1h30m0s",
		"": "error", "-1s": "error", "7d": "error", "60": "error",
	} {
		got := "error"
		if retention, err := bundle.ParseRetention(text); err == nil {
			got = retention.String()
		}
		if got != want {
			t.Errorf("ParseRetention(%q) = %s, want %s", text, got, want)
		}
	}
}
