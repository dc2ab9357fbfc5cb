package flags

import (
	"cmp"
	"maps"
	"os"
	"slices"

	"github.com/pkg/errors"
	"github.com/spf13/pflag"
	_ "k8s.io/client-go/plugin/pkg/client/auth/oidc" // Kubeconfigs with the oidc auth provider.
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"

	"github.com/cainjector/cainjector/internal/cli/command"
	"github.com/cainjector/cainjector/internal/version"
)

// Connection holds the flags that say how to reach the API server.
type Connection struct {
	kubeconfig string
	overrides  clientcmd.ConfigOverrides
	qps        float32
	burst      int
}

// addTo adds the connection flags that all commands have, including the daemon.
func (c *Connection) addTo(fs *pflag.FlagSet) {
	fs.StringVar(&c.kubeconfig, "kubeconfig", "",
		"The kubeconfig file. The default is $KUBECONFIG, then the Pod's service account, then ~/.kube/config.")
	fs.StringVar(&c.overrides.CurrentContext, "context", "", "The kubeconfig context to use. The default is the current context.")
	fs.Float32Var(&c.qps, "kube-api-qps", 0, "Requests per second to the API server. 0 leaves throttling to the server.")
	fs.IntVar(&c.burst, "kube-api-burst", 0, "Requests that may exceed --kube-api-qps at once. 0 means 10.")
}

// AddKubectlFlagsTo adds the rest of kubectl's connection flags, such as --as and --user.
func (c *Connection) AddKubectlFlagsTo(fs *pflag.FlagSet) {
	names := clientcmd.RecommendedConfigOverrideFlags("")
	// A flag without a name is left out. --context is there already, and the command has its own --namespace.
	names.CurrentContext.LongName, names.ContextOverrideFlags.Namespace.LongName = "", ""
	names.AuthOverrideFlags.Username.LongName, names.AuthOverrideFlags.Password.LongName = "", ""
	names.ClusterOverrideFlags.APIServer.ShortName = "s"
	names.Timeout.Description = "How long one request may take, such as 30s. 0 means 10s."
	clientcmd.BindOverrideFlags(&c.overrides, fs, names)
}

// Config returns the connection and its namespace. After an error, both results are placeholders.
func (c *Connection) Config() (*rest.Config, string, error) {
	var errs []error
	if c.qps < 0 || c.burst < 0 {
		errs = append(errs, errors.Errorf("--kube-api-qps and --kube-api-burst must not be negative"))
	}

	loader := c.loader()

	config, err := loader.ClientConfig()
	if clientcmd.IsEmptyConfig(err) {
		err = errors.New("none was found; pass --kubeconfig, set KUBECONFIG, or run in a Pod that has a service account token")
	}
	var namespace string
	if err == nil {
		namespace, _, err = loader.Namespace()
	}
	if err != nil {
		errs = append(errs, errors.Wrap(err, "kubeconfig"))
		return &rest.Config{}, "default", command.Aggregate(errs...)
	}
	// The address is printed and logged, so move any password out of it. The password wins over a token, as it does when
	// net/http finds it in a URL.
	if server, _, err := rest.DefaultServerUrlFor(config); err == nil && server.User != nil {
		config.Username, config.BearerToken, config.BearerTokenFile = server.User.Username(), "", ""
		config.Password, _ = server.User.Password()
		server.User = nil
		config.Host = server.String()
	}
	config.QPS, config.Burst, config.UserAgent = c.qps, c.burst, "cainjector/"+version.Get()
	return config, namespace, command.Aggregate(errs...)
}

// InPod reports whether the process runs in a Pod, where the kubelet sets this variable.
func InPod() bool {
	return os.Getenv("KUBERNETES_SERVICE_HOST") != ""
}

func (c *Connection) loader() clientcmd.ClientConfig {
	rules := clientcmd.NewDefaultClientConfigLoadingRules()
	rules.ExplicitPath, rules.MigrationRules = c.kubeconfig, nil
	if _, err := rest.InClusterConfig(); err == nil && c.overrides.CurrentContext == "" &&
		os.Getenv(clientcmd.RecommendedConfigPathEnvVar) == "" {
		rules.Precedence = nil // client-go would prefer ~/.kube/config to the service account.
	}
	return clientcmd.NewNonInteractiveDeferredLoadingClientConfig(rules, &c.overrides)
}

// Contexts returns the name of the kubeconfig's current context, and the names of all contexts. A Pod has no contexts.
func (c *Connection) Contexts() (current string, all []string) {
	raw, _ := c.loader().RawConfig() // Resolve reports what is wrong with it.
	return cmp.Or(c.overrides.CurrentContext, raw.CurrentContext), slices.Sorted(maps.Keys(raw.Contexts))
}
