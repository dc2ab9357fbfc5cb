// Package resolve follows a target's annotations to a CA, or to the reason why there is no CA to inject. It is the first
// step for each target, and its result is the input of package plan.
//
// The daemon, status and check all use it. They read objects from watches, from the API server and from files respectively,
// and so reach the same verdict on the same objects.
package resolve

import (
	"context"
	"slices"
	"sync/atomic"
	"time"

	"k8s.io/apimachinery/pkg/runtime/schema"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/cainjector/cainjector/internal/finding"
	"github.com/cainjector/cainjector/internal/inject/plan"
	"github.com/cainjector/cainjector/internal/target"
	"github.com/cainjector/cainjector/internal/text"
	"github.com/cainjector/cainjector/pkg/bundle"
	"github.com/cainjector/cainjector/pkg/sources"
)

// RecheckPeriod is how often to resolve again while waiting for a change that no watch may report.
const RecheckPeriod = 10 * time.Second

var certificates = schema.GroupResource{Group: "cert-manager.io", Resource: "certificates"}

// Config configures a Resolver.
type Config struct {
	// Sources are in order of precedence.
	Sources []sources.Source
	Scope   Scope
	// Retention applies to the targets for which no annotation sets a retention.
	Retention bundle.Retention
	// Distrust applies to every target.
	Distrust plan.Distrust
	// Verifying is true if servers are checked, which until-unused needs.
	Verifying bool
	// Excluded are the targets whose servers are never checked.
	Excluded target.Exclusions
	// NeverRestarts is true if the daemon is known to restart nothing.
	NeverRestarts bool
	// Requeue, if set, is called for a target that has to be resolved again. It must not block.
	Requeue func(ObjectID)
}

// Resolver is safe for concurrent use.
type Resolver struct {
	config   Config
	parser   annotationParser
	distrust atomic.Pointer[plan.Distrust]
	cycles   cycleDetector
}

// New returns a resolver.
func New(config Config) *Resolver {
	r := &Resolver{config: config, parser: config.Sources, cycles: cycleDetector{edges: map[ObjectID]edge{}, requeue: config.Requeue}}
	r.SetDistrust(config.Distrust)
	return r
}

// SetDistrust replaces the fingerprints that are distrusted for every target.
func (r *Resolver) SetDistrust(distrust plan.Distrust) {
	r.distrust.Store(&distrust)
}

// IsCurrent reports whether a result was resolved since the latest SetDistrust.
func (r *Resolver) IsCurrent(result Resolution) bool {
	return result.distrust == r.distrust.Load()
}

// Resolution is everything that a plan needs besides the target.
type Resolution struct {
	Selection Selection
	plan.Source
	Policy plan.Policy
	// RetentionFrom says where the policy's retention was set. It is empty if the source is refused.
	RetentionFrom RetentionOrigin
	// Warnings do not stop an injection.
	Warnings []*finding.Finding
	// Recheck is when to resolve again although nothing has been seen to change, or zero.
	Recheck time.Time

	distrust *plan.Distrust
}

// Target reduces an object to a target. It returns nil if the object's annotations ask for nothing. It may remove fields
// from the object.
func (r *Resolver) Target(kind *target.Kind, object client.Object) *target.Target {
	annotations := r.parser.keep(object.GetAnnotations())
	// A distrust annotation on an object with no source has no effect, so the object becomes a target that can be warned
	// about. An object of a declared kind is left alone, since it may have the annotation in its role as a source.
	if distrust := object.GetAnnotations()[DistrustAnnotation]; annotations == nil && distrust != "" && kind.IsBuiltin() {
		annotations = map[string]string{DistrustAnnotation: distrust}
	}
	if annotations == nil {
		return nil
	}
	return target.New(kind, object, annotations)
}

