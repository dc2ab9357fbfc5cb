package injector

import (
	"cmp"
	"context"
	"net"
	"slices"
	"time"

	"github.com/pkg/errors"
	"github.com/prometheus/client_golang/prometheus"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/client-go/rest"

	"github.com/cainjector/cainjector/internal/diagnosis/cause"
	"github.com/cainjector/cainjector/internal/inject/resolve"
	"github.com/cainjector/cainjector/internal/target"
	"github.com/cainjector/cainjector/pkg/bundle"
	"github.com/cainjector/cainjector/pkg/sources"
)

// The defaults for the fields of Options that are zero.
const (
	DefaultWorkers                = 4
	DefaultResyncPeriod           = time.Hour
	DefaultMaxWatches             = 5000
	DefaultMaxWatchesPerNamespace = 100
	DefaultRestartDelay           = cause.DefaultRestartDelay
)

// RestartMode says which targets have their stale servers restarted.
type RestartMode string

// The restart modes. The zero value means RestartNever.
const (
	RestartNever RestartMode = cause.RestartNever
	// RestartAnnotated covers the injected targets whose RestartAnnotation is "true".
	RestartAnnotated RestartMode = cause.RestartAnnotated
	// RestartAlways covers the injected and the audited targets, unless their RestartAnnotation is "false".
	RestartAlways RestartMode = cause.RestartAlways
)

// Options configures an injector. The zero value serves the built-in kinds from the built-in sources.
type Options struct {
	// Kinds lists what to inject into. Nil means BuiltinKinds.
	Kinds []*Kind
	// Sources lists where CAs come from, in order of precedence. Nil means sources.Builtin.
	Sources []sources.Source

	// Namespaces, unless empty, lists the only namespaces in which sources are read.
	Namespaces []string
	// IgnoreNamespaces lists the namespaces in which sources are never read.
	IgnoreNamespaces []string

	// Retention applies to the targets for which no annotation sets a retention.
	Retention bundle.Retention
	// Distrust lists the certificates that no target may hold, whatever its source and its retention say.
	Distrust []bundle.Fingerprint
	// ReleaseOwnership names the kinds whose field ownership is given up after a write.
	// Nil means CustomResourceDefinitions, and an empty list none.
	// Unless it is empty, ownership is also given up where it would make Helm or kubectl conflict.
	ReleaseOwnership []string

	// Workers is the number of targets of each kind that are handled at once.
	Workers int
	// ResyncPeriod is the longest time between two reconciles of a target.
	ResyncPeriod time.Duration
	// WatchByName watches each source object by its name, however many there are. By default, a single watch of metadata
	// takes over when a resource has more than 200 such objects and RBAC allows that watch.
	WatchByName bool
	// MaxWatches is the most source objects that are watched by name.
	MaxWatches int
	// MaxWatchesPerNamespace is the most source objects that are watched for the targets of a single namespace.
	MaxWatchesPerNamespace int

	// VerifyInterval is how often the leader checks what each target's servers present. Zero means never.
	VerifyInterval time.Duration
	// AuditInterval is how often the leader looks at the bundles of the targets that have no annotation. Zero means never.
	AuditInterval time.Duration
	// VerifyThroughAPIServer also checks that the API server can reach each Pod. It needs the right to get pods/proxy.
	VerifyThroughAPIServer bool
	// Exclude lists the targets to leave out of audits and checks of servers, as KIND/NAME. Both may be patterns.
	Exclude []string
	// RestartStaleServers restarts a workload whose Pods have not loaded their certificate for RestartDelay. It needs a
	// VerifyInterval.
	RestartStaleServers RestartMode
	RestartDelay        time.Duration
	// Dial, if set, makes the connections to the servers that are checked.
	Dial func(ctx context.Context, network, address string) (net.Conn, error)

	// Metrics, if set, is where the injector's metrics are registered.
	Metrics prometheus.Registerer
}

// complete returns the options with their defaults filled in.
func (o Options) complete(config *rest.Config) (Options, error) {
	if o.Kinds == nil {
		o.Kinds = BuiltinKinds()
	}
	if o.Sources == nil {
		o.Sources = sources.Builtin(config, nil)
	}
	if o.ReleaseOwnership == nil {
		o.ReleaseOwnership = []string{target.KindCustomResourceDefinition}
	}
	o.Workers = cmp.Or(o.Workers, DefaultWorkers)
	o.ResyncPeriod = cmp.Or(o.ResyncPeriod, DefaultResyncPeriod)
	o.MaxWatches = cmp.Or(o.MaxWatches, DefaultMaxWatches)
	o.MaxWatchesPerNamespace = cmp.Or(o.MaxWatchesPerNamespace, DefaultMaxWatchesPerNamespace)

	o.RestartStaleServers, o.RestartDelay = cmp.Or(o.RestartStaleServers, RestartNever), cmp.Or(o.RestartDelay, DefaultRestartDelay)
	if !cause.IsRestartMode(string(o.RestartStaleServers)) {
		return o, errors.Errorf("RestartStaleServers is %q and must be never, annotated or always", o.RestartStaleServers)
	}
	if _, err := target.ParseExclusions(o.Exclude); err != nil {
		return o, errors.Wrap(err, "Exclude")
	}
	if min(o.Workers, o.MaxWatches, o.MaxWatchesPerNamespace) < 0 ||
		min(o.ResyncPeriod, o.VerifyInterval, o.AuditInterval, o.RestartDelay) < 0 {
		return o, errors.New("the number of workers, the periods and the watch limits must not be negative")
	}
	for i, kind := range o.Kinds {
		resource := kind.internal().GroupResource()
		if slices.ContainsFunc(o.Kinds[:i], func(other *Kind) bool { return other.internal().GroupResource() == resource }) {
			return o, errors.Errorf("two kinds have the resource %s", resource)
		}
	}
	o.Distrust = slices.Clone(o.Distrust)
	for i, given := range o.Distrust {
		var err error
		o.Distrust[i], err = bundle.ParseFingerprint(string(given))
		if err != nil {
			return o, errors.Wrapf(err, "Distrust[%d]", i)
		}
	}
	annotations := sets.New[string]()
	for _, source := range o.Sources {
		info := source.Info()
		if info.Name == "" || info.Annotation == "" || annotations.Has(info.Annotation) {
			return o, errors.Errorf("source %q needs a name and an annotation of its own", info.Name)
		}
		annotations.Insert(info.Annotation)
	}
	return o, nil
}

// resolverConfig returns the configuration of the resolver that completed options describe.
func (o Options) resolverConfig() resolve.Config {
	excluded, _ := target.ParseExclusions(o.Exclude) // complete has validated the items.
	return resolve.Config{
		Sources:       o.Sources,
		Scope:         resolve.Scope{Namespaces: o.Namespaces, Ignored: o.IgnoreNamespaces},
		Retention:     o.Retention,
		Distrust:      o.Distrust,
		Verifying:     o.VerifyInterval > 0,
		Excluded:      excluded,
		NeverRestarts: o.RestartStaleServers == RestartNever,
	}
}

func (o Options) restartPolicy() cause.RestartPolicy {
	return cause.NewRestartPolicy(string(o.RestartStaleServers), o.AuditInterval > 0, o.RestartDelay)
}

func (o Options) kinds() []*target.Kind {
	kinds := make([]*target.Kind, len(o.Kinds))
	for i, kind := range o.Kinds {
		kinds[i] = kind.internal()
	}
	return kinds
}
