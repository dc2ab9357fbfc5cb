package flags

import (
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/pkg/errors"
	"github.com/spf13/pflag"
	"k8s.io/client-go/rest"
	cliflag "k8s.io/component-base/cli/flag"

	"github.com/cainjector/cainjector/internal/cli/command"
	"github.com/cainjector/cainjector/internal/diagnosis/cause"
	"github.com/cainjector/cainjector/internal/inject/resolve"
	"github.com/cainjector/cainjector/internal/target"
	"github.com/cainjector/cainjector/internal/text"
	"github.com/cainjector/cainjector/pkg/bundle"
	"github.com/cainjector/cainjector/pkg/sources"
)

const mergingGate = "CAInjectorMerging"

// featureGates are the gates that cert-manager's injector accepts. Only mergingGate has an effect.
var featureGates = []string{mergingGate, "ServerSideApply", "AllAlpha", "AllBeta"}

// Plan holds the flags that decide what a target should hold, and how its servers are checked.
type Plan struct {
	sources, controllers         []string
	namespaces, ignoreNamespaces []string
	distrust, releaseOwnership   []string
	retain, extraKinds           string
	// namespaceFlag is the name of the flag that limits where sources are read.
	namespaceFlag string
	// switches holds cert-manager's --enable flags, by the name of the source or the kind. They can only turn a source or a
	// kind off.
	switches     map[string]*bool
	featureGates map[string]bool

	Checks
}

// Checks holds the flags that say how the daemon checks servers. They need no parsing.
type Checks struct {
	VerifyInterval, AuditInterval, RestartDelay time.Duration
	// RestartMode is empty if the daemon's mode is not known.
	RestartMode string
	Exclude     []string
}

// AddChecksTo adds the flags for checks that the daemon and status share.
func (c *Checks) AddChecksTo(fs *pflag.FlagSet) {
	fs.DurationVar(&c.VerifyInterval, "verify-interval", 0,
		"How often the daemon checks the certificates that each target's servers present. 0 means never.")
	fs.StringVar(&c.RestartMode, "restart-stale-servers", c.RestartMode,
		"Whether the daemon restarts a server that does not load its new certificate: never, annotated or always.")
	fs.DurationVar(&c.RestartDelay, "restart-delay", c.RestartDelay,
		"How long the daemon waits for a server to load its new certificate before restarting it, while calls still pass.")
	AddExcludeTo(fs, &c.Exclude)
}

// AddExcludeTo adds the flag --exclude.
func AddExcludeTo(fs *pflag.FlagSet, patterns *[]string) {
	fs.StringSliceVar(patterns, "exclude", nil,
		"Targets to leave out of audits and checks of servers, as KIND/NAME. The kind and the name may be patterns, as in 'vwc/gke-*'.")
}

// AddOwnershipTo adds --release-ownership, for the commands that write.
func (p *Plan) AddOwnershipTo(fs *pflag.FlagSet) {
	fs.StringSliceVar(&p.releaseOwnership, "release-ownership", []string{target.KindCustomResourceDefinition},
		"The kinds whose field ownership is given up after each write. It takes the same names as --controllers. Empty means none.")
}

func (p *Plan) addTo(groups *cliflag.NamedFlagSets, namespaceFlag string) {
	p.namespaceFlag, p.RestartMode, p.RestartDelay = namespaceFlag, cause.RestartNever, cause.DefaultRestartDelay
	fs := groups.FlagSet("injection")
	fs.StringSliceVar(&p.sources, "sources", []string{"*"},
		"The sources to read, such as '*,-secret'. The first mention of a name wins and * covers the rest. Names: "+
			strings.Join(sourceNames(), ", ")+".")
	fs.StringSliceVar(&p.controllers, "controllers", []string{"*"},
		"The kinds to inject into, such as '*,-apiservice'. Names: "+strings.Join(KindNames(target.BuiltinKinds()), ", ")+
			". A declared kind runs unless it is named with a minus.")
	fs.StringVar(&p.extraKinds, "extra-kinds", "", "A YAML file that declares more kinds to inject into.")
	fs.StringSliceVar(&p.namespaces, namespaceFlag, nil, "Read sources only in these namespaces. The default is all namespaces.")
	fs.StringSliceVar(&p.ignoreNamespaces, "ignore-namespaces", nil, "Never read sources in these namespaces.")
	fs.StringVar(&p.retain, "retain", bundle.Retention{}.String(),
		"How long a certificate stays in a target after it has left its source: until-expiry, until-unused, or a duration such as 0s or 48h.")
	fs.StringSliceVar(&p.distrust, "distrust", nil, "The SHA-256 fingerprints of certificates, or of public keys, that no target may hold.")
	p.addCompatibleTo(groups.FlagSet(compatibleGroup))
}

