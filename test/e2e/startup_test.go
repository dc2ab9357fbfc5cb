package e2e

import (
	"crypto/tls"
	"encoding/json"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"k8s.io/client-go/rest"

	"github.com/cainjector/cainjector/test/internal/cluster"
	"github.com/cainjector/cainjector/test/internal/fixture"
	"github.com/cainjector/cainjector/test/internal/process"
	"github.com/cainjector/cainjector/test/pki"
)

func TestStartup(t *testing.T) {
	whole := newSuite(t, nil)

	whole.step("Certificates work once their CRD arrives, and Secrets before", func(s *suite) {
		ca := pki.NewCA("late")
		certificate, secret := fixture.Certificate(s.name, "ca", ca.PEM())
		target := fixture.Mutating(s.name, fixture.From(fixture.FromCertificate, certificate))
		s.create(target)
		d := s.start()
		s.injected()
		s.expectEvent(target, "SourceNotServed", "Install the resource's CRD")

		s.timed("serving a Certificate after its CRD arrived", func() {
			whole.create(fixture.CertificateCRD())
			s.create(certificate, secret)
			s.expectBundle(target, ca)
		})
		for _, r := range s.requests(d.user, func(r cluster.Request) bool {
			return slices.Contains([]string{"secrets", "certificates", "configmaps"}, r.Object.Resource)
		}) {
			s.must(unless(r.Object.Namespace != "" && r.Object.Name != "", "a source was not read by name: %s", r.URI))
		}
	})

	whole.step("ready means injected or refused, and a restart writes nothing", func(s *suite) {
		ca, _, from := s.newSource()
		targets := slices.Concat(fixture.EachKind(uniqueName(), from), fixture.EachKind(uniqueName(), from))
		s.create(append(targets, fixture.Validating(s.name, fixture.Annotations{fixture.FromSecret: s.name + "/absent"}))...)
		first := s.start()
		for _, target := range targets {
			s.must(s.holds(target, ca))
		}
		_, err := first.Get(s.Context(), "probes", "/healthz")
		s.must(err)
		s.expectLog(first, `serverVersion="v1.`)
		s.expectLog(first, `"Starting cainjector" version="v0.`)
		s.settle(targets...)
		s.must(first.Stop())

		second := s.start()
		s.settle(targets...)
		for _, target := range targets {
			s.must(unless(s.writes(second, target.GetName()) == 0, "%s was written after a restart", target.GetName()))
		}
	})

	for name, args := range map[string][]string{
		"gates":                   {"--sources=-certificate,*", "--controllers=validatingwebhookconfiguration"},
		"cert-manager's switches": {"--enable-certificates-data-source=false", "--enable-apiservices-injectable=false", "--enable-customresourcedefinitions-injectable=false", "--enable-mutatingwebhookconfigurations-injectable=false"},
	} {
		whole.step("what "+name+" turn off makes no request", func(s *suite) {
			d := s.start(args...)
			s.injected()
			disabled := fixture.Validating(uniqueName(), fixture.Annotations{fixture.FromCertificate: s.name + "/ca"})
			missing := fixture.Validating(uniqueName(), fixture.Annotations{fixture.FromSecret: s.name + "/ca"})
			s.create(disabled, missing)
			s.expectEvent(disabled, "SourceDisabled")
			s.expectEvent(missing, "SourceNotFound")

			stray := s.requests(d.user, func(r cluster.Request) bool {
				return !slices.Contains([]string{"validatingwebhookconfigurations", "secrets", "leases", "events"}, r.Object.Resource) && r.URI != "/version"
			})
			s.must(unless(len(stray) == 0, "unexpected requests: %v", stray))
		})
	}

	whole.step("a configuration file is read, and flags win over it", func(s *suite) {
		user := s.user(cluster.Almighty)
		config := s.file("config.yaml", `
apiVersion: cainjector.config.cert-manager.io/v1alpha1
kind: CAInjectorConfiguration
kubeConfig: `+user.Kubeconfig+`
namespace: overruled
leaderElectionConfig: {enabled: false}
featureGates: {CAInjectorMerging: false, ServerSideApply: true}
logging: {format: json}
`)
		d := s.ready(s.supervise(user, racedBinary(), nil, append([]string{"--config", config, "--namespace", s.name + ",other"}, process.Loopback...)...))
		_, secret, target := s.injected()
		s.expectBundle(target, s.rotate(secret))

		outside := fixture.Validating(s.name, fixture.Annotations{fixture.FromSecret: "overruled/ca"})
		s.create(outside)
		s.expectEvent(outside, "SourceOutOfScope", "--namespace")
		stray := s.requests(user, func(r cluster.Request) bool {
			return r.Object.Resource == "leases" && !r.Reads() || r.Object.Namespace == "overruled"
		})
		s.must(unless(len(stray) == 0, "unexpected requests: %v", stray))
		s.must(d.Stop())
		for line := range strings.Lines(d.Log()) {
			s.must(unless(json.Valid([]byte(line)), "the log has a line that is not JSON: %s", line))
		}
	})

	whole.step("the kubeconfig's CA file is followed through a swapped symlink", func(s *suite) {
		dir, next := s.TempDir(), pki.NewCA("next")
		link := func(content string) {
			s.must(os.Symlink(s.file("ca.crt", content), filepath.Join(dir, "new")))
			s.must(os.Rename(filepath.Join(dir, "new"), filepath.Join(dir, "ca.crt")))
		}
		link(s.serverCA().PEM())
		config := rest.CopyConfig(s.user(cluster.Almighty).Config)
		config.CAData, config.CAFile = nil, filepath.Join(dir, "ca.crt")
		user, err := s.cluster.Save("", config)
		s.must(err)

		target := fixture.Validating(s.name, fixture.Annotations{fixture.FromAPIServer: "true"})
		s.create(target)
		s.ready(s.supervise(user, racedBinary(), []string{"KUBECONFIG=" + user.Kubeconfig}, process.Loopback...))
		s.must(s.holds(target, s.serverCA()))
		link(s.serverCA().PEM() + next.PEM())
		s.timed("following the CA file", func() { s.expectBundle(target, s.serverCA(), next) })
	})

	whole.step("metrics are served over TLS with the latest certificate, and profiles on request", func(s *suite) {
		first, second := pki.SelfSigned("127.0.0.1"), pki.SelfSigned("127.0.0.1")
		cert, key := s.file("tls.crt", first.PEM()), s.file("tls.key", first.KeyPEM())
		d := s.start("--metrics-tls-cert-file", cert, "--metrics-tls-private-key-file", key, "--metrics-tls-min-version=VersionTLS13",
			"--enable-profiling", "--profiler-address=127.0.0.1:0")
		address, err := d.Address("metrics")
		s.must(err)
		handshake := func(trusted *pki.Pair, version uint16) error {
			conn, err := (&tls.Dialer{Config: &tls.Config{RootCAs: trusted.Pool(), MaxVersion: version}}).DialContext(s.Context(), "tcp", address)
			if err != nil {
				return err
			}
			return conn.Close()
		}
		s.must(handshake(first, tls.VersionTLS13))
		s.must(unless(handshake(first, tls.VersionTLS12) != nil, "TLS 1.2 was accepted"))

		s.must(os.WriteFile(key, []byte(second.KeyPEM()), 0o600))
		s.must(os.WriteFile(cert, []byte(second.PEM()), 0o600))
		s.eventually(func() error { return handshake(second, tls.VersionTLS13) })

		_, err = d.Get(s.Context(), "profiler", "/debug/pprof/goroutine")
		s.must(err)
		_, err = d.Get(s.Context(), "profiler", "/debug/vars")
		s.must(unless(err != nil, "the profiler serves more than profiles"))

		taken := s.execute(binary(), nil, "--kubeconfig", d.user.Kubeconfig, "--metrics-listen-address", address, "--health-probe-bind-address=0")
		s.must(unless(taken.status == 1 && strings.Contains(taken.stderr, "address already in use"), "a port in use gave %+v", taken))
	})
}
