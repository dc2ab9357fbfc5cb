package plan_test

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/cainjector/cainjector/internal/finding"
	"github.com/cainjector/cainjector/internal/inject/plan"
	"github.com/cainjector/cainjector/internal/target"
	"github.com/cainjector/cainjector/pkg/bundle"
	"github.com/cainjector/cainjector/pkg/sources"
)

var now = time.Date(2030, 1, 1, 0, 0, 0, 0, time.UTC)

// set makes certificates from their names. The certificate "expired" has expired, and the others last a year.
func set(names string) bundle.Set {
	var certificates bundle.Set
	for name := range strings.FieldsSeq(names) {
		c := bundle.Certificate{Fingerprint: bundle.Fingerprint(name), Subject: name, DER: []byte(name), NotAfter: now.AddDate(1, 0, 0)}
		if name == "expired" {
			c.NotAfter = now
		}
		certificates = append(certificates, c)
	}
	return certificates
}

func names(certificates bundle.Set) string {
	var all []string
	for _, c := range certificates {
		all = append(all, c.Subject)
	}
	return strings.Join(all, " ")
}

// webhooks returns a configuration whose fields are separated by "|".
func webhooks(fields string) *target.Target {
	t := &target.Target{Kind: target.BuiltinKinds()[0], ResourceVersion: "7", Annotations: map[string]string{}}
	for i, field := range strings.Split(fields, "|") {
		t.Fields = append(t.Fields, target.Field{Pointer: fmt.Sprintf("/webhooks/%d/clientConfig/caBundle", i), Certificates: set(field), Clean: true})
	}
	return t
}

func source(certificates string) plan.Source {
	return plan.Source{CA: sources.CA{Contents: bundle.Contents{Certificates: set(certificates)}, Origin: "the source"}}
}

func broken(certificates string) plan.Source {
	s := source(certificates)
	s.CA.Broken = 1
	return s
}

// retiredAgo records that the certificate "a" was retired.
func retiredAgo(t *target.Target, age time.Duration) *target.Target {
	t.Annotations[plan.RetiredAnnotation] = fmt.Sprintf(`{"a":%q}`, now.Add(-age).Format(time.RFC3339))
	return t
}

// summarize gives the state, the problem, the fields after the edits, and the annotations that change.
func summarize(p plan.Plan) string {
	parts := []string{string(p.State)}
	if p.Finding != nil {
		parts = append(parts, string(p.Finding.Reason))
	}
	if len(p.Edits) > 0 {
		var fields []string
		for _, f := range p.Result.Fields {
			fields = append(fields, names(f.Certificates))
		}
		parts = append(parts, fmt.Sprintf("%d:[%s]", len(p.Edits), strings.Join(fields, "|")))
	}
	if value, changes := p.Annotations[plan.RetiredAnnotation]; changes {
		parts = append(parts, "retired="+value)
	}
	return strings.Join(parts, " ")
}

type planCase struct {
	target *target.Target
	source plan.Source
	policy plan.Policy
	want   string
}

func runPlans(t *testing.T, cases map[string]planCase) {
	t.Helper()
	for name, c := range cases {
		t.Run(name, func(t *testing.T) {
			before := fmt.Sprint(*c.target)
			if got := summarize(plan.New(c.target, c.source, c.policy, now)); got != c.want {
				t.Errorf("got  %s\nwant %s", got, c.want)
			}
			if fmt.Sprint(*c.target) != before {
				t.Error("planning changed the target")
			}
		})
	}
}

var (
	atOnce  = plan.Policy{Retention: bundle.RetainFor(0)}
	oneHour = plan.Policy{Retention: bundle.RetainFor(time.Hour)}
)

func TestNew(t *testing.T) {
	withKey, unsuitable := webhooks("a"), webhooks("")
	withKey.Fields[0].Clean = false
	unsuitable.Finding = finding.New(finding.TargetUnsuitable, "no")
	missing := plan.Source{Finding: finding.New(finding.SourceNotFound, "gone")}

	runPlans(t, map[string]planCase{
		"empty fields are filled":             {target: webhooks("|"), source: source("a"), want: "OutOfDate 2:[a|a]"},
		"only a field that differs is edited": {target: webhooks("a|"), source: source("a"), want: "OutOfDate 1:[a|a]"},
		"order alone is no reason to write":   {target: webhooks("b a"), source: source("a b"), want: "Injected"},
		"a rotation overlaps":                 {target: webhooks("a"), source: source("b"), want: "OutOfDate 1:[a b]"},
		"each field keeps its own old CA":     {target: webhooks("x|y"), source: source("a"), want: "OutOfDate 2:[x a|y a]"},
		"an expired CA leaves":                {target: webhooks("expired a"), source: source("a"), want: "OutOfDate 1:[a]"},
		"other PEM leaves":                    {target: withKey, source: source("a"), want: "OutOfDate 1:[a]"},
		"0s replaces":                         {webhooks("a"), source("b"), atOnce, "OutOfDate 1:[b]"},
		"a broken block removes nothing":      {webhooks("a"), broken("b"), atOnce, "OutOfDate WithdrawalBlocked 1:[a b]"},
		"and so is not Injected":              {webhooks("a b"), broken("b"), atOnce, "OutOfDate WithdrawalBlocked"},
		"unless nothing is due":               {retiredAgo(webhooks("expired a b"), time.Minute), broken("b"), oneHour, "Injected"},
		"nor does an unconfirmed source":      {webhooks("a"), source("b"), plan.Policy{Retention: atOnce.Retention, AddOnly: true}, "OutOfDate 1:[a b]"},
		"a retirement time is recorded":       {webhooks("a b"), source("b"), oneHour, `Injected retired={"a":"2030-01-01T00:00:00Z"}`},
		"it is kept while it is needed":       {retiredAgo(webhooks("a b"), time.Minute), source("b"), oneHour, "Injected"},
		"it goes with its certificate":        {retiredAgo(webhooks("a b"), time.Hour), source("b"), oneHour, "OutOfDate 1:[b] retired="},
		"a refused source changes nothing":    {webhooks("expired a"), missing, atOnce, "Refused SourceNotFound"},
		"an unsuitable target is refused":     {target: unsuitable, source: source("a"), want: "Refused TargetUnsuitable"},
		"no field needs no source":            {target: &target.Target{}, source: missing, want: "NothingToInject"},
	})
}

