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

// TargetRef names a target. Namespace is empty for a cluster-scoped target. Without a Name, it means all targets of the
// kind.
type TargetRef struct {
	Kind      *Kind
	Namespace string
	Name      string
}

// Inspect runs the daemon's plan once, from live reads, and writes nothing. It reports on the named targets, or on all
// annotated targets if none is named. The targets with problems come first.
func Inspect(ctx context.Context, config *rest.Config, options Options, named ...TargetRef) ([]Status, error) {
	return Query{Targets: named}.Run(ctx, config, options)
}

// Query selects targets and says how thoroughly to check them. Inspect is a Query with only Targets set.
type Query struct {
	// Targets, unless empty, lists the only targets to report on.
	Targets []TargetRef
	// Names, unless empty, keeps the targets whose own name, or the name of one of whose webhooks, is in the list. It
	// implies Unmanaged.
	Names []string
	// Selector, if set, is a label selector for the targets that are not named one by one.
	Selector labels.Selector
	// Namespace, if set, keeps the targets that are in this namespace, or have their source or their Service there.
	Namespace string
	// Source, if set, keeps the targets that read this object, directly or as the Secret of their Certificate. It is
	// NAMESPACE/NAME, or NAME.
	Source string
	// Unmanaged adds the targets of the built-in kinds that have no annotation, and says why an APIService is not Available.
	Unmanaged bool
	// Trusting, unless empty, keeps only the objects that hold one of these certificates, annotated or not. If some kind
	// cannot be listed, Run returns what it found in the other kinds together with the error.
	Trusting Revoked
	// Verify makes a TLS handshake with every ready endpoint of each target's servers. It also checks that the API server
	// can reach each Pod, if the caller has the right to get pods/proxy.
	Verify bool
	// Call also has the API server call each webhook, through a request with dryRun=All. It implies Verify.
	Call bool
	// PortForward reaches the endpoints that are Pods through the API server, and not directly.
	PortForward bool
}

// Revoked names the certificates that a Query looks for. The zero value names none.
type Revoked struct {
	// Fingerprints are those of certificates or of public keys. A certificate that the search finds by its fingerprint is
	// then treated like a member of Certificates.
	Fingerprints []bundle.Fingerprint
	// Certificates match themselves, any other certificate for the same public key, and the CAs above them.
	Certificates bundle.Set
	// Kinds are searched in addition to Options.Kinds. A kind here may name the same resource with other fields.
	Kinds []*Kind
}

// Run runs the query once and changes nothing. The targets with problems come first. If some kind may not be read, Run
// returns the targets of the other kinds together with the error.
func (q Query) Run(ctx context.Context, config *rest.Config, options Options) ([]Status, error) {
	session, err := q.NewSession(ctx, config, options, false)
	if err != nil {
		return nil, err
	}
	result, err := session.Run(ctx)
	return result.Statuses, err
}

// NewSession fetches the kubeconfig's credentials, and makes no request to the API server. If watch is true, the session
// watches the objects that a run has read, for as long as that run's context lasts. Later runs then read and check only the
// targets that have changed or have not passed.
func (q Query) NewSession(ctx context.Context, config *rest.Config, options Options, watch bool) (*Session, error) {
	neverRestarts := options.RestartStaleServers == RestartNever // An empty mode means that the daemon's mode is unknown.
	options, err := options.complete(config)
	if err != nil {
		return nil, err
	}
	client, err := kube.NewClient(config)
	if err != nil {
		return nil, err
	}
	c := inspect.Config{
		Client: client, Kinds: options.kinds(), Resolver: options.resolverConfig(), Restarts: options.restartPolicy(),
		Dial: options.Dial, Watch: watch,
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

// Session runs a query any number of times. It is not safe for concurrent use.
type Session struct {
	inspector      *inspect.Inspector
	requestTimeout time.Duration
}

// Run reports on the targets as they are now. If a kind may not be read, Run returns the result for the other kinds together
// with an error. In a search for certificates, it does so for a kind that cannot be listed for any reason.
func (s *Session) Run(ctx context.Context) (Result, error) {
	report, err := s.inspector.Run(kube.WithRequestTimeout(ctx, s.requestTimeout))
	return report.Result, err
}

// Changed returns a channel that receives when a watch has shown a change since the latest run.
func (s *Session) Changed() <-chan struct{} {
	return s.inspector.Changed()
}

// Reset ends the watches and forgets the checks, so that the next run starts from nothing.
func (s *Session) Reset() {
	s.inspector.Reset()
}
