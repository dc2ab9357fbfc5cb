// Package flags holds the flags and files that several commands share. It validates them, and turns them into the settings
// of a daemon or of an inspector.
package flags

import (
	"cmp"
	"context"
	"os"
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

	"github.com/cainjector/cainjector/internal/cli/command"
	"github.com/cainjector/cainjector/internal/cluster/kube"
)

const compatibleGroup = "cert-manager compatibility"

// Client holds the flags of every command that connects: the connection and logging.
type Client struct {
	Connection
	logging *logsapi.LoggingConfiguration
}

// AddTo adds the flags to their groups.
func (c *Client) AddTo(groups *cliflag.NamedFlagSets) {
	c.addTo(groups.FlagSet("connection"))
	fs := groups.FlagSet("logging")
	c.logging = logsapi.NewLoggingConfiguration()
	logsapi.AddFlags(c.logging, fs)
	fs.VisitAll(func(f *pflag.Flag) { f.Hidden = strings.HasPrefix(f.Usage, "[Alpha]") })
}

// Resolve returns the connection, and the process's own namespace. Its error names every mistake in the flags.
func (c *Client) Resolve() (_ *rest.Config, namespace string, _ error) {
	config, namespace, err := c.Config()
	return config, namespace, command.Aggregate(logsapi.Validate(c.logging, nil, field.NewPath("logging")).ToAggregate(), err)
}

// StartLogging applies the logging flags. It may be called only once in a process.
func (c *Client) StartLogging() error {
	if err := logsapi.ValidateAndApply(c.logging, nil); err != nil {
		return errors.Wrap(err, "setting up logging")
	}
	runtimelog.SetLogger(klog.Background())
	return nil
}

// Connect starts logging and signs in. The context that it returns gives each request the deadline of --request-timeout.
func (c *Client) Connect(ctx context.Context, config *rest.Config) (context.Context, *kube.Client, error) {
	if err := cmp.Or(c.StartLogging(), kube.SignIn(ctx, config)); err != nil {
		return nil, nil, err
	}
	config.WarningHandler = rest.NoWarnings{} // Warnings would be about requests that we chose, so the user cannot act on them.
	client, err := kube.NewClient(config)
	return kube.WithRequestTimeout(ctx, config.Timeout), client, err
}

// Common holds the flags of the commands that plan: the connection, what to inject, and the configuration file.
type Common struct {
	Client
	Plan       Plan
	configFile string
}

// Environment is the result of resolving the common flags.
type Environment struct {
	Config *rest.Config
	// Namespace is the process's own namespace.
	Namespace string
	Settings  Settings
}

// AddTo adds the flags to their groups. namespaceFlag is the name to give the flag that limits where sources are read.
func (c *Common) AddTo(groups *cliflag.NamedFlagSets, namespaceFlag string) {
	c.Plan.addTo(groups, namespaceFlag)
	c.Client.AddTo(groups)
	groups.FlagSet(compatibleGroup).StringVar(&c.configFile, "config", "",
		"A CAInjectorConfiguration file, as YAML or JSON. A flag overrides the same setting in the file.")
}

// Resolve reads the flags and their files. Its error names every mistake.
func (c *Common) Resolve(fs *pflag.FlagSet) (Environment, error) {
	settings, settingsErr := c.ResolveSettings(fs, os.ReadFile) // First, since the configuration file can name a kubeconfig.
	config, namespace, clientErr := c.Client.Resolve()
	return Environment{Config: config, Namespace: namespace, Settings: settings}, command.Aggregate(settingsErr, clientErr)
}

// ResolveSettings is like Resolve, but leaves out the connection. Even with an error, it returns the settings that could be
// read.
func (c *Common) ResolveSettings(fs *pflag.FlagSet, read ReadFile) (Settings, error) {
	fileErr := applyConfigFile(read, c.configFile, fs, &c.Plan)
	settings, planErr := c.Plan.resolve(fs, read)
	return settings, command.Aggregate(fileErr, planErr)
}
