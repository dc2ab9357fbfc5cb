package flags

import (
	"path/filepath"
	"strconv"
	"strings"

	"github.com/pkg/errors"
	"github.com/spf13/pflag"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	logsapi "k8s.io/component-base/logs/api/v1"

	"github.com/cainjector/cainjector/internal/cli/command"
	"github.com/cainjector/cainjector/internal/target"
)

var configType = metav1.TypeMeta{APIVersion: "cainjector.config.cert-manager.io/v1alpha1", Kind: "CAInjectorConfiguration"}

// configFile is cert-manager's CAInjectorConfiguration. Each of its fields stands for a flag.
type configFile struct {
	metav1.TypeMeta `json:",inline"`

	KubeConfig       string   `json:"kubeConfig"`
	Namespace        string   `json:"namespace"`
	IgnoreNamespaces []string `json:"ignoreNamespaces"`

	LeaderElection struct {
		Enabled       *bool                      `json:"enabled"`
		Namespace     string                     `json:"namespace"`
		LeaseDuration logsapi.TimeOrMetaDuration `json:"leaseDuration"`
		RenewDeadline logsapi.TimeOrMetaDuration `json:"renewDeadline"`
		RetryPeriod   logsapi.TimeOrMetaDuration `json:"retryPeriod"`
	} `json:"leaderElectionConfig"`

	DataSources struct {
		Certificates *bool `json:"certificates"`
	} `json:"enableDataSourceConfig"`
	Injectables struct {
		Validating  *bool `json:"validatingWebhookConfigurations"`
		Mutating    *bool `json:"mutatingWebhookConfigurations"`
		CRDs        *bool `json:"customResourceDefinitions"`
		APIServices *bool `json:"apiServices"`
	} `json:"enableInjectableConfig"`

	EnablePprof  *bool                        `json:"enablePprof"`
	PprofAddress string                       `json:"pprofAddress"`
	Logging      logsapi.LoggingConfiguration `json:"logging"`
	FeatureGates map[string]bool              `json:"featureGates"`

	MetricsListenAddress string `json:"metricsListenAddress"`
	MetricsTLS           struct {
		CipherSuites []string `json:"cipherSuites"`
		MinVersion   string   `json:"minTLSVersion"`
		Filesystem   struct {
			CertFile string `json:"certFile"`
			KeyFile  string `json:"keyFile"`
		} `json:"filesystem"`
		Dynamic struct {
			SecretNamespace string                     `json:"secretNamespace"`
			SecretName      string                     `json:"secretName"`
			DNSNames        []string                   `json:"dnsNames"`
			LeafDuration    logsapi.TimeOrMetaDuration `json:"leafDuration"`
		} `json:"dynamic"`
	} `json:"metricsTLSConfig"`
}

// setting is the value that a field of the file gives a flag. An empty value leaves the flag alone.
type setting struct {
	flag, value string
}

// applyConfigFile sets flags from the configuration file. It skips the flags that the command lacks, and the flags that were
// given on the command line.
func applyConfigFile(read ReadFile, path string, fs *pflag.FlagSet, plan *Plan) error {
	if path == "" {
		return nil
	}
	where := "--config " + path
	document, err := readDocument(read, path)
	if err != nil {
		return errors.Wrap(err, where)
	}
	var file configFile
	err = decodeStrictly(document, &file, where)
	if err == nil && file.TypeMeta != configType {
		err = errors.Errorf("%s: apiVersion must be %s and kind must be %s", where, configType.APIVersion, configType.Kind)
	}
	errs := []error{err}

	file.yieldTo(fs, plan)
	for _, s := range file.settings(filepath.Dir(path), plan.namespaceFlag) {
		if flag := fs.Lookup(s.flag); flag != nil && !flag.Changed && s.value != "" {
			errs = append(errs, errors.Wrap(fs.Set(s.flag, s.value), where))
		}
	}
	for name, enabled := range file.FeatureGates {
		if _, set := plan.featureGates[name]; !set {
			errs = append(errs, errors.Wrap(fs.Set("feature-gates", name+"="+strconv.FormatBool(enabled)), where))
		}
	}
	return command.Aggregate(errs...)
}

