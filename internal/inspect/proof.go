package inspect

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/cainjector/cainjector/internal/cluster/targetclient"
	"github.com/cainjector/cainjector/internal/cluster/watch"
	"github.com/cainjector/cainjector/internal/finding"
	"github.com/cainjector/cainjector/internal/inject/plan"
	"github.com/cainjector/cainjector/internal/target"
	"github.com/cainjector/cainjector/internal/text"
	"github.com/cainjector/cainjector/pkg/bundle"
)

// searchHolders adds each target that trusts a revoked certificate, or that skips verification. complete is false if some targets
// could not be listed.
func (e *evaluation) searchHolders(ctx context.Context, f foundTargets, complete bool) error {
	var delivered []*target.Target
	for _, view := range f.views {
		for _, version := range view.Delivered {
			if version.Target != nil {
				delivered = append(delivered, version.Target)
			}
		}
	}
	e.learn(ctx, slices.Concat(f.targets, delivered))

	// A version that has come and gone since the last run gets no row. It only restarts the quiet period.
	missing := slices.Clip(e.Targets)
	disturbed, err := e.addHolders(ctx, delivered)
	if err != nil {
		return err
	}
	e.Targets = missing
	holding, err := e.addHolders(ctx, f.targets)
	if err != nil {
		return err
	}
	if disturbed || holding || !complete || e.search.quietSince.IsZero() || slices.ContainsFunc(f.views, e.search.mayHaveMissedAHolder) {
		e.search.quietSince = time.Now()
	}
	e.Distrust, e.Quiet = e.search.toDistrust(), time.Since(e.search.quietSince)
	if holding || !complete {
		e.search.quietSince = time.Time{} // The quiet period starts with the first run that finds no holder.
	}
	e.MissingIssuers = e.search.missingIssuers
	e.NotChecked = slices.Concat(e.search.blindSpots(), e.blindSpots(f))
	return nil
}

// learn gives the search the certificates in the targets' bundles. If an issuer is in no bundle, it adds the chains in the
// sources.
func (e *evaluation) learn(ctx context.Context, targets []*target.Target) {
	for _, t := range targets {
		e.search.addCertificates(trustedBy(t))
	}
	e.search.learn(e.Time)
	if len(e.search.missingIssuers) == 0 {
		return
	}
	for _, t := range targets {
		// A source that cannot be read leaves the blind spot, which is reported.
		if resolved, _ := e.resolver.Resolve(ctx, e.sources, t, e.Time); resolved.CA.Holder != nil {
			for _, contents := range resolved.CA.Holder.Data {
				e.search.addCertificates(contents.Certificates)
			}
		}
	}
	e.search.learn(e.Time)
}

// addHolders adds the targets that trust a revoked certificate and pass the filters, and reports whether there were any.
func (e *evaluation) addHolders(ctx context.Context, targets []*target.Target) (found bool, _ error) {
	first := len(e.Targets)
	err := e.evaluate(ctx, slices.DeleteFunc(slices.Clone(targets), func(t *target.Target) bool {
		return len(e.search.heldBy(t)) == 0 && !skipsVerification(t)
	}))
	for i := first; i < len(e.Targets); i++ {
		item := &e.Targets[i]
		t := item.Decision.Target
		for _, c := range e.search.heldBy(t) {
			holding := slices.DeleteFunc(slices.Clone(t.Fields), func(f target.Field) bool { return !f.Certificates.Has(c) && !f.Lenient.Has(c) })
			item.add(e.search.explain(*item, c).ForWebhooks(target.Entries(holding)))
			found = true
			e.search.holders.Insert(t.UID)
		}
		if skipsVerification(t) && t.Managed { // The audit reports this for an unmanaged target.
			item.add(finding.New(finding.InsecureSkipTLSVerify))
		}
	}
	return found, err
}

func skipsVerification(t *target.Target) bool {
	return t.CallsServer() && t.Fields[0].SkipsVerification
}

// mayHaveMissedAHolder reports whether objects that no watch followed have changed between two reads. Any such change may
// have added a certificate and removed it again. For a kind that has a generation, an unchanged generation rules that out.
func (s *search) mayHaveMissedAHolder(view watch.View[targetclient.Found]) bool {
	return view.Before != nil && !maps.EqualFunc(view.Before, view.Items, func(before, now targetclient.Found) bool {
		a, b := before.Target, now.Target
		if a == nil || b == nil {
			return a == b
		}
		return a.UID == b.UID &&
			(a.ResourceVersion == b.ResourceVersion || !s.holders.Has(a.UID) && a.Generation != 0 && a.Generation == b.Generation)
	})
}

func (e *evaluation) blindSpots(f foundTargets) (sentences []string) {
	systemRoots := 0
	for _, t := range f.targets {
		if slices.ContainsFunc(t.Fields, func(f target.Field) bool { return f.Empty && f.Server.URLHost != "" }) {
			systemRoots++
		}
	}
	if systemRoots > 0 {
		sentences = append(sentences,
			fmt.Sprintf("The API server's own root CAs cannot be seen from here. It uses them for the empty bundles in %s.",
				text.Count(systemRoots, "object")))
	}
	if e.config.Watch && slices.ContainsFunc(f.views, func(v watch.View[targetclient.Found]) bool { return !v.Watched }) {
		sentences = append(sentences,
			"Some kinds could not be watched. Their resource versions were compared each second, "+
				"which misses an object that comes and goes in between.")
	}
	return sentences
}

// explain says why a target holds a revoked certificate, and what removes the certificate.
func (s *search) explain(item TargetStatus, c bundle.Certificate) *finding.Finding {
	d, held, refusal := item.Decision, bundle.Set{c}.Describe(), item.Decision.Plan.Finding
	switch {
	case !s.keys.Has(c.KeyFingerprint):
		return finding.New(finding.TrustedThroughRoot, held, bundle.Set{s.issuers[c.KeyFingerprint]}.Describe())
	case item.State == plan.StateUnmanaged:
		return finding.New(finding.TrustedUnmanaged, held)
	case !d.Target.Certificates().Has(c):
		return finding.New(finding.TrustedByOpenSSL, held)
	case d.Plan.Dropped.Has(c):
		return finding.New(finding.TrustedUntilWritten, held)
	case item.State == plan.StateUnknown:
		return finding.New(finding.TrustedSourceUnread, held, c.KeyFingerprint)
	case item.State == plan.StateRefused && refusal.Is(finding.CADistrusted):
		return finding.New(finding.TrustedAlone, held).FixedBy(refusal.Fix)
	case item.State == plan.StateRefused:
		return finding.New(finding.TrustedWhileRefused, held, refusal.Reason, c.KeyFingerprint)
	case !d.Resolved.CA.Certificates.Has(c):
		return finding.New(finding.TrustedAsRetired, held, d.Resolved.Policy.Retention, c.KeyFingerprint)
	}
	return finding.New(finding.StillTrusted, held, c.KeyFingerprint)
}
