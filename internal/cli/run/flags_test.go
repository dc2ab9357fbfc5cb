package run

import (
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/spf13/pflag"
	cliflag "k8s.io/component-base/cli/flag"

	"github.com/cainjector/cainjector/internal/cli/command"
	"github.com/cainjector/cainjector/internal/daemon"
)

const (
	kubeconfig = `
current-context: first
clusters: [{name: first, cluster: {server: "https://127.0.0.1:1"}}, {name: second, cluster: {server: "https://127.0.0.1:2"}}]
contexts: [{name: first, context: {cluster: first, namespace: own}}, {name: second, context: {cluster: second}}]
`
	configHeader = "apiVersion: cainjector.config.cert-manager.io/v1alpha1\nkind: CAInjectorConfiguration\n"
)

// resolveLine reads the daemon's command line in a directory that holds "file".
func resolveLine(t *testing.T, file, line string) (daemon.Config, error) {
	t.Helper()
	t.Chdir(t.TempDir())
	t.Setenv("KUBECONFIG", "kubeconfig")
	for name, content := range map[string]string{"kubeconfig": kubeconfig, "file": file} {
		if err := os.WriteFile(name, []byte(content), 0o600); err != nil {
			t.Fatal(err)
		}
	}

	var d daemonFlags
	var groups cliflag.NamedFlagSets
	d.addTo(&groups)
	fs := pflag.NewFlagSet("", pflag.ContinueOnError)
	for _, group := range groups.FlagSets {
		fs.AddFlagSet(group)
	}
	if err := fs.Parse(strings.Fields(line)); err != nil {
		return daemon.Config{}, err
	}
	return d.resolve(fs)
}

func summarize(c daemon.Config) string {
	o := c.Injector
	var kinds []string
	for _, kind := range o.Kinds {
		kinds = append(kinds, kind.Name())
	}
	return fmt.Sprintf("server=%s qps=%v kinds=%v release=%v retain=%s only=%v ignored=%v election=%v metrics=%s probes=%s profiler=%s;",
		c.REST.Host, c.REST.QPS, kinds, o.ReleaseOwnership, o.Retention, o.Namespaces, o.IgnoreNamespaces, c.Election, c.MetricsAddress, c.ProbeAddress, c.ProfilerAddress)
}

func TestSettings(t *testing.T) {
	const full = configHeader + `
namespace: one
ignoreNamespaces: [two, three]
leaderElectionConfig: {namespace: leases, leaseDuration: 60s, renewDeadline: 40000000000, retryPeriod: 15s}
enableInjectableConfig: {validatingWebhookConfigurations: false, mutatingWebhookConfigurations: false, apiServices: false}
enablePprof: true
pprofAddress: localhost:1
featureGates: {CAInjectorMerging: false}
metricsListenAddress: "0"
metricsTLSConfig: {dynamic: {leafDuration: 1h}}
`
	for _, c := range []struct{ file, line, want string }{
		{want: "server=https://127.0.0.1:1 qps=0 kinds=[mutatingwebhookconfiguration validatingwebhookconfiguration apiservice customresourcedefinition] release=[customresourcedefinition] " +
			"retain=until-expiry only=[] ignored=[] election={true own cert-manager-cainjector-leader-election 15s 10s 2s} metrics=:9402 probes=:9403 profiler=;"},
		{line: "--context=second --kube-api-qps=5", want: "server=https://127.0.0.1:2 qps=5"},
		{line: "--controllers=apiservice,-apiservice --release-ownership=", want: "kinds=[apiservice] release=[]"},
		{line: "--controllers=*,-apiservice,apiservice", want: "validatingwebhookconfiguration customresourcedefinition] "},
		{line: "--feature-gates=CAInjectorMerging=false,ServerSideApply=false", want: "retain=0s"},
		{line: "--leader-elect=false --metrics-listen-address=0 --health-probe-bind-address=0 --enable-profiling", want: "election={false own cert-manager-cainjector-leader-election 15s 10s 2s} metrics= probes= profiler=localhost:6060;"},
		{line: "--leader-election-renew-deadline=40s", want: " 1m0s 40s 15s}"},
		{line: "--leader-election-retry-period=15s", want: " 1m0s 40s 15s}"},
		{line: "--leader-election-retry-period=1s", want: " 15s 10s 1s}"},
		{line: "--leader-election-lease-duration=10.5s", want: " 11s 10s 2s}"},
		{line: "--v=2 --vmodule=report=4 --log-flush-frequency=1s --logtostderr --namespace=a,b", want: "only=[a b]"},
		{file: "kinds: [{resource: a.b, fields: [c]}]", line: "--extra-kinds=file --controllers=apiservice", want: "kinds=[apiservice a.b]"},
		{file: "kinds: [{resource: a.b, fields: [c]}]", line: "--extra-kinds=file --controllers=apiservice,-a.b", want: "kinds=[apiservice]"},

		{file: full, line: "--config=file", want: "kinds=[customresourcedefinition] release=[customresourcedefinition] retain=0s only=[one] ignored=[two three] " +
			"election={true leases cert-manager-cainjector-leader-election 1m0s 40s 15s} metrics= probes=:9403 profiler=localhost:1;"},
		{file: full, line: "--config=file --retain=1h --namespace=mine", want: "retain=1h0m0s only=[mine]"},
		{file: full, line: "--config=file --feature-gates=CAInjectorMerging=true", want: "retain=until-expiry"},
		{file: full, line: "--config=file --controllers=apiservice", want: "kinds=[apiservice]"},
		{file: full, line: "--config=file --enable-apiservices-injectable", want: "kinds=[apiservice customresourcedefinition]"},
		{file: `{"apiVersion": "cainjector.config.cert-manager.io/v1alpha1", "kind": "CAInjectorConfiguration", "namespace": "json"}`, line: "--config=file", want: "only=[json]"},
	} {
		t.Run(c.line, func(t *testing.T) {
			config, err := resolveLine(t, c.file, c.line)
			if got := summarize(config); err != nil || !strings.Contains(got, c.want) {
				t.Errorf("got %s (%v)\nwant %s", got, err, c.want)
			}
		})
	}
}

