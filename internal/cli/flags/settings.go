package flags

import (
	"cmp"
	"slices"
	"time"

	"github.com/spf13/pflag"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/client-go/rest"

	"github.com/cainjector/cainjector/internal/cluster/kube"
	"github.com/cainjector/cainjector/internal/diagnosis/cause"
	"github.com/cainjector/cainjector/internal/inject/resolve"
	"github.com/cainjector/cainjector/internal/inspect"
	"github.com/cainjector/cainjector/internal/lease"
	"github.com/cainjector/cainjector/internal/target"
	"github.com/cainjector/cainjector/internal/text"
	"github.com/cainjector/cainjector/pkg/bundle"
	"github.com/cainjector/cainjector/pkg/sources"
)

// assumedVerifyInterval is used if the daemon's --verify-interval is not known, so that until-unused raises no false
// warning.
const assumedVerifyInterval = 5 * time.Minute

// podCAFile is where a Pod has the CA that the cluster publishes, so that a command in a Pod need not read the ConfigMap.
const podCAFile = "/var/run/secrets/kubernetes.io/serviceaccount/ca.crt"

// Settings are the resolved values of a Plan's flags.
type Settings struct {
	Checks
	// Sources names the enabled sources, and Disabled names the disabled kinds.
	Sources, Disabled []string
	Declarations      []target.Declaration
	Scope             resolve.Scope
	Retention         bundle.Retention
	Distrust          []bundle.Fingerprint
	// ReleaseOwnership names the kinds whose field ownership is given up after a write.
	ReleaseOwnership []string
}

// Kinds returns the built-in and the declared kinds, enabled or not.
func (s Settings) Kinds() []*target.Kind {
	declared, _ := KindsOf(s.Declarations) // Only valid declarations are kept.
	return append(target.BuiltinKinds(), declared...)
}

// EnabledKinds returns the kinds that are injected into.
func (s Settings) EnabledKinds() []*target.Kind {
	return slices.DeleteFunc(s.Kinds(), func(kind *target.Kind) bool { return slices.Contains(s.Disabled, kind.Name()) })
}

// BuiltinSources returns the built-in sources. The kubeconfig source reads the CA in config.
func (s Settings) BuiltinSources(config *rest.Config) []sources.Source {
	return sources.Builtin(config, func(name string) bool { return slices.Contains(s.Sources, name) })
}

// Inspection returns the configuration of an inspector that plans as a daemon with the settings would.
func (s Settings) Inspection(client *kube.Client, query inspect.Query) inspect.Config {
	excluded, _ := target.ParseExclusions(s.Exclude) // resolve has validated the items.
	return inspect.Config{
		Query: query, Client: client, Kinds: s.EnabledKinds(), PublishedCA: client.Config.CAFile != podCAFile,
		Restarts: cause.NewRestartPolicy(s.RestartMode, s.AuditInterval > 0, s.RestartDelay),
		Resolver: resolve.Config{
			Sources: s.BuiltinSources(client.Config), Scope: s.Scope, Retention: s.Retention, Distrust: s.Distrust,
			Verifying: s.VerifyInterval > 0, Excluded: excluded, NeverRestarts: s.RestartMode == cause.RestartNever,
		},
	}
}

// Announced returns the settings in the form that the daemon publishes on its Lease.
func (s Settings) Announced() lease.Settings {
	announced := lease.Settings{
		Sources: s.Sources, Controllers: KindNames(s.EnabledKinds()), ExtraKinds: s.Declarations,
		Namespaces: s.Scope.Namespaces, IgnoreNamespaces: s.Scope.Ignored, Retain: s.Retention.String(),
		VerifyInterval: metav1.Duration{Duration: s.VerifyInterval}, AuditInterval: metav1.Duration{Duration: s.AuditInterval},
		RestartStaleServers: s.RestartMode, RestartDelay: metav1.Duration{Duration: s.RestartDelay}, ReleaseOwnership: s.ReleaseOwnership,
	}
	for _, fingerprint := range s.Distrust {
		announced.Distrust = append(announced.Distrust, string(fingerprint))
	}
	return announced
}

// Adopted are a command's settings, with the daemon's values for the flags that the user did not give.
type Adopted struct {
	Settings
	// Unserved names the kinds that the daemon does not inject into. An audit covers those kinds all the same.
	Unserved []string
	// Unknown names the daemon's settings that this release does not know.
	Unknown []string

	fs *pflag.FlagSet
}

