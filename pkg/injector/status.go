package injector

import (
	"crypto/sha256"
	"fmt"
	"path"
	"slices"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/cainjector/cainjector/internal/plan"
	"github.com/cainjector/cainjector/internal/reason"
	"github.com/cainjector/cainjector/internal/reconcile"
	"github.com/cainjector/cainjector/internal/text"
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

func newStatus(d reconcile.Decision, described descriptions) Status {
	t, ca, selected := d.Target, d.Resolved.CA, d.Resolved.Selection
	status := Status{
		Kind:         t.Kind.Name(),
		Namespace:    t.Key.Namespace,
		Name:         t.Key.Name,
		State:        State(d.Plan.State),
		Problem:      d.Plan.Finding,
		Warnings:     d.Resolved.Warnings,
		Notes:        notes(d),
		CAExpiry:     ca.Certificates.Expiry(),
		Certificates: described.of(d, t.Certificates()),
		Add:          described.of(d, d.Plan.Added),
		Drop:         described.of(d, d.Plan.Dropped),
	}
	if selected.Source != nil {
		info := selected.Source.Info()
		status.Source = info.Name
		// An invalid reference could be anything, a pasted key included.
		if quoted := text.Quote(selected.Request.Value); !info.Switch && (strings.HasPrefix(quoted, `"`) || ca.Origin != "") {
			status.Reference = selected.Request.Value
		}
	}
	if status.Source != "" && ca.Holder != nil && selected.Source.Info().Annotation == sources.CertificateAnnotation {
		status.Secret = path.Join(ca.Holder.Ref.Namespace, ca.Holder.Ref.Name)
	}
	if status.RetentionFrom = d.Resolved.RetentionFrom; status.RetentionFrom != "" {
		status.Retention = d.Resolved.Policy.Retention.String()
	}
	if warning := plan.EvictionWarning(d.Plan.Change); warning != nil {
		status.Warnings = append(slices.Clip(status.Warnings), warning)
	}
	if d.Plan.State == plan.StateOutOfDate && d.Plan.Finding == nil {
		cause := "The target is not up to date with " + ca.Origin
		if d.Plan.RemovesOtherPEM {
			cause += ", and holds PEM that is not a certificate"
		}
		if size := plan.Size(t, d.Plan.Change); size > plan.DefaultEtcdLimit {
			cause += fmt.Sprintf(". It would take %s, more than the %s that etcd takes by default",
				text.Bytes(size), text.Bytes(plan.DefaultEtcdLimit))
		}
		status.Problem = reason.Findingf(reason.WritePending, "%s", cause).
			WithFix("If this lasts, check that the injector is running and leads, and read the target's Events")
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
