// Package inspect runs the daemon's plan and checks from live reads, for status. It writes nothing.
package inspect

import (
	"context"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/types"
	utilerrors "k8s.io/apimachinery/pkg/util/errors"

	"github.com/cainjector/cainjector/internal/cluster/kube"
	"github.com/cainjector/cainjector/internal/cluster/targetclient"
	"github.com/cainjector/cainjector/internal/cluster/watch"
	"github.com/cainjector/cainjector/internal/diagnosis"
	"github.com/cainjector/cainjector/internal/diagnosis/probe"
	"github.com/cainjector/cainjector/internal/finding"
	"github.com/cainjector/cainjector/internal/inject/resolve"
	"github.com/cainjector/cainjector/internal/target"
	"github.com/cainjector/cainjector/pkg/bundle"
)

// Ref names a target. Without a name, it means all of the kind.
type Ref struct {
	Kind *target.Kind
	Key  types.NamespacedName
}

// Config says what to inspect, and with what. The Query of package injector describes its filters.
type Config struct {
	Client      *kube.Client
	Kinds       []*target.Kind
	NewResolver func() *resolve.Resolver
	Checker     diagnosis.Checker

	Targets           []Ref
	Names             []string
	Selector          labels.Selector
	Namespace, Source string
	Unmanaged, Verify bool
	// With either of these, the question is who trusts them. A fingerprint is a certificate's, or a public key's.
	RevokedFingerprints []bundle.Fingerprint
	RevokedCertificates bundle.Set
	// Watch follows what has been read, so that a later run costs few requests.
	Watch bool
	// RequestTimeout, unless zero, replaces the deadline of each request.
	RequestTimeout time.Duration
}

// Result is all that one run of a query finds.
type Result struct {
	// Time is by the API server's clock.
	Time time.Time
	// Statuses has failing calls first, then those that will fail, and then the rest.
	Statuses []Status
	// Excluded counts the targets that Options.Exclude left out, and Unannotated those that Verify did without Unmanaged.
	Excluded, Unannotated int
	// NotChecked has a sentence on each thing that was not looked at.
	NotChecked []string
	// MissingRights lists those whose lack kept something from being checked, as in "get pods/proxy".
	MissingRights []string
	Rights        []finding.Right
	// MissingIssuers are those above the certificates of Trusting that were seen nowhere. With any, the search proves nothing.
	MissingIssuers []string
	// Distrust is what to add to Options.Distrust, to revoke what Trusting names.
	Distrust []bundle.Fingerprint
	// Quiet is for how long the session has seen no object trust that.
	Quiet time.Duration
}

// Session runs a query any number of times. It is for one goroutine at a time.
type Session struct {
	config   Config
	targets  map[Ref]*watch.Mirror[targetclient.Found]
	sources  *sourceGetter
	servers  serverChecks
	counters counters
	every    everyTarget
	adopters adoptionFinder
	search   *search
	// leaderless is true if no injector is known to lead, and noLeader says why, as of noLeaderRead.
	leaderless   bool
	noLeader     []string
	noLeaderRead time.Time
	// events are the daemon's, as of eventsRead.
	events     map[types.UID]corev1.Event
	eventsRead time.Time
	changed    chan struct{}
}

// NewSession makes no request.
func NewSession(config Config) *Session {
	config.Unmanaged = config.Unmanaged || len(config.Names) > 0
	config.Checker.Prober.Progress = &probe.Progress{}
	s := &Session{
		config:   config,
		targets:  map[Ref]*watch.Mirror[targetclient.Found]{},
		adopters: adoptionFinder{client: config.Client},
		changed:  make(chan struct{}, 1),
	}
	s.config.Checker.AllTargets = s.allTargets
	s.servers.checker = s.config.Checker
	s.sources = newSourceGetter(config.Client, func(m *watch.Mirror[watch.SourceResult]) { configure(s, m) })
	if len(config.RevokedFingerprints)+len(config.RevokedCertificates) > 0 {
		s.search = newSearch(config.RevokedFingerprints, config.RevokedCertificates)
	}
	return s
}

// configure has a mirror report to the session, and watch only if that does.
func configure[T any](s *Session, m *watch.Mirror[T]) {
	if !s.config.Watch {
		m.Request = nil
	}
	m.Changed = func() {
		select {
		case s.changed <- struct{}{}:
		default:
		}
	}
}

// Changed has a value when a watch has shown something that the latest run has not.
func (s *Session) Changed() <-chan struct{} {
	return s.changed
}

