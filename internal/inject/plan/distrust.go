package plan

import (
	"slices"

	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/cainjector/cainjector/internal/finding"
	"github.com/cainjector/cainjector/internal/target"
	"github.com/cainjector/cainjector/pkg/bundle"
)

// Distrust lists the certificates that no field may hold. Each item is the fingerprint of a certificate or of its public
// key.
type Distrust []bundle.Fingerprint

// Among returns the distrusted certificates of a set.
func (d Distrust) Among(set bundle.Set) (found bundle.Set) {
	if len(d) == 0 {
		return nil
	}
	distrusted := sets.New(d...)
	for _, c := range set {
		if distrusted.HasAny(c.Fingerprint, c.KeyFingerprint) {
			found = append(found, c)
		}
	}
	return found
}

func (d Distrust) removeFrom(set bundle.Set) bundle.Set {
	if found := d.Among(set); len(found) > 0 {
		return set.Without(found)
	}
	return set
}

// refuse plans for a target that has no CA to inject. Distrusted certificates are still removed, unless that would empty a
// field.
func refuse(t *target.Target, problem *finding.Finding, distrust Distrust) Plan {
	p := Plan{State: StateRefused, Finding: problem,
		Change: Change{Result: target.Content{Fields: slices.Clone(t.Fields), OtherSize: t.OtherSize}}}
	var stuck bundle.Set
	for i, f := range t.Fields {
		switch rest := distrust.removeFrom(f.Certificates); len(rest) {
		case len(f.Certificates):
		case 0:
			stuck = stuck.Union(f.Certificates)
		default:
			p.setField(i, rest)
		}
	}
	if len(stuck) > 0 && problem.Reason != finding.CADistrusted {
		p.Finding = finding.New(finding.DistrustedCAStays, stuck.Describe(), problem.Reason, problem.Sentence()).WithFixFirst(problem.Fix)
	}
	return p
}
