package flags

import (
	"cmp"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/pkg/errors"
	"github.com/spf13/pflag"
	"k8s.io/client-go/rest"
	cliflag "k8s.io/component-base/cli/flag"

	"github.com/cainjector/cainjector/internal/cli/command"
	"github.com/cainjector/cainjector/internal/target"
	"github.com/cainjector/cainjector/internal/text"
	"github.com/cainjector/cainjector/pkg/bundle"
	"github.com/cainjector/cainjector/pkg/injector"
	"github.com/cainjector/cainjector/pkg/sources"
)

const mergingGate = "CAInjectorMerging"

// featureGates are those that cert-manager's injector accepts. Only mergingGate has an effect.
var featureGates = []string{mergingGate, "ServerSideApply", "AllAlpha", "AllBeta"}

var restartModes = []string{string(injector.RestartNever), string(injector.RestartAnnotated), string(injector.RestartAlways)}

// Plan shape what a target should hold. The daemon and status share them.
type Plan struct {
	sources, controllers                        []string
	namespaces, ignoreNamespaces                []string
	distrust                                    []string
	retain, extraKinds                          string
	verifyInterval, AuditInterval, restartDelay time.Duration
	restartMode                                 string
	exclude                                     []string

	// NamespaceFlag, if set, replaces "namespace" as the name of the flag that limits where sources are read.
	NamespaceFlag string
	// declarations are what the file of extraKinds holds.
	declarations []target.Declaration

	// cert-manager's switches, by the name of the source or kind. They can only turn it off.
	switches     map[string]*bool
	featureGates map[string]bool
}

// AddTo adds the flags to their groups.
func (p *Plan) AddTo(groups *cliflag.NamedFlagSets) {
	fs := groups.FlagSet("injection")
	fs.StringSliceVar(&p.sources, "sources", []string{"*"},
		"The sources to read, such as '*,-secret'. The first mention of a name wins and * covers the rest. Names: "+
			strings.Join(sourceNames(), ", ")+".")
	fs.StringSliceVar(&p.controllers, "controllers", []string{"*"},
		"The kinds to inject into, in the same form. Names: "+strings.Join(KindNames(injector.BuiltinKinds()), ", ")+
			". A declared kind runs unless it is named with a minus.")
	fs.StringVar(&p.extraKinds, "extra-kinds", "", "A YAML file that declares more kinds to inject into.")
	p.NamespaceFlag = cmp.Or(p.NamespaceFlag, "namespace")
	fs.StringSliceVar(&p.namespaces, p.NamespaceFlag, nil, "Read sources only in these namespaces. Without it, in all.")
	fs.StringSliceVar(&p.ignoreNamespaces, "ignore-namespaces", nil, "Never read sources in these namespaces.")
	fs.StringVar(&p.retain, "retain", bundle.Retention{}.String(),
		"How long a certificate stays in a target after it has left its source: until-expiry, until-unused, or a duration such as 0s or 48h.")
	fs.StringSliceVar(&p.distrust, "distrust", nil, "The SHA-256 fingerprints of certificates, or of public keys, that no target may hold.")
	fs.DurationVar(&p.verifyInterval, "verify-interval",
		0, "How often the daemon checks what each target's servers present. 0 means never.")

	fs.StringSliceVar(&p.exclude, "exclude",
		nil, "Targets to leave out of audits and checks of servers, as KIND/NAME. Both may be patterns, as in 'vwc/gke-*'.")
	fs.StringVar(&p.restartMode, "restart-stale-servers",
		string(injector.RestartNever), "Whose servers the daemon restarts if they do not load a new certificate: never, annotated or always.")
	fs.DurationVar(&p.restartDelay, "restart-delay", injector.DefaultRestartDelay,
		"How long a server whose calls still pass is given to load it.")
	p.addCompatibleTo(groups.FlagSet(compatibleGroup))
}

func (p *Plan) addCompatibleTo(fs *pflag.FlagSet) {
	p.switches = map[string]*bool{
		"certificate": fs.Bool("enable-certificates-data-source", true, "If false, the same as -certificate in --sources."),
	}
	for _, name := range KindNames(injector.BuiltinKinds()) {
		p.switches[name] = fs.Bool(injectableFlag(name), true, "If false, the same as -"+name+" in --controllers.")
	}
	fs.Var(cliflag.NewMapStringBool(&p.featureGates), "feature-gates",
		mergingGate+"=false is the same as --retain=0s. ServerSideApply is ignored.")
}