func TestUntilIsTheEndOfTheRetention(t *testing.T) {
	p := plan.New(retiredAgo(webhooks("a b"), time.Minute), source("b"), oneHour, now)
	if want := now.Add(59 * time.Minute); !p.Until.Equal(want) {
		t.Errorf("got %s, want %s", p.Until, want)
	}
}

func TestAResetFieldGetsTheRetiredCAsBack(t *testing.T) {
	overlap := plan.Trust{Current: set("b"), Retired: set("a")}
	remembering := plan.Policy{Previous: overlap}
	timed := func(age time.Duration) plan.Policy {
		overlap.Retirements = bundle.Retirements{"a": now.Add(-age)}
		return plan.Policy{Retention: oneHour.Retention, Previous: overlap}
	}
	runPlans(t, map[string]planCase{
		"when it is wiped":               {webhooks(""), source("b"), remembering, "OutOfDate 1:[a b]"},
		"when it holds something else":   {webhooks("x"), source("b"), remembering, "OutOfDate 1:[x a b]"},
		"when the source moves on too":   {webhooks(""), source("c"), remembering, "OutOfDate 1:[a b c]"},
		"when it is new beside another":  {target: webhooks("a b|"), source: source("b"), want: "OutOfDate 1:[a b|a b]"},
		"with their clocks":              {webhooks(""), source("b"), timed(time.Minute), `OutOfDate 1:[a b] retired={"a":"2029-12-31T23:59:00Z"}`},
		"but not after their time":       {webhooks(""), source("b"), timed(time.Hour), "OutOfDate 1:[b]"},
		"nor under 0s":                   {webhooks(""), source("b"), plan.Policy{Retention: atOnce.Retention, Previous: overlap}, "OutOfDate 1:[b]"},
		"nor if one was removed by hand": {webhooks("b"), source("b"), remembering, "Injected"},
		"not even at the next rotation":  {webhooks("a b|b"), source("c"), remembering, "OutOfDate 2:[a b c|b c]"},
	})
}

func TestOwnershipIsReleasedOnlyToAnApplierThatWouldConflict(t *testing.T) {
	for _, c := range []struct {
		managers target.Managers
		holds    string
		want     bool
	}{
		{target.Managers{ApplierConflicts: true}, "", true},
		{target.Managers{ApplierConflicts: true}, "a", false},
		{target.Managers{ApplierConflicts: true, ArgoCD: true}, "", false},
		{target.Managers{}, "", false},
	} {
		object := webhooks(c.holds)
		object.Managers = c.managers
		if got := plan.New(object, source("a"), plan.Policy{YieldToAppliers: true}, now).Annotations[plan.ReleaseAnnotation] == "true"; got != c.want {
			t.Errorf("%+v holding %q: got %t", c.managers, c.holds, got)
		}
	}
}

func TestDistrust(t *testing.T) {
	policy := plan.Policy{Distrust: plan.Distrust{"x"}}
	remembering, unconfirmed := policy, policy
	remembering.Previous, unconfirmed.AddOnly = plan.Trust{Current: set("b"), Retired: set("x a")}, true
	missing := plan.Source{Finding: finding.New(finding.SourceNotFound, "gone")}
	runPlans(t, map[string]planCase{
		"it overrides the retention":       {webhooks("x a|x"), source("a"), policy, "OutOfDate 2:[a|a]"},
		"and the source":                   {webhooks("x"), source("x a"), policy, "OutOfDate 1:[a]"},
		"and a broken block":               {webhooks("x a"), broken("a"), policy, "OutOfDate 1:[a]"},
		"and an unconfirmed source":        {webhooks("x a"), source("a"), unconfirmed, "OutOfDate 1:[a]"},
		"and a repair":                     {webhooks(""), source("b"), remembering, "OutOfDate 1:[a b]"},
		"and a refusal":                    {webhooks("x a"), missing, policy, "Refused SourceNotFound 1:[a]"},
		"a field is never emptied":         {webhooks("x|x a"), missing, policy, "Refused CADistrusted 1:[x|a]"},
		"it is never written":              {webhooks(""), source("x"), policy, "Refused CADistrusted"},
		"the other CAs then stay":          {webhooks("a x"), source("expired x"), policy, "Refused CADistrusted 1:[a]"},
		"it does no harm to a rotation":    {webhooks("a"), source("b"), policy, "OutOfDate 1:[a b]"},
		"a source that has it is injected": {webhooks("a"), source("x a"), policy, "Injected"},
	})
}
