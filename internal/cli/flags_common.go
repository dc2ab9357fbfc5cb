package cli

import (
	"flag"
	"strings"

	"github.com/pkg/errors"
	"github.com/spf13/pflag"
	"k8s.io/apimachinery/pkg/util/validation/field"
	"k8s.io/client-go/rest"
	cliflag "k8s.io/component-base/cli/flag"
	logsapi "k8s.io/component-base/logs/api/v1"
	_ "k8s.io/component-base/logs/json/register" // --logging-format=json
	"k8s.io/klog/v2"
	runtimelog "sigs.k8s.io/controller-runtime/pkg/log"

	"github.com/cainjector/cainjector/pkg/injector"
)

const compatibleGroup = "cert-manager compatibility"

// commonFlags are the flags that run and status share: the configuration file, what to inject, the connection and logging.
type commonFlags struct {
	configFile string
	plan       planFlags
	connection connectionFlags
	logging    *logsapi.LoggingConfiguration
}

// environment is what the common flags amount to.
type environment struct {
	config *rest.Config
	// namespace is the process's own.
	namespace string
	options   injector.Options
	// kinds also has those that are disabled.
	kinds []*injector.Kind
}

func (c *commonFlags) addTo(groups *cliflag.NamedFlagSets) {
	c.plan.addTo(groups)
	c.connection.addTo(groups.FlagSet("connection"))
	groups.FlagSet(compatibleGroup).StringVar(&c.configFile, "config", "",
		"A CAInjectorConfiguration file, as YAML or JSON. Flags win over it.")

	flags := groups.FlagSet("logging")
	c.logging = logsapi.NewLoggingConfiguration()
	logsapi.AddFlags(c.logging, flags)
	flags.VisitAll(func(f *pflag.Flag) { f.Hidden = strings.HasPrefix(f.Usage, "[Alpha]") })

	// cert-manager's injector still accepts klog's retired flags, so a Deployment may pass them.
	retired := flag.NewFlagSet("klog", flag.ContinueOnError)
	klog.InitFlags(retired)
	retired.VisitAll(func(f *flag.Flag) {
		if flags.Lookup(f.Name) == nil {
			flags.String(f.Name, "", "")
			flags.Lookup(f.Name).NoOptDefVal = pflag.PFlagFromGoFlag(f).NoOptDefVal
			_ = flags.MarkDeprecated(f.Name, "it has no effect: logs go to standard error") // The flag exists.
		}
	})
}

func (c *commonFlags) resolve(flags *pflag.FlagSet) (environment, error) {
	var env environment
	var connectionErr, kindsErr, planErr error
	fileErr := applyConfigFile(c.configFile, flags, &c.plan)
	loggingErr := logsapi.Validate(c.logging, nil, field.NewPath("logging")).ToAggregate()
	env.config, env.namespace, connectionErr = c.connection.resolve()
	c.plan.declarations, kindsErr = loadDeclarations(c.plan.extraKinds)
	env.options, env.kinds, planErr = c.plan.resolve(flags, env.config)
	return env, aggregate(fileErr, loggingErr, connectionErr, kindsErr, planErr)
}

// startLogging may be called once in a process.
func (c *commonFlags) startLogging() error {
	if err := logsapi.ValidateAndApply(c.logging, nil); err != nil {
		return errors.Wrap(err, "setting up logging")
	}
	runtimelog.SetLogger(klog.Background())
	return nil
}
