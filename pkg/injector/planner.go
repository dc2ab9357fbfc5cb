package injector

import (
	"context"
	"time"

	"github.com/cainjector/cainjector/pkg/bundle"
	"github.com/cainjector/cainjector/pkg/sources"
)

// recheckPeriod is how often a refusal is looked at again if its end may wake nobody.
const recheckPeriod = 10 * time.Second

// planner reads a target's source and works out what to do. The daemon and Inspect
// share it and differ only in the getter, so they cannot disagree.
type planner struct {
	words     vocabulary
	scope     scope
	retention bundle.Retention
	rings     rings
}

func newPlanner(options Options, wake func(objectID)) *planner {
	return &planner{
		words:     options.Sources,
		scope:     scope{only: options.Namespaces, ignored: options.IgnoreNamespaces},
		retention: options.Retention,
		rings:     rings{links: map[objectID]link{}, wake: wake},
	}
}

// plan is what should become of a target, and why.
type plan struct {
	state    State
	refusal  *sources.Refusal
	warnings []*sources.Refusal

	asked  selection
	ca     sources.CA
	policy bundle.Policy
	change
	// recheck is when to plan again although nothing has been seen to change, or zero.
	recheck time.Time
}

// plan returns an error if the source could not be read and nobody is at fault.
func (p *planner) plan(ctx context.Context, objects sources.Getter, t *target, now time.Time) (plan, error) {
	result := plan{asked: p.words.read(t.annotations)}
	result.warnings = result.asked.mistakes

	switch {
	case t.unsuitable != nil:
		result.refusal = t.unsuitable
	case len(t.fields) == 0:
		// Published manifests often annotate CRDs that have no conversion webhook. That is no mistake.
		result.state, result.warnings = StateNothingToInject, nil
	case result.asked.source == nil:
		result.refusal, result.warnings = result.warnings[0], result.warnings[1:]
	default:
		if err := p.consult(ctx, objects, t, &result, now); err != nil {
			if result.refusal = sources.AsRefusal(err); result.refusal == nil {
				return plan{}, err
			}
		}
	}

	if result.refusal != nil {
		result.state = StateRefused
	}
	if result.ca.Holder == nil {
		p.rings.leave(t.id())
	}
	return result, nil
}

// consult fills in the part of a plan that depends on the source.
func (p *planner) consult(ctx context.Context, objects sources.Getter, t *target, result *plan, now time.Time) (err error) {
	if poll := result.asked.source.Info().Poll; poll > 0 {
		result.recheck = now.Add(poll)
	}
	guard := guard{Getter: objects, scope: p.scope, tenant: t.key.Namespace}
	if result.ca, err = guard.read(ctx, result.asked); err != nil {
		if sources.ReasonOf(err) == sources.ReasonLimitReached {
			result.recheck = now.Add(recheckPeriod)
		}
		return err
	}

	ca := result.ca
	result.warnings = append(result.warnings, blemishes(ca)...)
	if p.rings.join(t, ca) {
		result.recheck = now.Add(recheckPeriod)
		return sources.Refuse(ReasonSourceCycle, "The target is its own source: %s is written from the target, directly or through other targets", ca.Origin).
			WithFix("Point it at the object that the CA comes from")
	}
	if refusal := unfit(ca, now); refusal != nil {
		return refusal
	}
	if ca.Holder != nil {
		result.warnings = append(result.warnings, p.words.unknown(ca.Holder.Annotations, ca.Holder.Ref.String())...)
	}

	retention, warnings := retentionFor(t.annotations, ca.Holder, p.retention)
	result.warnings = append(result.warnings, warnings...)
	result.policy = bundle.Policy{Retention: retention, Retirements: decodeRetirements(t.annotations[RetiredAnnotation]), Hold: ca.Broken > 0}
	result.decide(t, now)
	return nil
}

// decide works out the change from the plan's CA and policy.
func (p *plan) decide(t *target, now time.Time) {
	p.change = newChange(t, p.ca.Certificates, p.policy, now)
	p.state = StateInjected
	if len(p.edits) > 0 {
		p.state = StateOutOfDate
	}
}
