package inspect

import (
	"cmp"
	"crypto/sha256"
	"fmt"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/cainjector/cainjector/internal/finding"
	"github.com/cainjector/cainjector/internal/inject/plan"
	"github.com/cainjector/cainjector/internal/inject/reconcile"
	"github.com/cainjector/cainjector/pkg/bundle"
	"github.com/cainjector/cainjector/pkg/sources"
)

// Status is how one target stands. Its JSON form is what `cainjector status -o json` prints.
type Status struct {
	Kind      string `json:"kind"`
	Namespace string `json:"namespace,omitempty"`
	Name      string `json:"name"`
	// Source is the name of the source, and Reference is what the annotation asks it for.
	Source    string `json:"source,omitempty"`
	Reference string `json:"reference,omitempty"`
	// Secret is the one behind a Certificate, as NAMESPACE/NAME.
	Secret string `json:"secret,omitempty"`
	// Retention is the one in force, and RetentionFrom is where it was set: "--retain", "the target", or the object that holds the CA.
	Retention     string `json:"retention,omitempty"`
	RetentionFrom string `json:"retentionFrom,omitempty"`
	// FieldManagers wrote the bundle of an unmanaged target, and Adopt is the command that has it injected, if one was found.
	FieldManagers []string `json:"fieldManagers,omitempty"`
	Adopt         string   `json:"adopt,omitempty"`

	State plan.State `json:"state"`
	// Class is the verdict on the target as a whole.
	Class Class `json:"class"`
	// Cause is the finding that decides the class, if one does.
	Cause *sources.Refusal `json:"cause,omitempty"`
	// Problem is set if the target is not injected.
	Problem *sources.Refusal `json:"problem,omitempty"`
	// Warnings are the daemon's, and Notes are found only by Inspect. Neither stops an injection.
	Warnings []*sources.Refusal `json:"warnings,omitempty"`
	Notes    []*sources.Refusal `json:"notes,omitempty"`

	// CAExpiry is when the last certificate in the source expires, or in an unmanaged target's bundle.
	CAExpiry time.Time `json:"caExpiry,omitzero"`
	// Certificates are those in the target now. Add and Drop are what a write would change.
	Certificates []CertificateStatus `json:"certificates,omitempty"`
	Add          []CertificateStatus `json:"add,omitempty"`
	Drop         []CertificateStatus `json:"drop,omitempty"`

	// Trusting says, for each certificate that Query.Trusting asks about, why the target still holds it.
	Trusting []*sources.Refusal `json:"trusting,omitempty"`
	// Verification is set if the target has servers, and Query.Verify asked for them to be checked.
	Verification *Verification `json:"verification,omitempty"`
	// Calls are then the counts of one API server, if its metrics may be read and it has made any.
	Calls []CallCount `json:"calls,omitempty"`

	findings Findings
}

// Findings are those of a Status, before they become text.
type Findings struct {
	Problem *finding.Finding
	// Servers has those of the endpoints that did not pass, and Calls those on real calls that fail all the same.
	Servers, Calls, Trusting, Warnings, Notes []*finding.Finding
	// Adopt, if set, has an unmanaged target injected.
	Adopt finding.Fix
	// Excluded is true if its servers were left out as asked.
	Excluded bool
}

// FindingsOf returns what the text of a status was made from.
func FindingsOf(s Status) Findings {
	return s.findings
}

// WithFindings returns a status with the text of some findings, and with its class.
func WithFindings(s Status, f Findings, now time.Time) Status {
	s.findings, s.Problem = f, f.Problem.Refusal()
	for _, command := range f.Adopt.Commands {
		s.Adopt = command.String()
	}
	s.Trusting, s.Warnings, s.Notes = refusals(f.Trusting), refusals(f.Warnings), refusals(f.Notes)
	if s.Class = classOf(s, now); s.Class != InOrder && s.Class != Excluded && finding.EffectOf(f.Gravest()) > finding.Note {
		s.Cause = f.Gravest().Refusal()
	}
	return s
}

func refusals(findings []*finding.Finding) (rendered []*sources.Refusal) {
	for _, f := range findings {
		rendered = append(rendered, f.Refusal())
	}
	return rendered
}

// CertificateStatus describes a certificate of a target.
type CertificateStatus struct {
	Subject     string             `json:"subject"`
	Fingerprint bundle.Fingerprint `json:"fingerprint"`
	NotAfter    time.Time          `json:"notAfter"`
	// Retired is true if the source, having been read, does not hold the certificate.
	Retired bool `json:"retired,omitempty"`
	// RetiredAt is known only under a finite retention.
	RetiredAt time.Time `json:"retiredAt,omitzero"`
}

// statuses completes the items, and puts those that need attention first.
func statuses(items []item, now time.Time) (all []Status) {
	described := descriptions{}
	for _, i := range items {
		if d := i.decision; d.Target != nil {
			i.Certificates, i.Add, i.Drop = described.of(d, d.Target.Certificates()), described.of(d, d.Plan.Added), described.of(d, d.Plan.Dropped)
		}
		if i.State == plan.StateUnmanaged {
			i.findings.Problem, i.CAExpiry = i.audit.Finding, i.audit.Expiry
			i.findings.addRemarks(i.audit.Remarks...)
		}
		all = append(all, WithFindings(i.Status, i.findings, now))
	}
	byName := func(a, b Status) int {
		return cmp.Or(cmp.Compare(a.Kind, b.Kind), cmp.Compare(a.Namespace, b.Namespace), cmp.Compare(a.Name, b.Name))
	}
	slices.SortFunc(all, byName)
	all = slices.CompactFunc(all, func(a, b Status) bool { return byName(a, b) == 0 }) // Two declarations may cover one object.
	slices.SortStableFunc(all, byUrgency)
	return all
}

// descriptions lets the statuses of targets that share a bundle share its description too.
type descriptions map[descriptionKey][]CertificateStatus

// descriptionKey is a digest of all that a description depends on.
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
