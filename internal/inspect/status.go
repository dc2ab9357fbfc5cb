package inspect

import (
	"cmp"
	"crypto/sha256"
	"fmt"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/utils/ptr"

	"github.com/cainjector/cainjector/internal/diagnosis/verify"
	"github.com/cainjector/cainjector/internal/finding"
	"github.com/cainjector/cainjector/internal/inject/plan"
	"github.com/cainjector/cainjector/internal/inject/reconcile"
	"github.com/cainjector/cainjector/internal/target"
	"github.com/cainjector/cainjector/pkg/bundle"
	"github.com/cainjector/cainjector/pkg/sources"
)

// Status describes one target. Its JSON form is what `cainjector status -o json` prints.
type Status struct {
	Kind      string `json:"kind"`
	Namespace string `json:"namespace,omitempty"`
	Name      string `json:"name"`
	// Source is the name of the source, and Reference is the value of the source's annotation.
	Source    string `json:"source,omitempty"`
	Reference string `json:"reference,omitempty"`
	// Secret is the Secret of the target's Certificate, as NAMESPACE/NAME.
	Secret string `json:"secret,omitempty"`
	// Retention is the retention in force. RetentionFrom is where it was set: "--retain", "the target", or the object that
	// holds the CA.
	Retention     string `json:"retention,omitempty"`
	RetentionFrom string `json:"retentionFrom,omitempty"`
	// FieldManagers are the field managers that wrote the bundle of an unmanaged target. Adopt is the command that annotates
	// the target for injection, if a suitable Certificate was found.
	FieldManagers []string `json:"fieldManagers,omitempty"`
	Adopt         string   `json:"adopt,omitempty"`

	State plan.State `json:"state"`
	// Class is the verdict on the target as a whole.
	Class Class `json:"class"`
	// ExitStatus is what status would exit with for this target alone, without --strict.
	ExitStatus int `json:"exitStatus"`
	// Findings has one finding for each fault, the most urgent first. Problem, Warnings and Notes also have the findings
	// that follow from those faults.
	Findings []*sources.Refusal `json:"findings,omitempty"`
	// Accepted has the findings that --accept names. They appear in no other field.
	Accepted []*sources.Refusal `json:"accepted,omitempty"`
	// Cause is the finding that decides the class. It is nil if the target is in order.
	Cause *sources.Refusal `json:"cause,omitempty"`
	// Problem is set if the target is not injected.
	Problem *sources.Refusal `json:"problem,omitempty"`
	// Warnings are the findings that the daemon also reports, and Notes are found only by Inspect. Neither stops an
	// injection.
	Warnings []*sources.Refusal `json:"warnings,omitempty"`
	Notes    []*sources.Refusal `json:"notes,omitempty"`

	// CAExpiry is when the last certificate in the source expires, or in an unmanaged target's bundle.
	CAExpiry time.Time `json:"caExpiry,omitzero"`
	// Certificates are the certificates in the target now. Add and Drop are the certificates that a write would add and
	// remove.
	Certificates []CertificateStatus `json:"certificates,omitempty"`
	Add          []CertificateStatus `json:"add,omitempty"`
	Drop         []CertificateStatus `json:"drop,omitempty"`

	// Trusting says, for each certificate that Query.Trusting asks about, why the target still holds that certificate.
	Trusting []*sources.Refusal `json:"trusting,omitempty"`
	// Verification is set if the target has servers, and Query.Verify asked for them to be checked.
	Verification *Verification `json:"verification,omitempty"`
	// Calls has an item for each of the target's webhooks, if the servers were checked.
	Calls []CallCount `json:"calls,omitempty"`
}

// OK reports whether the target is injected or needs nothing, and every server that was checked passed.
func (s Status) OK() bool {
	return s.ExitStatus == 0
}

// CallsFail reports whether calls to the target's servers fail, or a server did not answer us.
func (s Status) CallsFail() bool {
	return s.Class == Failing
}

// WillFail reports whether something was found that will make calls fail, unless somebody acts.
func (s Status) WillFail(now time.Time) bool {
	overdue := ptr.Deref(s.Verification, Verification{}).OverdueFailsAt
	foretells := func(r *sources.Refusal) bool {
		return finding.Lookup(r.Reason).Effect == finding.CallsWillFail && r.CauseID != string(finding.SecretJustRenewed)
	}
	return !overdue.IsZero() && overdue.Sub(now) <= verify.ExpiryNotice || s.Class == WillFail || slices.ContainsFunc(s.Findings, foretells)
}