// Resolve reads a target's source through objects. It returns an error only for a failure that is worth retrying. Even then,
// the result lists the fingerprints that the target must not trust.
func (r *Resolver) Resolve(ctx context.Context, objects sources.Getter, t *target.Target, now time.Time) (Resolution, error) {
	selected := r.parser.parse(t.Annotations)
	mistakes, distrust := r.parser.mistakes(t, selected), r.distrust.Load()
	result := Resolution{Selection: selected, Warnings: mistakes, Policy: plan.Policy{Distrust: *distrust}, distrust: distrust}.
		withDistrustOf(t.Annotations, "the target")
	result.Warnings = append(result.Warnings, r.restartWarnings(t)...)
	switch {
	case t.Finding != nil:
	case len(t.Fields) == 0:
		// Published manifests often annotate CRDs that have no conversion webhook. Such an annotation is not a mistake.
		result.Warnings = nil
	case selected.Source == nil && len(mistakes) == 0:
		result.Finding = finding.New(finding.OnlyDistrust)
	case selected.Source == nil:
		result.Finding, result.Warnings = result.Warnings[0], result.Warnings[1:]
	default:
		var err error
		result, err = r.readSource(ctx, objects, t, result, now)
		if err != nil {
			return result, err
		}
	}
	if result.CA.Holder == nil {
		r.cycles.remove(TargetID(t))
	}
	return result.withAnnotationCommands(t), nil
}

// Forget drops what the resolver remembers of a deleted target.
func (r *Resolver) Forget(id ObjectID) {
	r.cycles.remove(id)
}

// readSource reads the selected source, and adds the CA, the policy and any findings to the result.
func (r *Resolver) readSource(
	ctx context.Context, objects sources.Getter, t *target.Target, result Resolution, now time.Time,
) (Resolution, error) {
	if poll := result.Selection.Source.Info().Poll; poll > 0 {
		result.Recheck = now.Add(poll)
	}
	guard := accessGuard{Getter: objects, scope: r.config.Scope, tenant: t.Key.Namespace}
	ca, err := guard.read(ctx, result.Selection)
	for _, object := range guard.consulted(err) {
		if object.Ref.Resource.GroupResource == certificates {
			result.Warnings = append(result.Warnings, annotationsOnCertificate(object)...)
		} else {
			result = result.withDistrustOf(object.Annotations, object.Ref.String())
		}
	}

	result.Finding = finding.FromError(err)
	switch {
	case err == nil:
		return r.acceptCA(t, ca, result, now), nil
	case result.Finding == nil:
		return result, err
	case result.Finding.Reason == finding.WatchLimitReached:
		result.Recheck = now.Add(RecheckPeriod)
	}
	return result, nil
}

// acceptCA adds a CA that was read to the result, with either its retention or the reason why it cannot be injected.
func (r *Resolver) acceptCA(t *target.Target, ca sources.CA, result Resolution, now time.Time) Resolution {
	result.CA, result.Warnings = ca, slices.Concat(result.Warnings, caWarnings(ca), distrustWarnings(ca, result.Policy.Distrust))
	if r.cycles.add(t, ca) {
		result.Recheck = now.Add(RecheckPeriod)
		result.Finding = finding.New(finding.SourceCycle, ca.Origin)
		return result
	}
	result.Finding = validateCA(ca, now)
	if result.Finding != nil {
		return result
	}
	if holder := ca.Holder; holder != nil {
		unknown := r.parser.unknownAnnotations(holder.Annotations, holder.Ref.String(), finding.SourceObject(holder.Ref))
		result.Warnings = append(result.Warnings, unknown...)
	}

	result = result.withRetention(t.Annotations, r.config.Retention)
	if result.Policy.Retention != bundle.RetainUntilUnused() {
		return result
	}
	if warning := r.unusedUnsupported(t); warning != nil {
		result.Policy.Retention = bundle.Retention{}
		// --retain applies to all targets, so it is no mistake that some targets' servers are not checked. An annotation
		// asks for until-unused on this very target, so it gets the warning.
		if !result.RetentionFrom.Flag || r.checksServers(t) {
			result.Warnings = append(result.Warnings, warning)
		}
	}
	return result
}

// restartWarnings warns of a RestartAnnotation that is malformed or has no effect.
func (r *Resolver) restartWarnings(t *target.Target) []*finding.Finding {
	switch {
	case t.Restart != "" && t.Restart != "true" && t.Restart != "false":
		return []*finding.Finding{finding.New(finding.InvalidRestart, text.Quote(t.Restart))}
	case t.Restart == "true" && r.config.NeverRestarts:
		return []*finding.Finding{withRemoval(finding.New(finding.RestartNotEnabled), t, target.RestartAnnotation)}
	}
	return nil
}
