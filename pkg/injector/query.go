package injector

import (
	"context"
	"time"

	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/rest"

	"github.com/cainjector/cainjector/internal/cluster/kube"
	"github.com/cainjector/cainjector/internal/inspect"
	"github.com/cainjector/cainjector/pkg/bundle"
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
	// Names, unless empty, keeps the targets that have an entry with one of these names, or are so named themselves. It implies Unmanaged.
	Names []string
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
	// Verify makes a TLS handshake with every ready endpoint of each target's servers, and has the API server reach
	// each Pod where the caller may ask it to.
	Verify bool
	// Call also has the API server call each webhook, through a request with dryRun=All. It implies Verify.
	Call bool
	// PortForward reaches the endpoints that are Pods through the API server, and not directly.
	PortForward bool
}

// Revoked names the certificates that a Query looks for. The zero value names none.
type Revoked struct {
	// Fingerprints are each a certificate's, or a public key's. A certificate that is seen counts as one of Certificates.
	Fingerprints []bundle.Fingerprint
	// Certificates match themselves, any other certificate for the same public key, and the CAs above them.
	Certificates bundle.Set
	// Kinds are searched beside those of the Options. They may have the same resources, with other fields.
	Kinds []*Kind
}

// Run changes nothing. Problems come first in the result. If some kind may not be read, it returns the others together with the error.
func (q Query) Run(ctx context.Context, config *rest.Config, options Options) ([]Status, error) {
	session, err := q.NewSession(ctx, config, options, false)
	if err != nil {
		return nil, err
	}
	result, err := session.Run(ctx)
	return result.Statuses, err
}

// NewSession signs in, and makes no other request. With watch, what a run has read is then watched, for as long
// as that run's context lasts. Later runs read and check again only what has changed, or has not passed.
func (q Query) NewSession(ctx context.Context, config *rest.Config, options Options, watch bool) (*Session, error) {
	neverRestarts := options.RestartStaleServers == RestartNever // Without a value, the daemon's is not known.
	options, err := options.complete(config)
	if err != nil {
		return nil, err
	}
	client, err := kube.NewClient(config)
	if err != nil {
		return nil, err
	}
	c := inspect.Config{
		Client: client, Kinds: options.kinds(), Resolver: options.resolver(), Restarts: options.restarts(), Dial: options.Dial, Watch: watch,
		Query: inspect.Query{
			Names: q.Names, Selector: q.Selector, Namespace: q.Namespace, Source: q.Source,
			Unmanaged: q.Unmanaged, Verify: q.Verify || q.Call, Call: q.Call, PortForward: q.PortForward,
			RevokedFingerprints: q.Trusting.Fingerprints, RevokedCertificates: q.Trusting.Certificates,
		},
	}
	c.Resolver.NeverRestarts = neverRestarts
	for _, ref := range q.Targets {
		c.Targets = append(c.Targets, inspect.Ref{Kind: ref.Kind.internal(), Key: types.NamespacedName{Namespace: ref.Namespace, Name: ref.Name}})
	}
	if len(c.RevokedFingerprints)+len(c.RevokedCertificates) > 0 {
		c.Kinds = append(c.Kinds, Options{Kinds: q.Trusting.Kinds}.kinds()...)
	}
	return &Session{inspect.New(c), config.Timeout}, kube.SignIn(ctx, config)
}

// Session runs a query any number of times. It is for one goroutine at a time.
type Session struct {
	inspector      *inspect.Inspector
	requestTimeout time.Duration
}

// Run reports on the targets as they are now. A kind that may not be read gives an error together with
// the result for the others, and so does any that cannot be listed in a search for certificates.
func (s *Session) Run(ctx context.Context) (Result, error) {
	report, err := s.inspector.Run(kube.WithRequestTimeout(ctx, s.requestTimeout))
	return report.Result, err
}

// Changed has a value when a watch has shown something that the latest run has not.
func (s *Session) Changed() <-chan struct{} {
	return s.inspector.Changed()
}

// Reset ends the watches and forgets the checks, so that the next run starts from nothing.
func (s *Session) Reset() {
	s.inspector.Reset()
}
