package reconcile

import (
	"context"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/utils/clock"

	"github.com/cainjector/cainjector/internal/cluster/targetclient"
	"github.com/cainjector/cainjector/internal/finding"
	"github.com/cainjector/cainjector/internal/inject/resolve"
	"github.com/cainjector/cainjector/internal/target"
	"github.com/cainjector/cainjector/pkg/bundle"
)

// Client is the part of a targetclient.Client that reconciling needs.
type Client interface {
	ReadRevision(ctx context.Context, key types.NamespacedName) (*targetclient.Revision, error)
	Patch(ctx context.Context, key types.NamespacedName, body []byte) (metav1.Object, error)
	Reference(t *target.Target) *corev1.ObjectReference
}

// Cache is the part of a watch.Cache that reconciling needs.
type Cache interface {
	Get(key types.NamespacedName) *target.Target
	Relist() bool
}

// Verifier is the part of a monitor.Verifier that reconciling needs.
type Verifier interface {
	Track(id resolve.ObjectID, d Decision)
	Forget(id resolve.ObjectID)
	Findings(id resolve.ObjectID) ServerFindings
	Unused(id resolve.ObjectID, d Decision) bundle.Set
	ConfirmUnused(ctx context.Context, id resolve.ObjectID) bool
}

// ServerFindings is what the daemon reports of a target's servers.
type ServerFindings struct {
	// Warnings are the findings that have lasted long enough to be reported.
	Warnings []*finding.Finding
	// FailsAt is when calls will start to fail. A failure whose renewal is overdue takes precedence over an earlier failure.
	// RenewalDue is when a renewal should prevent the failure.
	FailsAt, RenewalDue time.Time
}

// Dependencies is what the reconcilers of all kinds have in common.
type Dependencies struct {
	Resolver *resolve.Resolver
	Verifier Verifier
	// RivalStopped returns when cert-manager's injector gave up its Lease. It returns zero unless the Lease is known to have
	// ended.
	RivalStopped func(context.Context) time.Time
	// Gate is open while this replica leads. AddGate is open while no replica can lead, and admits only the writes that add
	// a CA or remove a distrusted CA.
	Gate, AddGate *LeaderGate
	Tracker       *WriteTracker
	Events        EventRecorder
	Metrics       *Metrics
	Clock         clock.Clock
	// ResyncPeriod is the longest time between two reconciles of a target.
	ResyncPeriod time.Duration
	// ReleaseOwnership names the kinds whose field ownership is given up after a write.
	ReleaseOwnership []string
}

// Config is the configuration of one kind's reconciler.
type Config struct {
	Dependencies
	Kind  *target.Kind
	Cache Cache
	// Client returns the client for the version at which the kind is served now.
	Client func() Client
	// NewReader returns a target's view of the watched sources.
	NewReader func(types.NamespacedName) SourceReader
}

// New returns a reconciler that has seen no target.
func New(c Config) *Reconciler {
	return &Reconciler{
		Config:   &c,
		states:   &targetStates{clock: c.Clock, newReader: c.NewReader, states: map[types.NamespacedName]*targetState{}},
		writer:   &writer{Config: &c, ownershipPolicy: newOwnershipPolicy(c.Kind, c.ReleaseOwnership)},
		reporter: newReporter(&c),
	}
}
