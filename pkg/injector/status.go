package injector

import (
	"crypto/sha256"
	"fmt"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/utils/ptr"

	"github.com/cainjector/cainjector/internal/finding"
	"github.com/cainjector/cainjector/internal/inspect"
	"github.com/cainjector/cainjector/internal/plan"
	"github.com/cainjector/cainjector/internal/reconcile"
	"github.com/cainjector/cainjector/internal/target"
	"github.com/cainjector/cainjector/internal/verify"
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

	State State `json:"state"`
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

// OK reports whether the target is injected or needs nothing, and every server that was checked passed.
func (s Status) OK() bool {
	if len(s.Trusting) > 0 || s.Verification != nil && s.Verification.Passed < s.Verification.Tried {
		return false
	}
	return s.State == StateInjected || s.State == StateNothingToInject || s.State == StateUnmanaged && s.Problem == nil
}

// CallsFail reports whether calls to the target's servers fail, or a server did not answer us.
func (s Status) CallsFail() bool {
	findings := []*sources.Refusal{s.Problem}
	for _, server := range ptr.Deref(s.Verification, Verification{}).Servers {
		findings = append(findings, server.Problem)
	}
	return finding.EffectOf(findings...) >= finding.CallsMayFail
}

// WillFail reports whether something was found that will make calls fail, unless somebody acts.
func (s Status) WillFail(now time.Time) bool {
	overdue := ptr.Deref(s.Verification, Verification{}).OverdueFailsAt
	return !overdue.IsZero() && overdue.Sub(now) <= verify.ExpiryNotice ||
		slices.ContainsFunc(slices.Concat(s.Warnings, s.Notes),
			func(f *sources.Refusal) bool { return finding.EffectOf(f) == finding.CallsWillFail })
}

func (s Status) rank(now time.Time) int {
	return slices.Index([]bool{s.CallsFail(), s.WillFail(now), s.State == StateRefused, !s.OK(), len(s.Warnings)+len(s.Notes) > 0, true}, true)
}

func newStatus(item inspect.Item, described descriptions) Status {
	d := item.Decision
	status := Status{
		Kind: item.Kind, Namespace: item.Key.Namespace, Name: item.Key.Name,
		Source: item.Source, Reference: item.Reference, Secret: item.Secret, RetentionFrom: d.Resolved.RetentionFrom, Adopt: item.Adopt,
		State: State(item.State), Problem: item.Finding, Warnings: item.Warnings, Notes: item.Notes, Trusting: item.Trusting,
		CAExpiry: item.CAExpiry, Add: described.of(d, d.Plan.Added), Drop: described.of(d, d.Plan.Dropped),
		Verification: newVerification(item.Servers),
	}
	if d.Target != nil {
		status.Certificates = described.of(d, d.Target.Certificates())
	}
	if status.RetentionFrom != "" {
		status.Retention = d.Resolved.Policy.Retention.String()
	}
	if status.State == StateUnmanaged {
		managers := d.Target.Managers
		if status.FieldManagers = managers.Others; len(managers.Applied)+len(managers.Updated) > 0 {
			status.FieldManagers = append(slices.Clip(managers.Others), target.FieldManager)
		}
	}
	for _, calls := range item.Calls {
		status.Calls = append(status.Calls, CallCount{Webhook: calls.Entry, Total: calls.Total, Failed: calls.Failed})
	}
	return status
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
