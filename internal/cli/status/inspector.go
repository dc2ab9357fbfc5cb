package status

import (
	"context"
	"fmt"
	"reflect"
	"slices"
	"sync/atomic"

	"github.com/pkg/errors"
	"github.com/spf13/pflag"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/types"

	"github.com/cainjector/cainjector/internal/cli/flags"
	"github.com/cainjector/cainjector/internal/daemon"
	"github.com/cainjector/cainjector/internal/inspect"
	"github.com/cainjector/cainjector/internal/text"
	"github.com/cainjector/cainjector/pkg/injector"
)

// inspector reports on a cluster, any number of times.
type inspector interface {
	run(context.Context) (report, error)
	// changed has a value when a watch has shown something new. It may be nil.
	changed() <-chan struct{}
	// reset has the next run read and check everything.
	reset()
}

// permanent marks an error that waiting will not cure.
type permanent struct{ error }

func (p permanent) Unwrap() error { return p.error }

// clusterInspector runs the query with the settings of whichever injector leads, since --wait may be waiting for it to start.
type clusterInspector struct {
	*statusFlags
	fs       *pflag.FlagSet
	env      flags.Environment
	question injector.Query
	args     arguments
	leases   *daemon.LeaseReader

	// latest is the session too, for the goroutine that shows progress.
	latest  atomic.Pointer[injector.Session]
	session *injector.Session
	// announced is what the leases said when the session was made, and the rest is what came of that.
	announced announcements
	asked     injector.Query
	options   injector.Options
	unknown   []string
}

// announcements are the settings that matter to a session.
type announcements struct {
	leader *daemon.Settings
	all    map[types.NamespacedName]daemon.Settings
}

func (c *clusterInspector) changed() <-chan struct{} {
	if c.session == nil {
		return nil
	}
	return c.session.Changed()
}

func (c *clusterInspector) reset() {
	if c.session != nil {
		c.session.Reset()
	}
}

func (c *clusterInspector) progress() (examined, found int64) {
	if session := c.latest.Load(); session != nil {
		return inspect.ProgressOf(session)
	}
	return 0, 0
}

func (c *clusterInspector) isProof() bool {
	return c.fs.Changed("trusting")
}

func (c *clusterInspector) run(ctx context.Context) (report, error) {
	leases, err := c.leases.Read(ctx)
	if err != nil && !apierrors.IsForbidden(err) {
		return report{}, errors.Wrap(err, "looking for the injector")
	}
	if latest := (announcements{settingsOf(leases.Leaders), leases.Announced}); c.session == nil || !reflect.DeepEqual(latest, c.announced) {
		c.reset()
		if c.session, err = c.newSession(ctx, latest); err != nil {
			return report{}, err
		}
		c.announced = latest
		c.latest.Store(c.session)
	}

	found, err := c.session.Run(ctx)
	if err != nil && (ctx.Err() != nil || found.Time.IsZero()) {
		return report{}, err
	}

	r := newReport(found, c.strict, c.isProof())
	r.Server, r.Filters, r.audited, r.verified, r.called = c.env.Config.Host, c.filters(), c.asked.Unmanaged, c.asked.Verify, c.asked.Call
	r.audited = r.audited || len(c.asked.Names) > 0
	r.Context, _ = c.Connection.Contexts()
	if len(c.unknown) > 0 {
		r.NotChecked = append(r.NotChecked, fmt.Sprintf("The leader is newer than this command, which goes on without %s.", text.List(c.unknown)))
	}
	if c.isProof() {
		r = c.asProof(r, found, leases, err)
	} else if r.unlisted = err != nil; r.unlisted {
		r.OK = false
	}
	if c.wait && !c.isProof() {
		r.await(c.untilRotated)
	}
	if c.wait && r.OK { // The injector that was waited for may have begun to lead during this very run.
		c.leases.Reset()
		if latest, err := c.leases.Read(ctx); err == nil {
			leases = latest
		}
	}
	r.setLeases(leases)
	return r, nil
}

func (c *clusterInspector) newSession(ctx context.Context, announced announcements) (*injector.Session, error) {
	settings := announced.leader
	if c.unknown = nil; settings != nil {
		settings, c.unknown = flags.Understood(*settings)
	}
	resolve := func(audit bool) (injector.Options, []*injector.Kind, error) {
		return new(c.Plan.With(settings, c.fs, audit)).Resolve(c.fs, c.env.Config)
	}
	_, all, _ := resolve(true) // The same errors come again below.
	query := c.question
	targets, names := c.args.resolve(all)
	options, _, err := resolve(query.Unmanaged || len(names) > 0)
	if err != nil {
		return nil, errors.Wrap(err, "using the settings on the injector's lease")
	}
	kinds := options.Kinds
	if query.Names = names; c.isProof() {
		options.Kinds = all // A kind that is not injected into still trusts.
		query.Trusting.Kinds = announcedKinds(announced.all)
		kinds = slices.Concat(all, query.Trusting.Kinds)
	}
	if query.Targets, err = resolveTargets(targets, kinds); err != nil {
		return nil, permanent{err}
	}
	c.asked, c.options = query, options
	return query.NewSession(ctx, c.env.Config, options, c.wait || c.watch)
}

// filters returns nil if nothing narrows the query.
func (c *clusterInspector) filters() *filters {
	f := filters{Selector: c.query.selector, Namespace: c.asked.Namespace, Source: c.query.source, Targets: slices.Concat(c.args.words, c.args.names)}
	if f.Selector+f.Namespace+f.Source == "" && len(f.Targets) == 0 {
		return nil
	}
	return &f
}
