package status

import (
	"context"
	"fmt"
	"reflect"
	"slices"

	"github.com/pkg/errors"
	"github.com/spf13/pflag"
	"k8s.io/apimachinery/pkg/types"

	"github.com/cainjector/cainjector/internal/cli/flags"
	"github.com/cainjector/cainjector/internal/cluster/kube"
	"github.com/cainjector/cainjector/internal/diagnosis/probe"
	"github.com/cainjector/cainjector/internal/inspect"
	"github.com/cainjector/cainjector/internal/lease"
	"github.com/cainjector/cainjector/internal/text"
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
	client   *kube.Client
	settings flags.Settings
	question inspect.Query
	args     flags.Arguments
	leases   *lease.Reader

	progress probe.Progress
	// latest is nil until the leases have been read.
	latest *inspect.Inspector
	// announced is what the leases said when that inspector was made, and the rest is what came of that.
	announced announcements
	config    inspect.Config
	unknown   []string
}

// announcements are the settings that matter to an inspector.
type announcements struct {
	inForce lease.InForce
	all     map[types.NamespacedName]lease.Settings
}

func (c *clusterInspector) changed() <-chan struct{} {
	if c.latest != nil {
		return c.latest.Changed()
	}
	return nil
}

func (c *clusterInspector) reset() {
	if c.latest != nil {
		c.latest.Reset()
	}
}

func (c *clusterInspector) isProof() bool {
	return c.fs.Changed("trusting")
}

func (c *clusterInspector) run(ctx context.Context) (report, error) {
	leases, err := c.leases.Read(ctx)
	if err != nil {
		return report{}, errors.Wrap(err, "looking for the injector")
	}
	if latest := (announcements{leases.InForce(), leases.Announced}); c.latest == nil || !reflect.DeepEqual(latest, c.announced) {
		if err := c.configure(latest); err != nil {
			return report{}, permanent{err}
		}
		c.reset()
		c.latest = inspect.New(c.config)
	}

	c.latest.Leaderless, c.latest.NoDaemon = leases.NoneHeld(), !slices.ContainsFunc(leases.Leaders, lease.Leader.IsOurs)
	found, err := c.latest.Run(ctx)
	if err != nil && (ctx.Err() != nil || found.Time.IsZero()) {
		return report{}, err
	}

	r := newReport(found, c.strict, c.isProof())
	r.Server, r.Filters = c.client.Config.Host, c.filters()
	r.audited, r.verified, r.called = c.config.Unmanaged || len(c.config.Names)+len(c.config.Errors) > 0, c.config.Verify, c.config.Call
	r.Context, _ = c.Contexts()
	if len(c.unknown) > 0 {
		r.NotChecked = append(r.NotChecked, fmt.Sprintf("The leader is newer than this command, which goes on without %s.", text.List(c.unknown)))
	}
	if c.isProof() {
		r = c.asProof(r, found, leases, err)
	} else if r.unlisted = err != nil; r.unlisted {
		r.OK = false
	}
	if !c.isProof() {
		r.requireMatch(c.wait)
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

func (c *clusterInspector) configure(announced announcements) error {
	adopted := c.Plan.Adopt(c.settings, announced.inForce, c.fs)
	config := adopted.Inspection(c.client, c.question)
	switch {
	case c.isProof(): // A kind that is not injected into still trusts.
		config.Kinds = append(adopted.Kinds(), announcedKinds(announced.all)...)
	case !config.Unmanaged && len(c.args.BareNames(adopted.Kinds())) == 0:
		config.Kinds = adopted.Served().EnabledKinds()
	}
	config.Watch, config.Progress = c.wait || c.watch, &c.progress
	if err := c.args.Narrow(&config.Query, adopted.Kinds(), config.Kinds); err != nil {
		return err
	}
	c.announced, c.config, c.unknown = announced, config, adopted.Unknown
	return nil
}

// filters returns nil if nothing narrows the query.
func (c *clusterInspector) filters() *filters {
	f := filters{Selector: c.query.selector, Namespace: c.config.Namespace, Source: c.query.source, Targets: c.args.List()}
	if f.Selector+f.Namespace+f.Source == "" && len(f.Targets) == 0 {
		return nil
	}
	return &f
}
