// Package resolve follows a target's annotations to a CA, or to the reason why there is none to inject.
// Its callers differ only in the getter that they hand it, so they cannot disagree.
package resolve

import (
	"context"
	"time"

	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/cainjector/cainjector/internal/plan"
	"github.com/cainjector/cainjector/internal/target"
	"github.com/cainjector/cainjector/pkg/bundle"
	"github.com/cainjector/cainjector/pkg/sources"
)

// RecheckPeriod is how often to resolve again while waiting for a change that no watch may report.
const RecheckPeriod = 10 * time.Second

// Config configures a Resolver.
type Config struct {
	// Sources are in order of precedence.
	Sources []sources.Source
	Scope   Scope
	// Retention applies where no annotation sets one.
	Retention bundle.Retention
	// Verifying is true if servers are checked, which until-unused needs.
	Verifying bool
	// Requeue, if set, is called for a target that has to be resolved again. It must not block.
	Requeue func(ObjectID)
}

// Resolver is safe for concurrent use.
type Resolver struct {
	parser    annotationParser
	scope     Scope
	retention bundle.Retention
	verifying bool
	cycles    cycleDetector
}

// New returns a resolver.
func New(config Config) *Resolver {
	if config.Requeue == nil {
		config.Requeue = func(ObjectID) {}
	}
	return &Resolver{
		parser:    config.Sources,
		scope:     config.Scope,
		retention: config.Retention,
		verifying: config.Verifying,
		cycles:    cycleDetector{edges: map[ObjectID]edge{}, requeue: config.Requeue},
	}
}

// Result is all that a plan needs besides the target.
type Result struct {
	Selection Selection
	plan.Source
	Policy plan.Policy
	// Warnings do not stop an injection.
	Warnings []*sources.Refusal
	// Recheck is when to resolve again although nothing has been seen to change, or zero.
	Recheck time.Time
}

// Target returns the target that an object is, or nil if its annotations ask for nothing. It may strip the object.
func (r *Resolver) Target(kind *target.Kind, object client.Object) *target.Target {
	annotations := r.parser.keep(object.GetAnnotations())
	if annotations == nil {
		return nil
	}
	return target.New(kind, object, annotations)
}

// Resolve reads a target's source through objects. It returns an error only for a failure that is worth retrying.
func (r *Resolver) Resolve(ctx context.Context, objects sources.Getter, t *target.Target, now time.Time) (Result, error) {
	selected := r.parser.parse(t.Annotations)
	result := Result{Selection: selected, Warnings: selected.mistakes}
	switch {
	case t.Unsuitable != nil:
	case len(t.Fields) == 0:
		// Published manifests often annotate CRDs that have no conversion webhook. That is no mistake.
		result.Warnings = nil
	case selected.Source == nil:
		result.Refusal, result.Warnings = selected.mistakes[0], selected.mistakes[1:]
	default:
		var err error
		if result, err = r.readSource(ctx, objects, t, selected, now); err != nil {
			return Result{}, err
		}
	}
	if result.CA.Holder == nil {
		r.cycles.remove(TargetID(t))
	}
	return result, nil
}

// Forget is for a target that no longer exists.
func (r *Resolver) Forget(id ObjectID) {
	r.cycles.remove(id)
}

func (r *Resolver) readSource(ctx context.Context, objects sources.Getter, t *target.Target, selected Selection, now time.Time) (Result, error) {
	result := Result{Selection: selected, Warnings: selected.mistakes}
	if poll := selected.Source.Info().Poll; poll > 0 {
		result.Recheck = now.Add(poll)
	}

	guard := accessGuard{Getter: objects, scope: r.scope, tenant: t.Key.Namespace}
	ca, err := guard.read(ctx, selected)
	if result.Refusal = sources.AsRefusal(err); result.Refusal != nil {
		if result.Refusal.Reason == sources.ReasonLimitReached {
			result.Recheck = now.Add(RecheckPeriod)
		}
		return result, nil
	} else if err != nil {
		return Result{}, err
	}

	result.CA, result.Warnings = ca, append(result.Warnings, caWarnings(ca)...)
	if r.cycles.add(t, ca) {
		result.Recheck = now.Add(RecheckPeriod)
		result.Refusal = sources.Refuse(ReasonSourceCycle, "The target is its own source: %s is written from the target, directly or through other targets", ca.Origin).
			WithFix("Point it at the object that the CA comes from")
		return result, nil
	}
	if result.Refusal = validateCA(ca, now); result.Refusal != nil {
		return result, nil
	}
	if ca.Holder != nil {
		result.Warnings = append(result.Warnings, r.parser.unknown(ca.Holder.Annotations, ca.Holder.Ref.String())...)
	}
	retention, warnings := retentionFor(t.Annotations, ca.Holder, r.retention)
	if obstacle := r.cannotVerify(t); obstacle != nil && retention == bundle.RetainUntilUnused() {
		// The flag is meant for the targets that can honour it. An annotation is meant for this one.
		if retention = (bundle.Retention{}); r.retention != bundle.RetainUntilUnused() || setsRetention(t.Annotations, ca.Holder) {
			warnings = append(warnings, obstacle)
		}
	}
	result.Policy.Retention, result.Warnings = retention, append(result.Warnings, warnings...)
	return result, nil
}
