package inspect

import (
	"cmp"
	"context"
	"slices"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/types"
	utilerrors "k8s.io/apimachinery/pkg/util/errors"

	"github.com/cainjector/cainjector/internal/cluster/targetclient"
	"github.com/cainjector/cainjector/internal/cluster/watch"
	"github.com/cainjector/cainjector/internal/finding"
	"github.com/cainjector/cainjector/internal/target"
)

// foundTargets is the result of reading the requested targets.
type foundTargets struct {
	targets []*target.Target
	// missing has a status for each requested name that is not a target.
	missing   []TargetStatus
	forbidden []Ref
	views     []watch.View[targetclient.Found]
}

// find reads the targets that the query asks about.
func (s *Inspector) find(ctx context.Context) (f foundTargets, _ error) {
	refs := s.config.Targets
	if len(refs) == 0 {
		for _, kind := range s.config.Kinds {
			refs = append(refs, Ref{Kind: kind})
		}
	}
	var errs []error
	s.listed = map[string][]*target.Target{}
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
		errs, f.views = append(errs, err), append(f.views, view)
		if err == nil && ref.Key.Name != "" && len(view.Items) == 0 {
			view.Items = map[types.NamespacedName]targetclient.Found{ref.Key: {Finding: finding.New(finding.TargetNotFound)}}
		}
		first := len(f.targets)
		for key, entry := range view.Items {
			if entry.Target != nil {
				f.targets = append(f.targets, entry.Target)
			} else {
				f.missing = append(f.missing, refusedTarget(ref.Kind.Name(), key, entry.Finding))
			}
		}
		slices.SortFunc(f.targets[first:], func(a, b *target.Target) int { return cmp.Compare(a.Key.String(), b.Key.String()) })
		if err == nil && s.listsWhole(ref) && s.config.Selector == nil {
			s.listed[ref.Kind.Name()] = slices.Clone(f.targets[first:])
		}
	}
	return f, utilerrors.NewAggregate(errs)
}

func (s *Inspector) mirror(ref Ref) *watch.Mirror[targetclient.Found] {
	if s.targets[ref] == nil {
		finder := targetclient.Finder{Client: s.config.Client, Managed: s.managed, Selector: s.config.Selector}
		finder.Unmanaged = s.search != nil || s.listsWhole(ref) || ref.Key.Name != "" && s.config.Unmanaged
		s.targets[ref] = finder.Mirror(ref.Kind, ref.Key)
		configure(s, s.targets[ref])
	}
	return s.targets[ref]
}

// listsWhole reports whether the unannotated targets of a kind are listed too. A check of servers lists them even if it only
// counts them.
func (s *Inspector) listsWhole(ref Ref) bool {
	return ref.Key.Name == "" && ref.Kind.IsBuiltin() && (s.config.Unmanaged || s.config.Verify)
}
