// Package flags holds the flags and files that several commands share, and their validation.
package flags

import (
	"flag"
	"strings"

	"github.com/pkg/errors"
	"github.com/spf13/pflag"
	"k8s.io/apimachinery/pkg/util/validation/field"
	"k8s.io/client-go/rest"
	cliflag "k8s.io/component-base/cli/flag"
	logsapi "k8s.io/component-base/logs/api/v1"
	_ "k8s.io/component-base/logs/json/register" // For --logging-format=json.
	"k8s.io/klog/v2"
	runtimelog "sigs.k8s.io/controller-runtime/pkg/log"

	"github.com/cainjector/cainjector/internal/cli/command"
	"github.com/cainjector/cainjector/pkg/injector"
)

const compatibleGroup = "cert-manager compatibility"

// Common are the flags that run and status share: the configuration file, what to inject, the connection and logging.
type Common struct {
	configFile string
	Plan       Plan
	Connection Connection
	logging    *logsapi.LoggingConfiguration
}

// Environment is what the common flags amount to.
type Environment struct {
	Config *rest.Config
	// Namespace is the process's own.
	Namespace string
	Options   injector.Options
	// Kinds also has those that are disabled.
	Kinds []*injector.Kind
}

// AddTo adds the flags to their groups.
func (c *Common) AddTo(groups *cliflag.NamedFlagSets) {
	c.Plan.AddTo(groups)
	c.Connection.AddTo(groups.FlagSet("connection"))
	groups.FlagSet(compatibleGroup).StringVar(&c.configFile, "config", "",
		"A CAInjectorConfiguration file, as YAML or JSON. Flags win over it.")

	fs := groups.FlagSet("logging")
	c.logging = logsapi.NewLoggingConfiguration()
	logsapi.AddFlags(c.logging, fs)
	fs.VisitAll(func(f *pflag.Flag) { f.Hidden = strings.HasPrefix(f.Usage, "[Alpha]") })

	// cert-manager's injector still accepts klog's retired flags, so a Deployment may pass them.
	retired := flag.NewFlagSet("klog", flag.ContinueOnError)
	klog.InitFlags(retired)
	retired.VisitAll(func(f *flag.Flag) {
		if fs.Lookup(f.Name) == nil {
			fs.String(f.Name, "", "")
			fs.Lookup(f.Name).NoOptDefVal = pflag.PFlagFromGoFlag(f).NoOptDefVal
			_ = fs.MarkDeprecated(f.Name, "it has no effect: logs go to standard error") // The flag exists.
		}
	})
}

// Resolve reports every mistake in the flags and their files.
func (c *Common) Resolve(fs *pflag.FlagSet) (Environment, error) {
	var env Environment
	var connectionErr, kindsErr, planErr error
	fileErr := applyConfigFile(c.configFile, fs, &c.Plan)
	loggingErr := logsapi.Validate(c.logging, nil, field.NewPath("logging")).ToAggregate()
	env.Config, env.Namespace, connectionErr = c.Connection.Resolve()
	c.Plan.declarations, kindsErr = LoadDeclarations(c.Plan.extraKinds)
	env.Options, env.Kinds, planErr = c.Plan.Resolve(fs, env.Config)
	return env, command.Aggregate(fileErr, loggingErr, connectionErr, kindsErr, planErr)
}

// StartLogging may be called once in a process.
func (c *Common) StartLogging() error {
	if err := logsapi.ValidateAndApply(c.logging, nil); err != nil {
		return errors.Wrap(err, "setting up logging")
	}
	runtimelog.SetLogger(klog.Background())
	return nil
}
