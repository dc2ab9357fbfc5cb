package cli

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/spf13/pflag"
	"k8s.io/apimachinery/pkg/util/duration"

	"github.com/cainjector/cainjector/internal/daemon"
	"github.com/cainjector/cainjector/internal/text"
	"github.com/cainjector/cainjector/pkg/bundle"
	"github.com/cainjector/cainjector/pkg/injector"
)

// assumedVerifyInterval stands in for the daemon's where that is not known, so that until-unused raises no false warning.
const assumedVerifyInterval = 5 * time.Minute

// with returns the flags with a daemon's settings in place of those that were not given. settings may be nil.
// An audit covers every kind, whichever the daemon injects into.
func (p planFlags) with(settings *daemon.Settings, flags *pflag.FlagSet, audit bool) planFlags {
	if settings == nil {
		adopt(flags, "verify-interval", &p.verifyInterval, assumedVerifyInterval)
		adopt(flags, "restart-stale-servers", &p.restartMode, "")
		return p
	}
	adopt(flags, "sources", &p.sources, settings.Sources)
	adopt(flags, "extra-kinds", &p.declarations, settings.ExtraKinds)
	adopt(flags, "namespace", &p.namespaces, settings.Namespaces)
	adopt(flags, "ignore-namespaces", &p.ignoreNamespaces, settings.IgnoreNamespaces)
	adopt(flags, "retain", &p.retain, settings.Retain)
	adopt(flags, "distrust", &p.distrust, settings.Distrust)
	adopt(flags, "verify-interval", &p.verifyInterval, settings.VerifyInterval.Duration)
	adopt(flags, "restart-stale-servers", &p.restartMode, cmp.Or(settings.RestartStaleServers, string(injector.RestartNever)))
	adopt(flags, "restart-delay", &p.restartDelay, cmp.Or(settings.RestartDelay.Duration, p.restartDelay))
	p.auditInterval = settings.AuditInterval.Duration
	if audit {
		return p
	}

	// Only the kinds that the daemon knows and leaves out are turned off.
	known := kindNames(injector.BuiltinKinds())
	if !flags.Changed("extra-kinds") {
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
	adopt(flags, "controllers", &p.controllers, append(controllers, "*"))
	return p
}

// understood returns a daemon's settings without those that this release does not know, and their names.
func understood(theirs daemon.Settings) (_ *daemon.Settings, unknown []string) {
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
	s.ExtraKinds = slices.DeleteFunc(slices.Clone(s.ExtraKinds), func(d injector.Declaration) bool {
		_, err := d.Kind()
		return !known("kind", d.Resource, err == nil)
	})
	s.Controllers = slices.DeleteFunc(slices.Clone(s.Controllers), func(name string) bool {
		declares := func(d injector.Declaration) bool { return d.Resource == name }
		if slices.ContainsFunc(theirs.ExtraKinds, declares) {
			return !slices.ContainsFunc(s.ExtraKinds, declares) // It has been named already.
		}
		return !known("kind", name, slices.Contains(kindNames(injector.BuiltinKinds()), name))
	})
	if len(s.Controllers) == 0 {
		s.Controllers = kindNames(injector.BuiltinKinds())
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

func adopt[T any](flags *pflag.FlagSet, name string, value *T, theirs T) {
	if !flags.Changed(name) {
		*value = theirs
	}
}

// settingsOf returns those of the one cainjector that leads. With several, there is no telling which is meant.
func settingsOf(leaders []daemon.Leader) *daemon.Settings {
	ours := slices.DeleteFunc(slices.Clone(leaders), func(l daemon.Leader) bool { return l.Settings == nil })
	if len(ours) != 1 {
		return nil
	}
	return ours[0].Settings
}

// describeLeaders returns the first line of status.
func describeLeaders(leaders []daemon.Leader, now time.Time) string {
	if len(leaders) == 0 {
		return "No injector is running: none holds a lease."
	}
	var sentences []string
	for _, l := range leaders {
		who := "cert-manager's injector is running"
		if l.Settings != nil {
			who = "cainjector " + text.Clip(l.Version, maxNameLength) + " is leading"
		}
		pod, _, _ := strings.Cut(l.Holder, "_")
		sentences = append(sentences, fmt.Sprintf("%s on %s (lease %s, renewed %s ago).",
			who, text.Clip(pod, maxNameLength), l.Lease, duration.HumanDuration(max(0, now.Sub(l.Renewed)))))
	}
	if settingsOf(leaders) == nil && slices.ContainsFunc(leaders, func(l daemon.Leader) bool { return l.Settings != nil }) {
		sentences = append(sentences, "As there are several, the settings of none are used.")
	}
	return strings.Join(sentences, " ")
}

const maxNameLength = 63
