// Package inspect runs the daemon's plan and checks from live reads, for status. It writes nothing.
package inspect

import (
	"context"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/types"
	utilerrors "k8s.io/apimachinery/pkg/util/errors"

	"github.com/cainjector/cainjector/internal/kube"
	"github.com/cainjector/cainjector/internal/monitor"
	"github.com/cainjector/cainjector/internal/plan"
	"github.com/cainjector/cainjector/internal/resolve"
	"github.com/cainjector/cainjector/internal/target"
	"github.com/cainjector/cainjector/internal/targetclient"
	"github.com/cainjector/cainjector/internal/watch"
)

// Ref names a target. Without a name, it means all of the kind.
type Ref struct {
	Kind *target.Kind
	Key  types.NamespacedName
}

// Config says what to look at, and with what. Package injector describes the fields that it has too.
type Config struct {
	Client      *kube.Client
	Kinds       []*target.Kind
	NewResolver func() *resolve.Resolver
	Checker     monitor.Checker

	Targets           []Ref
	Names             []string
	Selector          labels.Selector
	Namespace, Source string
	Unmanaged, Verify bool
	// Trusting is nil unless the question is who trusts some certificates.
	Trusting *Revoked
	// Watch follows what has been read, so that a later look costs few requests.
	Watch bool
}

// Result is one look at the cluster.
type Result struct {
	// Now is by the API server's clock.
	Now   time.Time
	Items []Item
	// Excluded and Unannotated count the targets whose servers were left out for those reasons.
	Excluded, Unannotated int
	// NotChecked has a sentence on each thing that was not looked at.
	NotChecked []string
	Proof      Proof
}

// Session looks at a cluster any number of times. It is for one goroutine at a time.
type Session struct {
	Config
	targets  map[Ref]*watch.Mirror[targetclient.Found]
	sources  *sourceGetter
	servers  serverChecks
	adopters adoptionFinder
	search   *search
	changed  chan struct{}
}

// NewSession makes no request.
func NewSession(config Config) *Session {
	config.Unmanaged = config.Unmanaged || len(config.Names) > 0
	s := &Session{
		Config:   config,
		targets:  map[Ref]*watch.Mirror[targetclient.Found]{},
		servers:  serverChecks{checker: config.Checker},
		adopters: adoptionFinder{client: config.Client},
		changed:  make(chan struct{}, 1),
	}
	s.sources = newSourceGetter(config.Client, func(m *watch.Mirror[watch.SourceResult]) { configure(s, m) })
	if config.Trusting != nil {
		s.search = newSearch(*config.Trusting)
	}
	return s
}

// configure has a mirror report to the session, and watch only if that does.
func configure[T any](s *Session, m *watch.Mirror[T]) {
	if !s.Watch {
		m.Request = nil
	}
	m.Changed = func() {
		select {
		case s.changed <- struct{}{}:
		default:
		}
	}
}

// Changed has a value when a watch has shown something new.
func (s *Session) Changed() <-chan struct{} {
	return s.changed
}

// Reset ends the watches and forgets the checks, so that the next look starts from nothing.
func (s *Session) Reset() {
	for _, m := range s.targets {
		m.Stop()
	}
	s.sources.stop()
	s.servers = serverChecks{checker: s.Checker}
}

// Look reports on the targets as they are now. In a search for certificates, a kind that cannot be listed
// gives an error together with the result for the others.
func (s *Session) Look(ctx context.Context) (Result, error) {
	s.sources.nextLook()
	found, findErr := s.find(ctx)
	if findErr != nil && s.search == nil {
		return Result{}, findErr
	}
	l := &look{Session: s, resolver: s.NewResolver(), Result: Result{Now: s.Client.Now(), Items: found.missing}}
	if len(s.Names) > 0 {
		found.targets = l.named(found.targets)
	}
	var err error
	if s.search != nil {
		err = l.prove(ctx, found, findErr == nil)
	} else {
		err = l.evaluate(ctx, found.targets)
	}
	if err == nil && s.Verify {
		err = l.verify(ctx)
	}
	if err != nil {
		return Result{}, err
	}
	return l.Result, findErr
}

// found is what the mirrors of targets have.
type found struct {
	targets []*target.Target
	// missing has an item for each name that is no target.
	missing []Item
	views   []watch.View[targetclient.Found]
}

// find returns the targets that are asked about.
func (s *Session) find(ctx context.Context) (f found, _ error) {
	refs := s.Targets
	if len(refs) == 0 {
		for _, kind := range s.Kinds {
			refs = append(refs, Ref{Kind: kind})
		}
	}
	var errs []error
	for _, ref := range refs {
		if ref.Key.Name != "" && slices.Contains(refs, Ref{Kind: ref.Kind}) {
			continue
		}
		view, err := s.mirror(ref).View(ctx)
		if err != nil && s.search == nil {
			return f, err
		}
		if errs, f.views = append(errs, err), append(f.views, view); err == nil && ref.Key.Name != "" && len(view.Items) == 0 {
			view.Items = map[types.NamespacedName]targetclient.Found{ref.Key: targetclient.NotFound()}
		}
		for key, item := range view.Items {
			if item.Target != nil {
				f.targets = append(f.targets, item.Target)
			} else {
				f.missing = append(f.missing, Item{Kind: ref.Kind.Name(), Key: key, State: plan.StateRefused, Finding: item.Finding})
			}
		}
	}
	return f, utilerrors.NewAggregate(errs)
}

func (s *Session) mirror(ref Ref) *watch.Mirror[targetclient.Found] {
	if s.targets[ref] == nil {
		finder := targetclient.Finder{Client: s.Client, Resolver: s.NewResolver(), Selector: s.Selector}
		// A check of servers lists the unannotated targets even if it only counts them.
		listed := ref.Key.Name == "" && ref.Kind.IsBuiltin() && (s.Unmanaged || s.Verify)
		finder.Unmanaged = s.search != nil || listed || ref.Key.Name != "" && s.Unmanaged
		s.targets[ref] = finder.Mirror(ref.Kind, ref.Key)
		configure(s, s.targets[ref])
	}
	return s.targets[ref]
}
