// Package inspect runs the daemon's plan and checks from live reads, and gives each target a verdict. Its only writes are
// dry runs.
//
// The status and inject commands run an Inspector, and so does injector.Query. The Inspector calls packages resolve, plan
// and diagnosis, as the daemon does.
package inspect

import (
	"context"
	"net"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/types"
	utilerrors "k8s.io/apimachinery/pkg/util/errors"
	"k8s.io/utils/clock"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/cainjector/cainjector/internal/cluster/kube"
	"github.com/cainjector/cainjector/internal/cluster/targetclient"
	"github.com/cainjector/cainjector/internal/cluster/watch"
	"github.com/cainjector/cainjector/internal/diagnosis"
	"github.com/cainjector/cainjector/internal/diagnosis/cause"
	"github.com/cainjector/cainjector/internal/diagnosis/probe"
	"github.com/cainjector/cainjector/internal/diagnosis/workload"
	"github.com/cainjector/cainjector/internal/finding"
	"github.com/cainjector/cainjector/internal/inject/resolve"
	"github.com/cainjector/cainjector/internal/target"
	"github.com/cainjector/cainjector/pkg/bundle"
	"github.com/cainjector/cainjector/pkg/sources"
)

// Ref names a target. Without a name, it means all targets of the kind.
type Ref struct {
	Kind *target.Kind
	Key  types.NamespacedName
}

// Query says which targets to look at, and how closely. The Query of package injector describes its fields.
type Query struct {
	Targets []Ref
	Names   []string
	// Errors, unless empty, keeps the targets that the errors are about. If the errors are about no target, all targets are
	// kept.
	Errors                               []probe.CallError
	Selector                             labels.Selector
	Namespace, Source                    string
	Unmanaged, Verify, Call, PortForward bool
	// Accepted are the findings that do not affect the exit status.
	Accepted target.Acceptances
	// If either of these fields is set, the query searches for the objects that trust those certificates. A fingerprint is
	// that of a certificate or of a public key.
	RevokedFingerprints []bundle.Fingerprint
	RevokedCertificates bundle.Set
}

// Config is a query, and the settings of the daemon that the query should agree with.
type Config struct {
	Query
	Client   *kube.Client
	Kinds    []*target.Kind
	Resolver resolve.Config
	Restarts cause.RestartPolicy
	// Account is the daemon's ServiceAccount, if that is known.
	Account types.NamespacedName
	// PublishedCA takes the API server's CA from the cluster's kube-root-ca.crt, and not from the kubeconfig.
	PublishedCA bool
	// Dial, if set, makes the connections to the servers.
	Dial func(ctx context.Context, network, address string) (net.Conn, error)
	// Watch watches the objects that have been read, so that a later run costs few requests.
	Watch bool
	// Progress, if set, is updated during a run.
	Progress *probe.Progress
}

// Result is everything that one run of a query finds.
type Result struct {
	// Time is when the run began, by the API server's clock.
	Time time.Time
	// Statuses has the targets whose calls fail first, then the targets whose calls will fail, and then the rest.
	Statuses []Status
	// Excluded counts the targets that Options.Exclude left out. Unannotated counts the unannotated targets that were left
	// out because Verify was set without Unmanaged.
	Excluded, Unannotated int
	// NotChecked has a sentence on each thing that was not checked.
	NotChecked []string
	// MissingRights lists the rights whose lack prevented a check, as in "get pods/proxy".
	MissingRights []string

	// MissingIssuers are the issuers above the certificates of Query.Trusting that were not found anywhere. If there is such
	// an issuer, the search proves nothing.
	MissingIssuers []string
	// Distrust lists the fingerprints to add to Options.Distrust, in order to revoke the certificates of Query.Trusting.
	Distrust []bundle.Fingerprint
	// Quiet is how long the inspector has seen no object trust the certificates of Query.Trusting.
	Quiet time.Duration
}

// Inspection is a Result, with the findings and the rights as values that have not yet become text.
type Inspection struct {
	Result
	// Targets are in the order of Statuses.
	Targets []TargetStatus
	Rights  []finding.Right
}

// Inspector runs a query any number of times. It is not safe for concurrent use.
type Inspector struct {
	// Leaderless should be set while it is known that no injector leads, so that a write that is due will not be made.
	Leaderless bool
	// NoDaemon should be set unless a cainjector is known to lead. Advice on a migration is then left out.
	NoDaemon bool
	// Revocations, if set, says where a revocation comes from.
	Revocations Revocations

	config  Config
	managed func(*target.Kind, client.Object) *target.Target
	targets map[Ref]*watch.Mirror[targetclient.Found]
	sources *sourceGetter
	servers serverChecks
	search  *search
	// listed has the targets of each kind that the current run has listed whole.
	listed  map[string][]*target.Target
	recent  *recentReads
	changed chan struct{}
}

