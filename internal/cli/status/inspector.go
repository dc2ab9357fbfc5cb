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
	"github.com/cainjector/cainjector/internal/inspect"
	"github.com/cainjector/cainjector/internal/lease"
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
	args     flags.Arguments
	leases   *lease.Reader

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
	inForce lease.InForce
	all     map[types.NamespacedName]lease.Settings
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
	if latest := (announcements{leases.InForce(), leases.Announced}); c.session == nil || !reflect.DeepEqual(latest, c.announced) {
		c.reset()
		if c.session, err = c.newSession(ctx, latest); err != nil {
			return report{}, err
		}
		c.announced = latest
		c.latest.Store(c.session)
	}

	inspect.SetLeaderless(c.session, leases.Leaders != nil && len(leases.Leaders)+len(leases.Unconfirmed) == 0)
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
	query := c.question
	adopted, err := c.Plan.Adopt(announced.inForce, c.fs, c.env.Config, true)
	if err == nil && !query.Unmanaged && len(c.args.BareNames(adopted.Kinds)) == 0 {
		adopted, err = c.Plan.Adopt(announced.inForce, c.fs, c.env.Config, false)
	}
	if err != nil {
		return nil, err
	}

	options, kinds := adopted.Options, adopted.Options.Kinds
	if c.isProof() {
		options.Kinds = adopted.Kinds // A kind that is not injected into still trusts.
		query.Trusting.Kinds = announcedKinds(announced.all)
		kinds = slices.Concat(adopted.Kinds, query.Trusting.Kinds)
	}
	if err := c.args.Narrow(&query, adopted.Kinds, kinds); err != nil {
		return nil, permanent{err}
	}
	c.asked, c.options, c.unknown = query, options, adopted.Unknown
	return query.NewSession(ctx, c.env.Config, options, c.wait || c.watch)
}

// filters returns nil if nothing narrows the query.
func (c *clusterInspector) filters() *filters {
	f := filters{Selector: c.query.selector, Namespace: c.asked.Namespace, Source: c.query.source, Targets: c.args.List()}
	if f.Selector+f.Namespace+f.Source == "" && len(f.Targets) == 0 {
		return nil
	}
	return &f
}
