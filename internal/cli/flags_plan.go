package cli

import (
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/pkg/errors"
	"github.com/spf13/pflag"
	"k8s.io/apimachinery/pkg/util/validation"
	"k8s.io/client-go/rest"
	cliflag "k8s.io/component-base/cli/flag"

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

// planFlags shape what a target should hold. The daemon and status share them.
type planFlags struct {
	sources, controllers                        []string
	namespaces, ignoreNamespaces                []string
	distrust                                    []string
	retain, extraKinds                          string
	verifyInterval, auditInterval, restartDelay time.Duration
	restartMode                                 string
	exclude                                     []string

	// declarations are what the file of extraKinds holds.
	declarations []injector.Declaration

	// cert-manager's switches, by the name of the source or kind. They can only turn it off.
	switches     map[string]*bool
	featureGates map[string]bool
}

func (p *planFlags) addTo(groups *cliflag.NamedFlagSets) {
	flags := groups.FlagSet("injection")
	flags.StringSliceVar(&p.sources, "sources", []string{"*"},
		"The sources to read, such as '*,-secret'. The first mention of a name wins and * covers the rest. Names: "+
			strings.Join(sourceNames(), ", ")+".")
	flags.StringSliceVar(&p.controllers, "controllers", []string{"*"},
		"The kinds to inject into, in the same form. Names: "+strings.Join(kindNames(injector.BuiltinKinds()), ", ")+
			". A declared kind runs unless it is named with a minus.")
	flags.StringVar(&p.extraKinds, "extra-kinds", "", "A YAML file that declares more kinds to inject into.")
	flags.StringSliceVar(&p.namespaces, "namespace", nil, "Read sources only in these namespaces. Without it, in all.")
	flags.StringSliceVar(&p.ignoreNamespaces, "ignore-namespaces", nil, "Never read sources in these namespaces.")
	flags.StringVar(&p.retain, "retain", bundle.Retention{}.String(),
		"How long a certificate stays in a target after it has left its source: until-expiry, until-unused, or a duration such as 0s or 48h.")
	flags.StringSliceVar(&p.distrust, "distrust", nil, "The SHA-256 fingerprints of certificates, or of public keys, that no target may hold.")
	flags.DurationVar(&p.verifyInterval, "verify-interval",
		0, "How often the daemon checks what each target's servers present. 0 means never.")

	flags.StringSliceVar(&p.exclude, "exclude",
		nil, "Targets to leave out of audits and checks of servers, as KIND/NAME. Both may be patterns, as in 'vwc/gke-*'.")
	flags.StringVar(&p.restartMode, "restart-stale-servers",
		string(injector.RestartNever), "Whose servers the daemon restarts if they do not load a new certificate: never, annotated or always.")
	flags.DurationVar(&p.restartDelay, "restart-delay", injector.DefaultRestartDelay,
		"How long a server whose calls still pass is given to load it.")
	p.addCompatibleTo(groups.FlagSet(compatibleGroup))
}

func (p *planFlags) addCompatibleTo(flags *pflag.FlagSet) {
	p.switches = map[string]*bool{
		"certificate": flags.Bool("enable-certificates-data-source", true, "If false, the same as -certificate in --sources."),
	}
	for _, name := range kindNames(injector.BuiltinKinds()) {
		p.switches[name] = flags.Bool(injectableFlag(name), true, "If false, the same as -"+name+" in --controllers.")
	}
	flags.Var(cliflag.NewMapStringBool(&p.featureGates), "feature-gates",
		mergingGate+"=false is the same as --retain=0s. ServerSideApply is ignored.")
}

func injectableFlag(kind string) string {
	return "enable-" + kind + "s-injectable"
}

// resolve returns the options, and all kinds that there are, enabled or not.
func (p *planFlags) resolve(flags *pflag.FlagSet, config *rest.Config) (injector.Options, []*injector.Kind, error) {
	declared, kindsErr := kindsOf(p.declarations)
	all := append(injector.BuiltinKinds(), declared...)
	only, onlyErr := namespaces("namespace", p.namespaces)
	ignored, ignoredErr := namespaces("ignore-namespaces", p.ignoreNamespaces)
	retention, retentionErr := p.retention(flags.Changed("retain"))
	errs := []error{kindsErr, gate(p.sources).check("sources", sourceNames()), gate(p.controllers).check("controllers", kindNames(all)),
		onlyErr, ignoredErr, retentionErr}

	options := injector.Options{Sources: sources.Builtin(config, p.sourceEnabled), Namespaces: only, IgnoreNamespaces: ignored,
		Retention: retention, VerifyInterval: p.verifyInterval}
	for _, value := range p.distrust {
		fingerprint, err := bundle.ParseFingerprint(value)
		options.Distrust, errs = append(options.Distrust, fingerprint), append(errs, errors.Wrapf(err, "--distrust lists %s", text.Quote(value)))
	}
	options.Exclude, options.AuditInterval = p.exclude, p.auditInterval
	options.RestartStaleServers, options.RestartDelay = injector.RestartMode(p.restartMode), p.restartDelay
	_, excludeErr := target.ParseExclusions(p.exclude)
	errs = append(errs, notNegative("verify-interval", p.verifyInterval), errors.Wrap(excludeErr, "--exclude"),
		positive("restart-delay", p.restartDelay))
	if !slices.Contains(restartModes, p.restartMode) && (p.restartMode != "" || flags.Changed("restart-stale-servers")) {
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
	return options, all, aggregate(errs...)
}

func (p *planFlags) sourceEnabled(name string) bool {
	return gate(p.sources).enabled(name) && (p.switches[name] == nil || *p.switches[name])
}

func (p *planFlags) kindEnabled(name string, declared bool) bool {
	if declared {
		enabled, mentioned := gate(p.controllers).mention(name)
		return enabled || !mentioned
	}
	return gate(p.controllers).enabled(name) && *p.switches[name]
}

func (p *planFlags) retention(explicit bool) (bundle.Retention, error) {
	var errs []error
	for _, name := range slices.Sorted(maps.Keys(p.featureGates)) {
		if !slices.Contains(featureGates, name) {
			errs = append(errs, errors.Errorf("--feature-gates: unknown gate %q; the gates are %s", name, strings.Join(featureGates, ", ")))
		}
	}
	retention, err := bundle.ParseRetention(p.retain)
	errs = append(errs, errors.Wrapf(err, "--retain is %q", p.retain))

	if merging, set := p.featureGates[mergingGate]; merging || !set {
		return retention, aggregate(errs...)
	}
	if explicit && err == nil && retention != bundle.RetainFor(0) {
		errs = append(errs, errors.Errorf("--retain=%s contradicts %s=false, which means --retain=0s; give only one", retention, mergingGate))
	}
	return bundle.RetainFor(0), aggregate(errs...)
}

func namespaces(flag string, values []string) ([]string, error) {
	var errs []error
	var names []string
	for _, value := range values {
		name := strings.TrimSpace(value)
		if len(validation.IsDNS1123Label(name)) > 0 {
			errs = append(errs, errors.Errorf("--%s: %q is not the name of a namespace", flag, value))
		}
		names = append(names, name)
	}
	return names, aggregate(errs...)
}

func sourceNames() []string {
	var names []string
	for _, source := range sources.Builtin(&rest.Config{}, nil) {
		names = append(names, source.Info().Name)
	}
	return names
}

func kindNames(kinds []*injector.Kind) []string {
	names := make([]string, len(kinds))
	for i, kind := range kinds {
		names[i] = kind.Name()
	}
	return names
}
