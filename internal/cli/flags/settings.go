package flags

import (
	"cmp"
	"slices"
	"time"

	"github.com/pkg/errors"
	"github.com/spf13/pflag"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/rest"

	"github.com/cainjector/cainjector/internal/lease"
	"github.com/cainjector/cainjector/internal/target"
	"github.com/cainjector/cainjector/internal/text"
	"github.com/cainjector/cainjector/pkg/bundle"
	"github.com/cainjector/cainjector/pkg/injector"
)

// Settings returns what the daemon announces of the flags, which resolved to options.
func (p Plan) Settings(options injector.Options) lease.Settings {
	return lease.Settings{
		Sources:             slices.DeleteFunc(sourceNames(), func(name string) bool { return !p.sourceEnabled(name) }),
		Controllers:         KindNames(options.Kinds),
		ExtraKinds:          p.declarations,
		Namespaces:          options.Namespaces,
		IgnoreNamespaces:    options.IgnoreNamespaces,
		Retain:              options.Retention.String(),
		Distrust:            p.distrust,
		VerifyInterval:      metav1.Duration{Duration: options.VerifyInterval},
		AuditInterval:       metav1.Duration{Duration: options.AuditInterval},
		RestartStaleServers: p.restartMode,
		RestartDelay:        metav1.Duration{Duration: p.restartDelay},
	}
}

// assumedVerifyInterval stands in for the daemon's where that is not known, so that until-unused raises no false warning.
const assumedVerifyInterval = 5 * time.Minute

// with returns the flags with a daemon's settings in place of those that were not given. settings may be nil.
// An audit covers every kind, whichever the daemon injects into.
func (p Plan) with(settings *lease.Settings, fs *pflag.FlagSet, audit bool) Plan {
	if settings == nil {
		adopt(fs, "verify-interval", &p.verifyInterval, assumedVerifyInterval)
		adopt(fs, "restart-stale-servers", &p.restartMode, "")
		return p
	}
	adopt(fs, "sources", &p.sources, settings.Sources)
	adopt(fs, "extra-kinds", &p.declarations, settings.ExtraKinds)
	adopt(fs, p.NamespaceFlag, &p.namespaces, settings.Namespaces)
	adopt(fs, "ignore-namespaces", &p.ignoreNamespaces, settings.IgnoreNamespaces)
	adopt(fs, "retain", &p.retain, settings.Retain)
	adopt(fs, "verify-interval", &p.verifyInterval, settings.VerifyInterval.Duration)
	adopt(fs, "restart-stale-servers", &p.restartMode, cmp.Or(settings.RestartStaleServers, string(injector.RestartNever)))
	adopt(fs, "restart-delay", &p.restartDelay, cmp.Or(settings.RestartDelay.Duration, p.restartDelay))
	p.AuditInterval = settings.AuditInterval.Duration
	if audit {
		return p
	}

	// Only the kinds that the daemon knows and leaves out are turned off.
	known := KindNames(injector.BuiltinKinds())
	if !fs.Changed("extra-kinds") {
		for _, declaration := range settings.ExtraKinds {
			known = append(known, declaration.Resource)
		}
	}
	var controllers []string
	for _, name := range known {
		if !slices.Contains(settings.Controllers, name) {
			controllers = append(controllers, "-"+name)
		}
	}
	adopt(fs, "controllers", &p.controllers, append(controllers, "*"))
	return p
}

// understood returns a daemon's settings without those that this release does not know, and their names.
func understood(theirs lease.Settings) (_ *lease.Settings, unknown []string) {
	known := func(what, value string, ok bool) bool {
		if !ok {
			unknown = append(unknown, "the "+what+" "+text.Quote(value))
		}
		return ok
	}
	s := theirs
	s.Sources = slices.DeleteFunc(slices.Clone(s.Sources),
		func(name string) bool { return !known("source", name, slices.Contains(sourceNames(), name)) })
	if len(s.Sources) == 0 {
		s.Sources = sourceNames()
	}
	s.ExtraKinds = slices.DeleteFunc(slices.Clone(s.ExtraKinds), func(d target.Declaration) bool {
		_, err := d.Kind()
		return !known("kind", d.Resource, err == nil)
	})
	s.Controllers = slices.DeleteFunc(slices.Clone(s.Controllers), func(name string) bool {
		declares := func(d target.Declaration) bool { return d.Resource == name }
		if slices.ContainsFunc(theirs.ExtraKinds, declares) {
			return !slices.ContainsFunc(s.ExtraKinds, declares) // It has been named already.
		}
		return !known("kind", name, slices.Contains(KindNames(injector.BuiltinKinds()), name))
	})
	if len(s.Controllers) == 0 {
		s.Controllers = KindNames(injector.BuiltinKinds())
	}
	s.Distrust = slices.DeleteFunc(slices.Clone(s.Distrust), func(item string) bool {
		_, err := bundle.ParseFingerprint(item)
		return !known("fingerprint", item, err == nil)
	})
	if _, err := bundle.ParseRetention(s.Retain); !known("retention", s.Retain, err == nil) {
		s.Retain = bundle.Retention{}.String()
	}
	if mode := s.RestartStaleServers; !known("restart mode", mode, mode == "" || slices.Contains(restartModes, mode)) {
		s.RestartStaleServers = ""
	}
	return &s, unknown
}

func adopt[T any](fs *pflag.FlagSet, name string, value *T, theirs T) {
	if !fs.Changed(name) {
		*value = theirs
	}
}

// Adopted is what the flags amount to, together with what is in force in the cluster.
type Adopted struct {
	Options injector.Options
	// Kinds also has those that are disabled. Unknown names the daemon's settings that this release does not know.
	Kinds   []*injector.Kind
	Unknown []string
}

// Adopt resolves the flags with a daemon's settings in place of those that were not given, and with its revocations
// beside those that were. An audit covers every kind, whichever the daemon injects into.
func (p Plan) Adopt(inForce lease.InForce, fs *pflag.FlagSet, config *rest.Config, audit bool) (a Adopted, err error) {
	settings := inForce.Settings
	if settings != nil {
		settings, a.Unknown = understood(*settings)
	}
	a.Options, a.Kinds, err = new(p.with(settings, fs, audit)).Resolve(fs, config)
	a.Options.Distrust = append(a.Options.Distrust, inForce.Revoked...)
	return a, errors.Wrap(err, "using the settings on the injector's lease")
}