// isNote reports whether status lists a finding among the notes. A stale certificate is a note, since its server may still
// load the new certificate.
func isNote(f *finding.Finding) bool {
	return f.Effect == finding.Note || f.Effect == finding.OutOfReach || f.Is(finding.ServerCertificateStale)
}

// withVerdict returns the status with a verdict, whose findings are rendered as text. The findings in onServers are left out
// of Warnings, since Verification has them.
func (s Status) withVerdict(v Verdict, onServers []*finding.Finding) Status {
	problem := v.BundleProblem()
	s.Class, s.ExitStatus, s.Cause, s.Problem = v.Class, v.ExitStatus, v.Cause.Refusal(), problem.Refusal()
	for _, f := range v.Findings {
		rendered := f.Refusal()
		if slices.Contains(v.Faults, f) {
			s.Findings = append(s.Findings, rendered)
		}
		switch {
		case f.Effect == finding.Suggestion:
			s.Adopt = f.Fix.Commands[0].String()
		case f.Effect == finding.TrustsRevoked:
			s.Trusting = append(s.Trusting, rendered)
		case isNote(f):
			s.Notes = append(s.Notes, rendered)
		case f != problem && !f.Is(finding.ServersExcluded, finding.CallsFailing) && !slices.Contains(onServers, f):
			s.Warnings = append(s.Warnings, rendered)
		}
	}
	return s
}

// CertificateStatus describes a certificate of a target.
type CertificateStatus struct {
	Subject     string             `json:"subject"`
	Fingerprint bundle.Fingerprint `json:"fingerprint"`
	NotAfter    time.Time          `json:"notAfter"`
	// Retired is true if the source has been read, and does not hold the certificate.
	Retired bool `json:"retired,omitempty"`
	// RetiredAt is when the certificate left its source. It is known only under a finite retention.
	RetiredAt time.Time `json:"retiredAt,omitzero"`
}

// conclude judges the targets, and sorts the targets that need attention first.
func conclude(items []TargetStatus, accepted target.Acceptances) []TargetStatus {
	described := descriptions{}
	for n := range items {
		i := &items[n]
		if d := i.Decision; d.Target != nil {
			i.Certificates, i.Add, i.Drop = described.of(d, d.Target.Certificates()), described.of(d, d.Plan.Added), described.of(d, d.Plan.Dropped)
		}
		i.blameInjection()
		i.judge(accepted)
		i.Status = i.withVerdict(i.Verdict, i.onServers)
	}
	byName := func(a, b TargetStatus) int {
		return cmp.Or(cmp.Compare(a.Kind, b.Kind), cmp.Compare(a.Namespace, b.Namespace), cmp.Compare(a.Name, b.Name))
	}
	slices.SortFunc(items, byName)
	items = slices.CompactFunc(items, func(a, b TargetStatus) bool { return byName(a, b) == 0 }) // Two declarations may cover one object.

	// Within a class, the refused targets come first, and the targets without findings last.
	within := func(i TargetStatus) int {
		return slices.Index([]bool{i.State == plan.StateRefused, len(i.Warnings)+len(i.Notes) > 0, true}, true)
	}
	slices.SortStableFunc(items, func(a, b TargetStatus) int {
		return cmp.Or(slices.Index(Classes, a.Class)-slices.Index(Classes, b.Class), within(a)-within(b))
	})
	return items
}

// descriptions lets the statuses of targets that share a bundle share its description too.
type descriptions map[descriptionKey][]CertificateStatus

// descriptionKey is a digest of everything that a description depends on.
type descriptionKey [sha256.Size]byte

func (known descriptions) of(d reconcile.Decision, set bundle.Set) []CertificateStatus {
	if len(set) == 0 {
		return nil
	}
	retired := sets.New[bundle.Fingerprint]()
	if source := d.Resolved.CA.Certificates; len(source) > 0 {
		for _, c := range set.Without(source) {
			retired.Insert(c.Fingerprint)
		}
	}
	var retirements bundle.Retirements
	if d.Plan.State != plan.StateRefused {
		retirements = plan.RetirementsOf(d.Target)
	}
	content := fmt.Append(nil, retired, retirements) // Maps are printed in the order of their keys.
	for _, c := range set {
		content = append(content, c.Fingerprint...)
	}

	key := descriptionKey(sha256.Sum256(content))
	if known[key] == nil {
		for _, c := range set {
			known[key] = append(known[key], CertificateStatus{
				Subject: c.Subject, Fingerprint: c.Fingerprint, NotAfter: c.NotAfter,
				Retired: retired.Has(c.Fingerprint), RetiredAt: retirements[c.Fingerprint],
			})
		}
	}
	return known[key]
}
