// Package inspect runs the daemon's plan and checks from live reads, for status. Its only writes are dry runs.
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

// Ref names a target. Without a name, it means all of the kind.
type Ref struct {
	Kind *target.Kind
	Key  types.NamespacedName
}

// Query says which targets to look at, and how closely. The Query of package injector describes its fields.
type Query struct {
	Targets []Ref
	Names   []string
	// Errors, unless empty, keep the targets that they are about, or all if they are about none.
	Errors                               []probe.CallError
	Selector                             labels.Selector
	Namespace, Source                    string
	Unmanaged, Verify, Call, PortForward bool
	// Accepted are the findings that are not to count.
	Accepted target.Acceptances
	// With either of these, the question is who trusts them. A fingerprint is a certificate's, or a public key's.
	RevokedFingerprints []bundle.Fingerprint
	RevokedCertificates bundle.Set
}

// Config is a query, and the settings of the daemon that it is to agree with.
type Config struct {
	Query
	Client   *kube.Client
	Kinds    []*target.Kind
	Resolver resolve.Config
	Restarts cause.RestartPolicy
	// Account is the daemon's ServiceAccount, if that is known.
	Account types.NamespacedName
	// PublishedCA takes the API server's CA from the cluster, and not from the kubeconfig source among the Resolver's.
	PublishedCA bool
	// Dial, if set, makes the connections to the servers.
	Dial func(ctx context.Context, network, address string) (net.Conn, error)
	// Watch follows what has been read, so that a later run costs few requests.
	Watch bool
	// Progress, if set, may be read during a run.
	Progress *probe.Progress
}

// Result is all that one run of a query finds.
type Result struct {
	// Time is by the API server's clock.
	Time time.Time
	// Statuses has failing calls first, then those that will fail, and then the rest.
	Statuses []Status
	// Excluded counts the targets that Options.Exclude left out, and Unannotated those that Verify did without Unmanaged.
	Excluded, Unannotated int
	// NotChecked has a sentence on each thing that was not looked at.
	NotChecked []string
	// MissingRights lists those whose lack kept something from being checked, as in "get pods/proxy".
	MissingRights []string

	// MissingIssuers are those above the certificates of Trusting that were seen nowhere. With any, the search proves nothing.
	MissingIssuers []string
	// Distrust is what to add to Options.Distrust, to revoke what Trusting names.
	Distrust []bundle.Fingerprint
	// Quiet is for how long the inspector has seen no object trust that.
	Quiet time.Duration
}

// Report is a Result, and what its text was made from.
type Report struct {
	Result
	// Items are in the order of Statuses.
	Items  []Item
	Rights []finding.Right
}

// Inspector runs a query any number of times. It is for one goroutine at a time.
type Inspector struct {
	// Leaderless is to be set while it is known that no injector leads, so that no write that is due will be made.
	Leaderless bool
	// NoDaemon is to be set unless a cainjector is known to lead. Advice on a migration is then left out.
	NoDaemon bool
	// Revocations, if set, says where a revocation comes from.
	Revocations Revocations

	config  Config
	managed func(*target.Kind, client.Object) *target.Target
	targets map[Ref]*watch.Mirror[targetclient.Found]
	sources *sourceGetter
	servers serverChecks
	search  *search
	// listed has the targets of each kind that the present run has listed whole.
	listed  map[string][]*target.Target
	recent  *recentReads
	changed chan struct{}
}

// recentReads are those that no watch follows, and that stand for passingPeriod.
type recentReads struct {
	since time.Time
	// reader reads no Secret.
	reader    *workload.Reader
	daemon    daemonRights
	targets   kube.Once[string, []*target.Target]
	injectors kube.Once[struct{}, workload.Evidence]
	events    kube.Once[struct{}, map[types.UID]corev1.Event]
}

// New makes no request.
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

// configure has a mirror report to the inspector, and watch only if that does.
func configure[T any](s *Inspector, m *watch.Mirror[T]) {
	if !s.config.Watch {
		m.Request = nil
	}
	m.Changed = s.changed
}

// Changed has a value when a watch has shown something that the latest run has not.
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

// Run reports on the targets as they are now. A kind that may not be read gives an error together with
// the result for the others, and so does any that cannot be listed in a search for certificates.
func (s *Inspector) Run(ctx context.Context) (Report, error) {
	if s.recent == nil || time.Since(s.recent.since) >= passingPeriod {
		reader := &workload.Reader{Client: s.config.Client, SecretsIn: func(string) bool { return false }}
		s.recent = &recentReads{since: time.Now(), reader: reader, daemon: daemonRights{account: s.config.Account, reader: reader}}
	}

	s.sources.nextRun()
	found, findErr := s.find(ctx)
	if s.search == nil && utilerrors.FilterOut(findErr, apierrors.IsForbidden) != nil {
		return Report{}, findErr
	}
	e := &evaluation{Inspector: s, resolver: resolve.New(s.config.Resolver), started: time.Now()}
	e.Time, e.Items = s.config.Client.Now(), found.missing
	if len(s.config.Names)+len(s.config.Errors) > 0 {
		found.targets = e.named(ctx, found.targets, len(found.forbidden) == 0)
	}

	var err error
	if s.search != nil {
		err = e.prove(ctx, found, findErr == nil)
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
		return Report{}, err
	}
	e.addRefusals()
	e.auditBundles(ctx)
	e.explainMissingLeader(ctx)
	e.explainRevocations()
	e.addEvents(ctx, found.forbidden)
	e.Items = conclude(e.Items, s.config.Accepted)
	e.noteGaps()
	e.noteDaemonRights()
	e.noteMissingRights(found.forbidden)
	for _, i := range e.Items {
		e.Statuses = append(e.Statuses, i.Status)
		if i.Class == Excluded {
			e.Excluded++
		}
	}
	return e.Report, findErr
}