// yieldTo drops the fields that the command line overrules under another name.
func (f *configFile) yieldTo(fs *pflag.FlagSet, plan *Plan) {
	if fs.Changed("retain") {
		delete(f.FeatureGates, mergingGate)
	}
	if _, mentioned := Gate(plan.sources).mention("certificate"); mentioned {
		f.DataSources.Certificates = nil
	}
	for kind, enabled := range f.injectables() {
		if _, mentioned := Gate(plan.controllers).mention(kind); mentioned {
			*enabled = nil
		}
	}
}

func (f *configFile) injectables() map[string]**bool {
	return map[string]**bool{
		target.KindValidatingWebhookConfiguration: &f.Injectables.Validating,
		target.KindMutatingWebhookConfiguration:   &f.Injectables.Mutating,
		target.KindCustomResourceDefinition:       &f.Injectables.CRDs,
		target.KindAPIService:                     &f.Injectables.APIServices,
	}
}

// settings returns the file's fields as flags. It resolves relative paths against dir, as cert-manager does.
func (f *configFile) settings(dir, namespaceFlag string) []setting {
	path := func(name string) string {
		if name == "" || filepath.IsAbs(name) {
			return name
		}
		return filepath.Join(dir, name)
	}
	election, tls := f.LeaderElection, f.MetricsTLS
	settings := []setting{
		{"kubeconfig", path(f.KubeConfig)},
		{namespaceFlag, f.Namespace},
		{"ignore-namespaces", strings.Join(f.IgnoreNamespaces, ",")},
		{"leader-elect", formatBool(election.Enabled)},
		{"leader-election-namespace", election.Namespace},
		{"leader-election-lease-duration", formatDuration(election.LeaseDuration)},
		{"leader-election-renew-deadline", formatDuration(election.RenewDeadline)},
		{"leader-election-retry-period", formatDuration(election.RetryPeriod)},
		{"enable-certificates-data-source", formatBool(f.DataSources.Certificates)},
		{"enable-profiling", formatBool(f.EnablePprof)},
		{"profiler-address", f.PprofAddress},
		{"logging-format", f.Logging.Format},
		{"log-flush-frequency", formatDuration(f.Logging.FlushFrequency)},
		{"v", logsapi.VerbosityLevelPflag(&f.Logging.Verbosity).String()},
		{"vmodule", logsapi.VModuleConfigurationPflag(&f.Logging.VModule).String()},
		{"metrics-listen-address", f.MetricsListenAddress},
		{"metrics-tls-cipher-suites", strings.Join(tls.CipherSuites, ",")},
		{"metrics-tls-min-version", tls.MinVersion},
		{"metrics-tls-cert-file", path(tls.Filesystem.CertFile)},
		{"metrics-tls-private-key-file", path(tls.Filesystem.KeyFile)},
		{DynamicServingPrefix + "leaf-duration", formatDuration(tls.Dynamic.LeafDuration)},
		{DynamicServingPrefix + "ca-secret-namespace", tls.Dynamic.SecretNamespace},
		{DynamicServingPrefix + "ca-secret-name", tls.Dynamic.SecretName},
		{DynamicServingPrefix + "dns-names", strings.Join(tls.Dynamic.DNSNames, ",")},
	}
	for kind, enabled := range f.injectables() {
		settings = append(settings, setting{injectableFlag(kind), formatBool(*enabled)})
	}
	return settings
}

func formatBool(value *bool) string {
	if value == nil {
		return ""
	}
	return strconv.FormatBool(*value)
}

func formatDuration(value logsapi.TimeOrMetaDuration) string {
	if value.Duration.Duration == 0 {
		return ""
	}
	return value.Duration.Duration.String()
}

// DynamicServingPrefix begins the names of the flags for the metrics server's own CA.
const DynamicServingPrefix = "metrics-dynamic-serving-"
