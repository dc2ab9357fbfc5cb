package inspect

import (
	"cmp"
	"context"

	"k8s.io/apimachinery/pkg/types"

	"github.com/cainjector/cainjector/internal/cluster/watch"
	"github.com/cainjector/cainjector/internal/finding"
	"github.com/cainjector/cainjector/internal/inject/resolve"
	"github.com/cainjector/cainjector/pkg/sources"
)

// sourceGetter reads each source object at most once in a run, with the rights of the user.
type sourceGetter struct {
	inspector *Inspector
	live      *watch.Live
	mirrors   map[sources.Ref]*watch.Mirror[watch.SourceResult]
	// answers has the objects of the current run. last is the error of the latest Get, and lastRef is the object of that
	// Get.
	answers map[sources.Ref]watch.SourceResult
	last    error
	lastRef sources.Ref
}

// nextRun starts a run, and stops watching the objects that the previous run did not need.
func (g *sourceGetter) nextRun() {
	for ref, m := range g.mirrors {
		if _, needed := g.answers[ref]; !needed && len(g.answers) > 0 {
			m.Stop()
			delete(g.mirrors, ref)
		}
	}
	g.answers = map[sources.Ref]watch.SourceResult{}
}

// Get reads a source object as the user. It refuses an object that the daemon may not read, as the daemon would.
func (g *sourceGetter) Get(ctx context.Context, ref sources.Ref) (*sources.Object, error) {
	if err := g.inspector.recent.daemon.refusal(ctx, ref); err != nil {
		g.last = nil
		return nil, err
	}
	return g.getAsUser(ctx, ref)
}

func (g *sourceGetter) getAsUser(ctx context.Context, ref sources.Ref) (*sources.Object, error) {
	answer, known := g.answers[ref]
	if !known {
		answer = g.read(ctx, ref)
		g.answers[ref] = answer
	}
	g.last, g.lastRef = answer.Err, ref
	return answer.Object, answer.Err
}

func (g *sourceGetter) read(ctx context.Context, ref sources.Ref) watch.SourceResult {
	if g.mirrors[ref] == nil {
		g.mirrors[ref] = g.live.Mirror(ref)
		configure(g.inspector, g.mirrors[ref])
	}
	view, err := g.mirrors[ref].View(ctx)
	answer, exists := view.Items[types.NamespacedName{Namespace: ref.Namespace, Name: ref.Name}]
	switch {
	case !exists:
		answer.Err = cmp.Or(err, watch.NotFound(ref))
	case sources.ReasonOf(answer.Err) == finding.SourceForbidden:
		answer.Err = sources.Refuse(finding.SourceForbidden,
			"You may not read %s, so the target cannot be compared with its source. The injector's own rights may differ", ref).
			WithFix("Run this command as someone who may get %s, or read the target's Events", ref.Resource.GroupResource)
	}
	return answer
}

// forbiddenRead returns the finding for a read that the user was forbidden, if that read is why the latest resolution is a
// refusal. Otherwise it returns nil.
func (g *sourceGetter) forbiddenRead(latest resolve.Resolution) *finding.Finding {
	if latest.Finding == nil || sources.ReasonOf(g.last) != finding.SourceForbidden {
		return nil
	}
	// A source in another namespace that cannot be read is refused as if it gave no consent.
	if why := latest.Finding.Reason; why != finding.SourceForbidden && why != finding.NamespaceNotAllowed {
		return nil
	}
	return finding.FromError(g.last).WithMissingRights(finding.RightTo("get", g.lastRef.Resource.GroupResource))
}