// Adopt completes a command's own settings from the daemon's settings, which may be nil. It adds the fingerprints that are
// revoked in the cluster.
func (p *Plan) Adopt(own Settings, theirs *lease.Settings, revoked []bundle.Fingerprint, fs *pflag.FlagSet) Adopted {
	a := Adopted{Settings: own, fs: fs}
	a.Distrust = slices.Concat(own.Distrust, revoked)
	if theirs == nil {
		adopt(fs, "verify-interval", &a.VerifyInterval, assumedVerifyInterval)
		adopt(fs, "restart-stale-servers", &a.RestartMode, "")
		return a
	}

	known := slices.DeleteFunc(slices.Clone(theirs.Sources), func(name string) bool {
		return !a.recordIfUnknown("source", name, slices.Contains(sourceNames(), name))
	})
	if len(known) > 0 {
		adopt(fs, "sources", &a.Sources, slices.DeleteFunc(known, func(name string) bool { return !p.sourceEnabled(name) }))
	}
	a.adoptKinds(theirs)
	for _, item := range theirs.Distrust {
		_, err := bundle.ParseFingerprint(item)
		a.recordIfUnknown("fingerprint", item, err == nil)
	}
	retention, err := bundle.ParseRetention(theirs.Retain)
	if merging, set := p.featureGates[mergingGate]; a.recordIfUnknown("retention", theirs.Retain, err == nil) && (merging || !set) {
		adopt(fs, "retain", &a.Retention, retention)
	}
	if mode := cmp.Or(theirs.RestartStaleServers, cause.RestartNever); a.recordIfUnknown("restart mode", mode, cause.IsRestartMode(mode)) {
		adopt(fs, "restart-stale-servers", &a.RestartMode, mode)
	}
	adopt(fs, p.namespaceFlag, &a.Scope.Namespaces, theirs.Namespaces)
	adopt(fs, "ignore-namespaces", &a.Scope.Ignored, theirs.IgnoreNamespaces)
	adopt(fs, "verify-interval", &a.VerifyInterval, theirs.VerifyInterval.Duration)
	adopt(fs, "restart-delay", &a.RestartDelay, cmp.Or(theirs.RestartDelay.Duration, own.RestartDelay))
	if theirs.ReleaseOwnership != nil {
		adopt(fs, "release-ownership", &a.ReleaseOwnership, theirs.ReleaseOwnership)
	}
	a.AuditInterval = theirs.AuditInterval.Duration
	return a
}

func (a *Adopted) adoptKinds(theirs *lease.Settings) {
	daemon := Settings{Declarations: slices.DeleteFunc(slices.Clone(theirs.ExtraKinds), func(d target.Declaration) bool {
		_, err := d.Kind()
		return !a.recordIfUnknown("kind", d.Resource, err == nil)
	})}
	adopt(a.fs, "extra-kinds", &a.Declarations, daemon.Declarations)

	names := KindNames(daemon.Kinds())
	for _, name := range theirs.Controllers {
		declared := slices.ContainsFunc(theirs.ExtraKinds, func(d target.Declaration) bool { return d.Resource == name })
		a.recordIfUnknown("kind", name, declared || slices.Contains(names, name))
	}
	if a.fs.Changed("extra-kinds") { // The daemon has no say on the kinds that the user declares.
		names = KindNames(target.BuiltinKinds())
	}
	if sets.New(KindNames(daemon.Kinds())...).HasAny(theirs.Controllers...) {
		adopt(a.fs, "controllers", &a.Unserved, slices.DeleteFunc(names, sets.New(theirs.Controllers...).Has))
	}
}

// Served returns the settings without the kinds that the daemon does not inject into.
func (a Adopted) Served() Settings {
	a.Disabled = slices.Concat(a.Disabled, a.Unserved)
	return a.Settings
}

// recordIfUnknown returns known. If that is false, it records the setting in Unknown.
func (a *Adopted) recordIfUnknown(what, value string, known bool) bool {
	if !known {
		a.Unknown = append(a.Unknown, "the "+what+" "+text.Quote(value))
	}
	return known
}

func adopt[T any](fs *pflag.FlagSet, name string, value *T, theirs T) {
	if !fs.Changed(name) {
		*value = theirs
	}
}
