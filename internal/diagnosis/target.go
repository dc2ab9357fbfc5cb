package diagnosis

import (
	"context"
	"time"

	"github.com/pkg/errors"

	"github.com/cainjector/cainjector/internal/cluster/kube"
	"github.com/cainjector/cainjector/internal/cluster/targetclient"
	"github.com/cainjector/cainjector/internal/diagnosis/verify"
	"github.com/cainjector/cainjector/internal/inject/plan"
	"github.com/cainjector/cainjector/internal/inject/reconcile"
	"github.com/cainjector/cainjector/internal/inject/resolve"
	"github.com/cainjector/cainjector/internal/target"
	"github.com/cainjector/cainjector/pkg/bundle"
	"github.com/cainjector/cainjector/pkg/sources"
)

// TargetOf returns a decision's target in the form that package verify needs. It describes the target before the decision's
// write.
func TargetOf(d reconcile.Decision) verify.Target {
	s := verify.Target{Target: *d.Target}
	s.Current, s.Distrusted, s.Serving = d.Plan.Trust.Current, d.Distrusted(), d.Serving()
	if len(d.Plan.Edits) > 0 {
		s.Planned = d.Plan.Result.Fields
	}
	if len(s.Serving) > 0 {
		s.Secret = d.Resolved.CA.Holder.Ref.String()
	}
	retention := d.Resolved.Policy.Retention
	s.UntilUnused = retention == bundle.RetainUntilUnused() && d.Plan.State != plan.StateRefused
	if period, finite := retention.Period(); finite && len(d.Plan.Trust.Retirements) > 0 {
		s.Removals = map[bundle.Fingerprint]time.Time{}
		for fingerprint, retired := range d.Plan.Trust.Retirements {
			s.Removals[fingerprint] = retired.Add(period)
		}
	}
	return s
}

// Lister returns every target of a built-in kind, annotated or not.
type Lister func(context.Context, *target.Kind) ([]*target.Target, error)

// NewLister returns a Lister that reads from the API server on each call.
func NewLister(client *kube.Client) Lister {
	resolver := resolve.New(resolve.Config{Sources: sources.Builtin(client.Config, nil)})
	return targetclient.Finder{Client: client, Managed: resolver.Target, Unmanaged: true}.List
}

// All returns the targets of some kinds. The result is nil only with an error.
func (list Lister) All(ctx context.Context, kinds []*target.Kind) ([]*target.Target, error) {
	all := []*target.Target{}
	for _, kind := range kinds {
		found, err := list(ctx, kind)
		if err != nil {
			return nil, errors.Wrapf(err, "listing %s", kind.GroupResource())
		}
		all = append(all, found...)
	}
	return all, nil
}
