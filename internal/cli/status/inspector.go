package status

import (
	"context"
	"reflect"
	"slices"

	"github.com/pkg/errors"
	"github.com/spf13/pflag"

	"github.com/cainjector/cainjector/internal/cli/flags"
	"github.com/cainjector/cainjector/internal/cli/installed"
	"github.com/cainjector/cainjector/internal/cluster/kube"
	"github.com/cainjector/cainjector/internal/diagnosis/probe"
	"github.com/cainjector/cainjector/internal/inspect"
	"github.com/cainjector/cainjector/internal/lease"
	"github.com/cainjector/cainjector/internal/target"
)

// inspector reports on a cluster, any number of times.
type inspector interface {
	run(context.Context) (statusReport, error)
	// changed returns a channel that receives when a watch has shown something new. The channel may be nil.
	changed() <-chan struct{}
	// reset makes the next run read and check everything again.
	reset()
}

// permanentError marks an error that waiting will not cure.
type permanentError struct{ error }

func (p permanentError) Unwrap() error { return p.error }

// clusterInspector runs the query with the settings of whichever injector leads, since --wait may be waiting for it to start.
type clusterInspector struct {
	*statusFlags
	fs        *pflag.FlagSet
	client    *kube.Client
	settings  flags.Settings
	question  inspect.Query
	args      flags.Arguments
	installed *installed.Reader

	progress probe.Progress
	// latest is nil until the injectors have been looked for.
	latest *inspect.Inspector
	// announced is what the injectors announced when latest was made. config and unknown follow from it.
	announced announcements
	config    inspect.Config
	unknown   []string
}

// announcements are the settings that matter to an inspector.
type announcements struct {
	inForce installed.InForce
	// kinds are the kinds that any confirmed injector declares.
	kinds []target.Declaration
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

func (c *clusterInspector) run(ctx context.Context) (statusReport, error) {
	injectors, err := c.installed.Read(ctx)
	if err != nil {
		return statusReport{}, errors.Wrap(err, "looking for the injector")
	}
	inForce, doubt := injectors.InForce()
	if doubt != nil && c.injectors.Chooses() {
		return statusReport{}, permanentError{doubt}
	}
	if latest := (announcements{inForce, declaredKinds(injectors.Confirmed)}); c.latest == nil || !reflect.DeepEqual(latest, c.announced) {
		if err := c.configure(latest); err != nil {
			return statusReport{}, permanentError{err}
		}
		c.reset()
		c.latest = inspect.New(c.config)
	}

	c.latest.Leaderless, c.latest.NoDaemon = injectors.NoneHeld(), !slices.ContainsFunc(injectors.Leaders(), lease.Leader.IsOurs)
	c.latest.Revocations = injectors
	found, err := c.latest.Run(ctx)
	if err != nil && (ctx.Err() != nil || found.Time.IsZero()) {
		return statusReport{}, err
	}

	r := newReport(found, c.strict, c.isProof())
	r.Server, r.Filters = c.client.Config.Host, c.filters()
	r.audited, r.verified, r.called = c.config.Unmanaged || len(c.config.Names)+len(c.config.Errors) > 0, c.config.Verify, c.config.Call
	r.Context, _ = c.Contexts()
	r.setSettings(inForce, doubt, c.unknown)
	if c.isProof() {
		r = c.asProof(r, found, injectors, err)
	} else {
		if err != nil {
			r.unlisted, r.OK = true, false
		}
		r.requireMatch(c.wait)
		if c.wait {
			r.await(c.untilRotated)
		}
	}
	if c.wait && r.OK { // The injector that was waited for may have begun to lead during this very run.
		c.installed.Reset()
		if latest, err := c.installed.Read(ctx); err == nil {
			injectors = latest
		}
	}
	r.setInjectors(injectors)
	return r, nil
}

func (c *clusterInspector) configure(announced announcements) error {
	adopted := c.Plan.Adopt(c.settings, announced.inForce.Settings, announced.inForce.Revoked, c.fs)
	config := adopted.Inspection(c.client, c.question)
	switch {
	case c.isProof(): // A kind that is not injected into still trusts.
		config.Kinds = append(adopted.Kinds(), knownKinds(announced.kinds)...)
	case !config.Unmanaged && len(c.args.BareNames(adopted.Kinds())) == 0:
		config.Kinds = adopted.Served().EnabledKinds()
	}
	config.Watch, config.Progress, config.Account = c.wait || c.watch, &c.progress, announced.inForce.Account
	if err := c.args.Narrow(&config.Query, adopted.Kinds(), config.Kinds); err != nil {
		return err
	}
	c.announced, c.config, c.unknown = announced, config, adopted.Unknown
	return nil
}

// filters returns the query's filters, or nil if it has none.
func (c *clusterInspector) filters() *filters {
	f := filters{Selector: c.query.selector, Namespace: c.config.Namespace, Source: c.query.source, Targets: c.args.List()}
	if f.Selector+f.Namespace+f.Source == "" && len(f.Targets) == 0 {
		return nil
	}
	return &f
}