// Reset ends the watches and forgets the checks, so that the next run starts from nothing.
func (s *Session) Reset() {
	for _, m := range s.targets {
		m.Stop()
	}
	s.sources.stop()
	s.servers, s.counters, s.every.read = serverChecks{checker: s.config.Checker}, counters{}, time.Time{}
}

// Run reports on the targets as they are now. A kind that may not be read gives an error together with
// the result for the others, and so does any that cannot be listed in a search for certificates.
func (s *Session) Run(ctx context.Context) (Result, error) {
	e, err := s.run(ctx)
	if e == nil {
		return Result{}, err
	}
	return e.Result, err
}

func (s *Session) run(ctx context.Context) (*evaluation, error) {
	ctx = kube.WithRequestTimeout(ctx, s.config.RequestTimeout)
	s.sources.nextRun()
	found, findErr := s.find(ctx)
	if s.search == nil && utilerrors.FilterOut(findErr, apierrors.IsForbidden) != nil {
		return nil, findErr
	}
	e := &evaluation{Session: s, resolver: s.config.NewResolver(), Result: Result{Time: s.config.Client.Now()}, items: found.missing}
	if len(s.config.Names) > 0 {
		found.targets = e.named(ctx, found.targets, len(found.forbidden) == 0)
	}

	var err error
	if s.search != nil {
		err = e.prove(ctx, found, findErr == nil)
	} else {
		err = e.evaluate(ctx, found.targets)
	}
	if err == nil && s.config.Verify {
		err = e.verifyChain(ctx)
		if !s.config.Watch {
			e.explainCertificates(ctx)
		}
	}
	if err != nil {
		return nil, err
	}
	e.explainMissingLeader(ctx)
	e.addEvents(ctx, found.forbidden)
	e.Statuses = statuses(e.items, e.Time)
	e.noteMissingRights(found.forbidden)
	for _, status := range e.Statuses {
		if status.Class == Excluded {
			e.Excluded++
		}
	}
	return e, findErr
}

// found is what the mirrors of targets have.
type found struct {
	targets []*target.Target
	// missing has an item for each name that is no target.
	missing   []item
	forbidden []Ref
	views     []watch.View[targetclient.Found]
}

// find returns the targets that are asked about.
func (s *Session) find(ctx context.Context) (f found, _ error) {
	refs := s.config.Targets
	if len(refs) == 0 {
		for _, kind := range s.config.Kinds {
			refs = append(refs, Ref{Kind: kind})
		}
	}
	var errs []error
	for _, ref := range refs {
		if ref.Key.Name != "" && slices.Contains(refs, Ref{Kind: ref.Kind}) {
			continue
		}
		view, err := s.mirror(ref).View(ctx)
		if apierrors.IsForbidden(err) {
			f.forbidden = append(f.forbidden, ref)
		} else if err != nil && s.search == nil {
			return f, err
		}
		if errs, f.views = append(errs, err), append(f.views, view); err == nil && ref.Key.Name != "" && len(view.Items) == 0 {
			view.Items = map[types.NamespacedName]targetclient.Found{ref.Key: {Finding: finding.New(finding.TargetNotFound)}}
		}
		for key, entry := range view.Items {
			if entry.Target != nil {
				f.targets = append(f.targets, entry.Target)
			} else {
				f.missing = append(f.missing, refusedItem(ref.Kind.Name(), key, entry.Finding))
			}
		}
	}
	return f, utilerrors.NewAggregate(errs)
}

func (s *Session) mirror(ref Ref) *watch.Mirror[targetclient.Found] {
	if s.targets[ref] == nil {
		finder := targetclient.Finder{Client: s.config.Client, Managed: s.config.NewResolver().Target, Selector: s.config.Selector}
		// A check of servers lists the unannotated targets even if it only counts them.
		listed := ref.Key.Name == "" && ref.Kind.IsBuiltin() && (s.config.Unmanaged || s.config.Verify)
		finder.Unmanaged = s.search != nil || listed || ref.Key.Name != "" && s.config.Unmanaged
		s.targets[ref] = finder.Mirror(ref.Kind, ref.Key)
		configure(s, s.targets[ref])
	}
	return s.targets[ref]
}

// ProgressOf returns how many endpoints a session has examined, and how many it has found. It is safe during a run.
func ProgressOf(s *Session) (examined, found int64) {
	progress := s.config.Checker.Prober.Progress
	return progress.Examined.Load(), progress.Found.Load()
}
