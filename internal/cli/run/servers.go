package run

import (
	"crypto/tls"
	"net"
	"strings"
	"time"

	"github.com/pkg/errors"
	"github.com/spf13/pflag"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/validation"
	cliflag "k8s.io/component-base/cli/flag"
	netutils "k8s.io/utils/net"

	"github.com/cainjector/cainjector/internal/cli/command"
	"github.com/cainjector/cainjector/internal/cli/flags"
	"github.com/cainjector/cainjector/internal/daemon"
	"github.com/cainjector/cainjector/internal/daemon/servingcert"
)

type serverFlags struct {
	metrics, probes, profiler string
	profiling                 bool

	certFile, keyFile, minVersion string
	cipherSuites                  []string
	dynamic                       servingcert.Config
}

func (s *serverFlags) addTo(fs *pflag.FlagSet) {
	fs.StringVar(&s.metrics, "metrics-listen-address", ":9402", "The address on which to serve /metrics. 0 turns metrics off.")
	fs.StringVar(&s.probes, "health-probe-bind-address", ":9403", "The address on which to serve /healthz and /readyz. 0 turns them off.")
	fs.BoolVar(&s.profiling, "enable-profiling", false, "Serve Go's profiles under /debug/pprof/.")
	fs.StringVar(&s.profiler, "profiler-address", "localhost:6060", "The address on which to serve profiles.")
	fs.StringVar(&s.certFile, "metrics-tls-cert-file", "",
		"Serve metrics over TLS with the certificate in this file. The file is read again when it changes.")
	fs.StringVar(&s.keyFile, "metrics-tls-private-key-file", "", "The private key of --metrics-tls-cert-file.")
	fs.StringVar(&s.dynamic.Secret.Namespace, flags.DynamicServingPrefix+"ca-secret-namespace", "",
		"The namespace of the Secret that holds the metrics server's CA.")
	fs.StringVar(&s.dynamic.Secret.Name, flags.DynamicServingPrefix+"ca-secret-name", "",
		"Serve metrics over TLS, with certificates from a CA that the daemon creates and keeps in this Secret.")
	fs.StringSliceVar(&s.dynamic.DNSNames, flags.DynamicServingPrefix+"dns-names", nil,
		"The DNS names that the metrics server's certificates cover.")
	fs.DurationVar(&s.dynamic.LeafDuration, flags.DynamicServingPrefix+"leaf-duration", 7*24*time.Hour,
		"How long each of the metrics server's certificates lasts. It is renewed after two thirds of that time.")
	fs.StringSliceVar(&s.cipherSuites, "metrics-tls-cipher-suites", nil,
		"The cipher suites for TLS 1.2 and below, by their IANA names. The default is Go's list.")
	fs.StringVar(&s.minVersion, "metrics-tls-min-version", "",
		"The lowest TLS version: "+strings.Join(cliflag.TLSPossibleVersions(), ", ")+". The default is VersionTLS12.")
}

func (s *serverFlags) resolve(config *daemon.Config) error {
	var errs []error
	listen := func(flag, value string) string {
		address, err := parseAddress(flag, value)
		errs = append(errs, err)
		return address
	}
	config.MetricsAddress = listen("metrics-listen-address", s.metrics)
	config.ProbeAddress = listen("health-probe-bind-address", s.probes)
	if s.profiling {
		config.ProfilerAddress = listen("profiler-address", s.profiler)
	}

	suites, err := cliflag.TLSCipherSuites(s.cipherSuites)
	errs = append(errs, errors.Wrap(err, "--metrics-tls-cipher-suites"))
	minVersion, err := cliflag.TLSVersion(s.minVersion)
	errs = append(errs, errors.Wrap(err, "--metrics-tls-min-version"))

	switch {
	case s.dynamic.Secret != types.NamespacedName{} || len(s.dynamic.DNSNames) > 0:
		errs = append(errs, s.checkDynamic())
		config.MetricsTLS = &daemon.TLS{Dynamic: &s.dynamic, CipherSuites: suites, MinVersion: minVersion}
	case (s.certFile == "") != (s.keyFile == ""):
		errs = append(errs, errors.Errorf("--metrics-tls-cert-file and --metrics-tls-private-key-file must be given together"))
	case s.certFile != "" && config.MetricsAddress != "":
		_, err := tls.LoadX509KeyPair(s.certFile, s.keyFile)
		errs = append(errs, errors.Wrap(err, "--metrics-tls-cert-file and --metrics-tls-private-key-file"))
		config.MetricsTLS = &daemon.TLS{CertFile: s.certFile, KeyFile: s.keyFile, CipherSuites: suites, MinVersion: minVersion}
	}
	return command.Aggregate(errs...)
}

// parseAddress validates a listening address. It returns "" for a server that is turned off.
func parseAddress(flag, value string) (string, error) {
	if value == "0" {
		return "", nil
	}
	_, port, err := net.SplitHostPort(value)
	if err == nil {
		_, err = netutils.ParsePort(port, true)
	}
	if err != nil {
		return value, errors.Errorf("--%s is %q and must be HOST:PORT, :PORT or 0", flag, value)
	}
	return value, nil
}

// checkDynamic validates the flags for dynamic serving.
func (s *serverFlags) checkDynamic() error {
	errs := []error{flags.Positive(flags.DynamicServingPrefix+"leaf-duration", s.dynamic.LeafDuration)}
	if s.dynamic.Secret.Namespace == "" || s.dynamic.Secret.Name == "" || len(s.dynamic.DNSNames) == 0 {
		errs = append(errs, errors.Errorf("--%[1]sca-secret-namespace, --%[1]sca-secret-name and --%[1]sdns-names must be given together",
			flags.DynamicServingPrefix))
	} else if len(validation.IsDNS1123Label(s.dynamic.Secret.Namespace))+len(validation.IsDNS1123Subdomain(s.dynamic.Secret.Name)) > 0 {
		errs = append(errs, errors.Errorf("--%sca-secret-namespace and -name: %q is not a valid name for a Secret",
			flags.DynamicServingPrefix, s.dynamic.Secret))
	}
	if s.certFile != "" || s.keyFile != "" {
		errs = append(errs, errors.Errorf("give either --metrics-tls-cert-file or the --%s flags, not both", flags.DynamicServingPrefix))
	}
	return command.Aggregate(errs...)
}
