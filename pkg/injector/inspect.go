package injector

import (
	"cmp"
	"context"
	"path"
	"slices"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/client-go/rest"
	"k8s.io/utils/clock"

	"github.com/cainjector/cainjector/internal/kube"
	"github.com/cainjector/cainjector/internal/target"
	"github.com/cainjector/cainjector/internal/targetclient"
	"github.com/cainjector/cainjector/internal/verify"
)

// TargetRef names a target. Namespace is empty for a cluster-scoped one. Without a Name, it means all of the kind.
type TargetRef struct {
	Kind      *Kind
	Namespace string
	Name      string
}

// Inspect runs the daemon's plan once, from live reads, and writes nothing. It reports on the named
// targets, or on all annotated ones if none is named. Problems come first in the result.
func Inspect(ctx context.Context, config *rest.Config, options Options, named ...TargetRef) ([]Status, error) {
	return Query{Targets: named}.Run(ctx, config, options)
}

// Query is Inspect with more choices.
type Query struct {
	// Targets, unless empty, are the only ones to report on.
	Targets []TargetRef
	// Selector, if set, is a label selector for the targets that are not named one by one.
	Selector labels.Selector
	// Namespace, if set, keeps the targets that are in it, or whose source or Service is.
	Namespace string
	// Source, if set, keeps the targets that name it, or whose Certificate has it as its Secret. It is NAMESPACE/NAME, or NAME.
	Source string
	// Unmanaged adds the targets of the built-in kinds that have no annotation, and says why an APIService is not Available.
	Unmanaged bool
	// Trusting, unless empty, reports only on the objects that hold such a certificate, annotated or not.
	// If some kind cannot be listed, Run then returns what it found in the others together with the error.
	Trusting Revoked
	// Verify makes a TLS handshake with every ready endpoint of each target's servers.
	Verify bool
	// PortForward reaches the endpoints that are Pods through the API server, and not directly.
	PortForward bool
}

// Run writes nothing. Problems come first in the result.
func (q Query) Run(ctx context.Context, config *rest.Config, options Options) ([]Status, error) {
	options, err := options.complete(config)
	if err != nil {
		return nil, err
	}
	client, err := kube.NewClient(config)
	if err != nil {
		return nil, err
	}
	if err := kube.SignIn(ctx, config); err != nil {
		return nil, err
	}
	ctx = kube.WithRequestTimeout(ctx, config.Timeout)
	i := inspection{
		query: q,
		finder: targetclient.Finder{Client: client, Selector: q.Selector, Resolver: options.resolver(nil), Unmanaged: q.Unmanaged ||
			!q.Trusting.empty()},
		kinds:     options.kinds(),
		sources:   newOnceGetter(client),
		adopters:  adoptionFinder{client: client},
		revoked:   newRevokedMatcher(q.Trusting),
		described: descriptions{},
		now:       time.Now(),
	}

	targets, missing, findErr := i.find(ctx)
	if !q.Trusting.empty() {
		targets = slices.DeleteFunc(targets, func(t *target.Target) bool { return len(i.revoked.heldBy(t)) == 0 })
	} else if findErr != nil {
		return nil, findErr
	}
	statuses, subjects, err := i.evaluate(ctx, targets)
	if err != nil {
		return nil, err
	}
	if q.Verify {
		prober := verify.Prober{Client: client, Dial: options.Dial, PortForward: q.PortForward}
		if err := verifyAll(ctx, prober, statuses, subjects, clock.RealClock{}); err != nil {
			return nil, err
		}
	}

	statuses = append(statuses, missing...)
	slices.SortFunc(statuses, func(a, b Status) int {
		return cmp.Or(cmp.Compare(a.rank(), b.rank()), cmp.Compare(a.Kind, b.Kind), cmp.Compare(a.Namespace, b.Namespace),
			cmp.Compare(a.Name, b.Name))
	})
	return statuses, findErr
}

func (s Status) rank() int {
	return slices.Index([]bool{s.State == StateRefused, !s.OK(), len(s.Warnings)+len(s.Notes) > 0, true}, true)
}

// keeps applies the filters that need a target's source to have been read.
func (q Query) keeps(t *target.Target, s Status) bool {
	namespace, name, qualified := strings.Cut(s.Reference, "/")
	namespace, name = strings.TrimSpace(namespace), strings.TrimSpace(name)
	if q.Source != "" && q.Source != path.Join(namespace, name) && q.Source != s.Secret {
		return false
	}
	return q.Namespace == "" || q.Namespace == t.Key.Namespace || qualified && q.Namespace == namespace ||
		slices.ContainsFunc(t.Fields, func(f target.Field) bool { return f.Server.Service.Namespace == q.Namespace })
}