func injectableFlag(kind string) string {
	return "enable-" + kind + "s-injectable"
}

// Resolve returns the options, and all kinds that there are, enabled or not.
func (p *Plan) Resolve(fs *pflag.FlagSet, config *rest.Config) (injector.Options, []*injector.Kind, error) {
	declared, kindsErr := KindsOf(p.declarations)
	all := append(injector.BuiltinKinds(), declared...)
	only, onlyErr := Namespaces(p.NamespaceFlag, p.namespaces)
	ignored, ignoredErr := Namespaces("ignore-namespaces", p.ignoreNamespaces)
	retention, retentionErr := p.retention(fs.Changed("retain"))
	errs := []error{kindsErr, Gate(p.sources).Check("sources", sourceNames()), Gate(p.controllers).Check("controllers", KindNames(all)),
		onlyErr, ignoredErr, retentionErr}

	options := injector.Options{Sources: sources.Builtin(config, p.sourceEnabled), Namespaces: only, IgnoreNamespaces: ignored,
		Retention: retention, VerifyInterval: p.verifyInterval}
	for _, value := range p.distrust {
		fingerprint, err := bundle.ParseFingerprint(value)
		options.Distrust, errs = append(options.Distrust, fingerprint), append(errs, errors.Wrapf(err, "--distrust lists %s", text.Quote(value)))
	}
	options.Exclude, options.AuditInterval = p.exclude, p.AuditInterval
	options.RestartStaleServers, options.RestartDelay = injector.RestartMode(p.restartMode), p.restartDelay
	_, excludeErr := target.ParseExclusions(p.exclude)
	errs = append(errs, NotNegative("verify-interval", p.verifyInterval), errors.Wrap(excludeErr, "--exclude"),
		Positive("restart-delay", p.restartDelay))
	if !slices.Contains(restartModes, p.restartMode) && (p.restartMode != "" || fs.Changed("restart-stale-servers")) {
		errs = append(errs, errors.Errorf("--restart-stale-servers is %q and must be never, annotated or always", p.restartMode))
	}
	for _, kind := range all {
		if p.kindEnabled(kind.Name(), slices.Contains(declared, kind)) {
			options.Kinds = append(options.Kinds, kind)
		}
	}
	if len(options.Kinds) == 0 {
		errs = append(errs, errors.Errorf("--controllers: no kind is enabled; to leave one out, write '*,-NAME'"))
	}
	if !slices.ContainsFunc(sourceNames(), p.sourceEnabled) {
		errs = append(errs, errors.Errorf("--sources: no source is enabled; to leave one out, write '*,-NAME'"))
	}
	return options, all, command.Aggregate(errs...)
}

func (p *Plan) sourceEnabled(name string) bool {
	return Gate(p.sources).Enabled(name) && (p.switches[name] == nil || *p.switches[name])
}

func (p *Plan) kindEnabled(name string, declared bool) bool {
	if declared {
		enabled, mentioned := Gate(p.controllers).mention(name)
		return enabled || !mentioned
	}
	return Gate(p.controllers).Enabled(name) && *p.switches[name]
}

func (p *Plan) retention(explicit bool) (bundle.Retention, error) {
	var errs []error
	for _, name := range slices.Sorted(maps.Keys(p.featureGates)) {
		if !slices.Contains(featureGates, name) {
			errs = append(errs, errors.Errorf("--feature-gates: unknown gate %q; the gates are %s", name, strings.Join(featureGates, ", ")))
		}
	}
	retention, err := bundle.ParseRetention(p.retain)
	errs = append(errs, errors.Wrapf(err, "--retain is %q", p.retain))

	if merging, set := p.featureGates[mergingGate]; merging || !set {
		return retention, command.Aggregate(errs...)
	}
	if explicit && err == nil && retention != bundle.RetainFor(0) {
		errs = append(errs, errors.Errorf("--retain=%s contradicts %s=false, which means --retain=0s; give only one", retention, mergingGate))
	}
	return bundle.RetainFor(0), command.Aggregate(errs...)
}

func sourceNames() []string {
	var names []string
	for _, source := range sources.Builtin(&rest.Config{}, nil) {
		names = append(names, source.Info().Name)
	}
	return names
}

// KindNames returns the name of each.
func KindNames(kinds []*injector.Kind) []string {
	names := make([]string, len(kinds))
	for i, kind := range kinds {
		names[i] = kind.Name()
	}
	return names
}