func TestMistakes(t *testing.T) {
	for _, c := range []struct {
		file, line string
		want       []string
	}{
		{line: "--workers=many", want: []string{"--workers"}},
		{line: "--workers=0 --sources=*,-secrets --retain=1d --namespace=A", want: []string{`"-secrets"`, "--namespace", "--retain", "--workers"}},
		{line: "--sources=-secret", want: []string{"no source is enabled"}},
		{line: "--retain=until-unused", want: []string{"needs --verify-interval"}},
		{line: "--restart-stale-servers=annotated", want: []string{"--restart-stale-servers needs --verify-interval"}},
		{line: "--distrust=AB:CD," + strings.Repeat("AB:", 32), want: []string{"this has 4"}},
		{line: "--context=third", want: []string{`"third"`}},
		{line: "--leader-election-lease-duration=5s --resync-period=0", want: []string{"--leader-election-lease-duration", "--resync-period"}},
		{line: "--metrics-listen-address=9402 --metrics-tls-cert-file=file --metrics-tls-cipher-suites=ROT13", want: []string{"HOST:PORT", "ROT13", "together"}},
		{line: "--metrics-dynamic-serving-dns-names=a --metrics-tls-cert-file=file", want: []string{"together", "not both"}},
		{line: "--feature-gates=CAInjectorMerging=false,Other=true --retain=1h", want: []string{`"Other"`, "contradicts"}},
		{line: "--logging-format=xml", want: []string{"xml"}},

		{line: "--config=absent", want: []string{"--config absent"}},
		{file: configHeader + "nameSpace: a\nlogging: {colour: true}", line: "--config=file", want: []string{`"logging.colour"`, `"nameSpace"`}},
		{file: configHeader + "metricsTLSConfig: {dynamic: {secretName: a}}", line: "--config=file", want: []string{"together"}},
		{file: "kind: ControllerConfiguration", line: "--config=file", want: []string{"kind must be CAInjectorConfiguration"}},

		{file: "kinds: [{resource: a.b, field: [c]}, {resource: secrets, fields: [c]}]", line: "--extra-kinds=file", want: []string{`kinds[0] (a.b): unknown field "field"`, "kinds[1] (secrets)"}},
		{file: "kinds: [{resource: a.b, fields: [c]}, {resource: a.b, fields: [d]}]", line: "--extra-kinds=file", want: []string{"declared twice"}},
		{file: "kinds: []\n---\nkinds: []", line: "--extra-kinds=file", want: []string{"holds 2"}},
		{file: "", line: "--extra-kinds=file", want: []string{"holds 0"}},
	} {
		t.Run(c.line, func(t *testing.T) {
			_, err := resolveLine(t, c.file, c.line)
			if err == nil || !slices.EqualFunc(command.Messages(err), c.want, strings.Contains) {
				t.Errorf("got\n%v\nwant a line for each of %q", err, c.want)
			}
		})
	}
}
