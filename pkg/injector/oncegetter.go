package injector

import (
	"context"

	"k8s.io/utils/clock"

	"github.com/cainjector/cainjector/internal/kube"
	"github.com/cainjector/cainjector/internal/reason"
	"github.com/cainjector/cainjector/internal/resolve"
	"github.com/cainjector/cainjector/internal/watch"
	"github.com/cainjector/cainjector/pkg/sources"
)

// onceGetter reads each source object once, with the rights of whoever called Inspect.
type onceGetter struct {
	live    sources.Getter
	answers map[sources.Ref]answer
	// last is the error of the latest Get.
	last error
}

type answer struct {
	object *sources.Object
	err    error
}

func newOnceGetter(client *kube.Client) *onceGetter {
	return &onceGetter{live: watch.NewLive(client, clock.RealClock{}), answers: map[sources.Ref]answer{}}
}

func (g *onceGetter) Get(ctx context.Context, ref sources.Ref) (*sources.Object, error) {
	a, ok := g.answers[ref]
	if !ok {
		a.object, a.err = g.live.Get(ctx, ref)
		if sources.ReasonOf(a.err) == reason.SourceForbidden {
			a.err = reason.Findingf(reason.SourceForbidden,
				"You may not read %s, so the target cannot be compared with it. This says nothing of the injector's own rights", ref).
				WithFix("Run this as someone who may get %s, or read the target's Events", ref.Resource.GroupResource)
		}
		g.answers[ref] = a
	}
	g.last = a.err
	return a.object, a.err
}

// hidden returns the forbidden read behind the latest result, if that is why the result is a refusal.
func (g *onceGetter) hidden(latest resolve.Result) *reason.Finding {
	if latest.Finding == nil || sources.ReasonOf(g.last) != reason.SourceForbidden {
		return nil
	}
	// A source in another namespace that cannot be read is refused as if it gave no consent.
	if why := latest.Finding.Reason; why != reason.SourceForbidden && why != reason.NamespaceNotAllowed {
		return nil
	}
	return sources.AsRefusal(g.last)
}