// recentReads caches the reads that no watch follows, for passingPeriod.
type recentReads struct {
	since time.Time
	// reader reads no Secret.
	reader    *workload.Reader
	daemon    daemonRights
	targets   kube.Once[string, []*target.Target]
	injectors kube.Once[struct{}, workload.Evidence]
	events    kube.Once[struct{}, map[types.UID]corev1.Event]
}

// New returns an inspector that makes no request until Run is called.
func New(config Config) *Inspector {
	config.Unmanaged = config.Unmanaged || len(config.Names)+len(config.Errors) > 0
	s := &Inspector{
		config:  config,
		managed: resolve.New(config.Resolver).Target,
		targets: map[Ref]*watch.Mirror[targetclient.Found]{},

		changed: make(chan struct{}, 1),
	}
	s.servers.checker = diagnosis.Checker{
		Prober: probe.Prober{
			Client: config.Client, Dial: config.Dial, PortForward: config.PortForward, ThroughAPIServer: true, Progress: config.Progress,
		},
		SecretsIn: config.Resolver.Scope.Has, CertificatesIn: func(string) bool { return true },
		Restarts: config.Restarts, Excluded: config.Resolver.Excluded, Now: config.Client.Now,
		List: s.list, Investigate: true, Call: config.Call, Errors: config.Errors,
	}
	live := watch.NewLive(config.Client, clock.RealClock{})
	s.sources = &sourceGetter{inspector: s, live: live, mirrors: map[sources.Ref]*watch.Mirror[watch.SourceResult]{}}
	if config.PublishedCA {
		s.config.Resolver.Sources = withClusterCA(config.Resolver.Sources, s.sources)
	}
	if len(config.RevokedFingerprints)+len(config.RevokedCertificates) > 0 {
		s.search = newSearch(config.RevokedFingerprints, config.RevokedCertificates)
	}
	return s
}

// configure makes a mirror signal its changes to the inspector, and watch only if the inspector watches.
func configure[T any](s *Inspector, m *watch.Mirror[T]) {
	if !s.config.Watch {
		m.Request = nil
	}
	m.Changed = s.changed
}

// Changed returns a channel that receives when a watch has shown a change since the latest run.
func (s *Inspector) Changed() <-chan struct{} {
	return s.changed
}

// Reset ends the watches and forgets the checks, so that the next run starts from nothing.
func (s *Inspector) Reset() {
	for _, m := range s.targets {
		m.Stop()
	}
	for _, m := range s.sources.mirrors {
		m.Stop()
	}
	s.servers, s.recent = serverChecks{checker: s.servers.checker}, nil
}

// Run reports on the targets as they are now. If a kind may not be read, Run returns the result for the other kinds together
// with an error. In a search for certificates, it does so for a kind that cannot be listed for any reason.
func (s *Inspector) Run(ctx context.Context) (Inspection, error) {
	if s.recent == nil || time.Since(s.recent.since) >= passingPeriod {
		reader := &workload.Reader{Client: s.config.Client, SecretsIn: func(string) bool { return false }}
		s.recent = &recentReads{since: time.Now(), reader: reader, daemon: daemonRights{account: s.config.Account, reader: reader}}
	}

	s.sources.nextRun()
	found, findErr := s.find(ctx)
	if s.search == nil && utilerrors.FilterOut(findErr, apierrors.IsForbidden) != nil {
		return Inspection{}, findErr
	}
	e := &evaluation{Inspector: s, resolver: resolve.New(s.config.Resolver), started: time.Now()}
	e.Time, e.Targets = s.config.Client.Now(), found.missing
	if len(s.config.Names)+len(s.config.Errors) > 0 {
		found.targets = e.named(ctx, found.targets, len(found.forbidden) == 0)
	}

	var err error
	if s.search != nil {
		err = e.searchHolders(ctx, found, findErr == nil)
	} else {
		err = e.evaluate(ctx, found.targets)
	}
	if err == nil && s.config.Verify {
		err = e.verifyChain(ctx)
		if !s.config.Watch {
			e.explainCertificates(ctx)
		}
	}
	if err != nil {
		return Inspection{}, err
	}
	e.addRefusals()
	e.auditBundles(ctx)
	e.explainMissingLeader(ctx)
	e.explainRevocations()
	e.addEvents(ctx, found.forbidden)
	e.Targets = conclude(e.Targets, s.config.Accepted)
	e.noteGaps()
	e.noteDaemonRights()
	e.noteMissingRights(found.forbidden)
	for _, i := range e.Targets {
		e.Statuses = append(e.Statuses, i.Status)
		if i.Class == Excluded {
			e.Excluded++
		}
	}
	return e.Inspection, findErr
}
