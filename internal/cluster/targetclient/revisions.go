package targetclient

import (
	"context"
	"sync"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/cainjector/cainjector/internal/target"
)

// Revisions remembers the conversion settings of every CRD, so that a later list needs only the CRDs' metadata. The zero
// value is ready to use. It is safe for concurrent use.
type Revisions struct {
	mu    sync.Mutex
	byUID map[types.UID]Revision
}

func (r *Revisions) list(ctx context.Context, f Finder, kind *target.Kind) (found []*target.Target, _ error) {
	objects, err := f.clientFor(ctx, kind)
	if objects == nil {
		return nil, err
	}
	r.mu.Lock()
	defer r.mu.Unlock()

	seen := map[types.UID]Revision{}
	keep := func(t *target.Target, revision Revision) {
		seen[t.UID], t = revision, t.WithContent(revision.Content)
		if isListed(t) {
			found = append(found, t)
		}
	}
	var changed []*target.Target
	if r.byUID == nil { // Pages of whole CRDs cost fewer requests than a read of each.
		_, err = objects.eachCRD(ctx, labels.Everything(), func(object client.Object, content target.Content) {
			keep(f.reduce(kind, object), Revision{Generation: object.GetGeneration(), Content: content})
		})
	} else {
		_, err = objects.Collection().Each(ctx, func(object client.Object) {
			if t := f.reduce(kind, object); r.byUID[t.UID].Generation == t.Generation {
				keep(t, r.byUID[t.UID])
			} else {
				changed = append(changed, t)
			}
		})
	}
	for _, t := range changed {
		if revision, readErr := objects.ReadRevision(ctx, t.Key); readErr == nil {
			keep(t, *revision)
		} else if !apierrors.IsNotFound(readErr) {
			return nil, readErr
		}
	}
	if err != nil {
		return nil, err
	}
	r.byUID = seen
	return found, nil
}