func (p *Plan) addCompatibleTo(fs *pflag.FlagSet) {
	p.switches = map[string]*bool{
		"certificate": fs.Bool("enable-certificates-data-source", true, "If false, the same as -certificate in --sources."),
	}
	for _, name := range KindNames(target.BuiltinKinds()) {
		p.switches[name] = fs.Bool(injectableFlag(name), true, "If false, the same as -"+name+" in --controllers.")
	}
	fs.Var(cliflag.NewMapStringBool(&p.featureGates), "feature-gates",
		mergingGate+"=false is the same as --retain=0s. ServerSideApply is ignored.")
}

func injectableFlag(kind string) string {
	return "enable-" + kind + "s-injectable"
}

// resolve turns the flags into settings. Its error names every mistake.
func (p *Plan) resolve(fs *pflag.FlagSet, read ReadFile) (Settings, error) {
	declarations, kindsErr := LoadDeclarations(read, p.extraKinds)
	only, onlyErr := Namespaces(p.namespaceFlag, p.namespaces)
	ignored, ignoredErr := Namespaces("ignore-namespaces", p.ignoreNamespaces)
	retention, retentionErr := p.retention(fs.Changed("retain"))
	_, excludeErr := target.ParseExclusions(p.Exclude)
	s := Settings{
		Checks: p.Checks, Declarations: declarations, Scope: resolve.Scope{Namespaces: only, Ignored: ignored}, Retention: retention,
		Sources: slices.DeleteFunc(sourceNames(), func(name string) bool { return !p.sourceEnabled(name) }),
	}
	s.Disabled = slices.DeleteFunc(KindNames(s.Kinds()), p.kindEnabled)
	s.ReleaseOwnership = slices.DeleteFunc(KindNames(s.Kinds()), func(name string) bool { return !Gate(p.releaseOwnership).Enabled(name) })
	errs := []error{
		Gate(p.releaseOwnership).Check("release-ownership", KindNames(s.Kinds())),
		kindsErr, Gate(p.sources).Check("sources", sourceNames()), Gate(p.controllers).Check("controllers", KindNames(s.Kinds())),
		onlyErr, ignoredErr, retentionErr, errors.Wrap(excludeErr, "--exclude"),
		NotNegative("verify-interval", p.VerifyInterval), Positive("restart-delay", p.RestartDelay),
	}
	for _, value := range p.distrust {
		fingerprint, err := bundle.ParseFingerprint(value)
		s.Distrust, errs = append(s.Distrust, fingerprint), append(errs, errors.Wrapf(err, "--distrust lists %s", text.Quote(value)))
	}
	if !cause.IsRestartMode(p.RestartMode) {
		errs = append(errs, errors.Errorf("--restart-stale-servers is %q and must be never, annotated or always", p.RestartMode))
	}
	if len(s.EnabledKinds()) == 0 {
		errs = append(errs, errors.Errorf("--controllers: no kind is enabled; to leave one out, write '*,-NAME'"))
	}
	if len(s.Sources) == 0 {
		errs = append(errs, errors.Errorf("--sources: no source is enabled; to leave one out, write '*,-NAME'"))
	}
	return s, command.Aggregate(errs...)
}

func (p *Plan) sourceEnabled(name string) bool {
	return Gate(p.sources).Enabled(name) && (p.switches[name] == nil || *p.switches[name])
}

func (p *Plan) kindEnabled(name string) bool {
	if p.switches[name] == nil { // It is a declared kind.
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

// KindNames returns the name of each kind.
func KindNames(kinds []*target.Kind) []string {
	names := make([]string, len(kinds))
	for i, kind := range kinds {
		names[i] = kind.Name()
	}
	return names
}
