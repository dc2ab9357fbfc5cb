package e2e

import (
	"cmp"
	"crypto/tls"
	"crypto/x509"
	"encoding/base64"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	coordinationv1 "k8s.io/api/coordination/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/tools/clientcmd"
	clientcmdapi "k8s.io/client-go/tools/clientcmd/api"

	"github.com/cainjector/cainjector/test/internal/cluster"
	"github.com/cainjector/cainjector/test/internal/fixture"
	"github.com/cainjector/cainjector/test/internal/proxy"
	"github.com/cainjector/cainjector/test/pki"
)

func TestKubectlHabits(t *testing.T) {
	s := newSuite(t, nil)
	s.create(fixture.CertificateCRD())
	ca := pki.NewCA("ca")

	s.step("it takes kubectl's filters, as a plugin too", func(s *suite) {
		certificate, secret := fixture.Certificate(s.name, "leaf", ca.PEM())
		byCertificate := fixture.Holding(fixture.Validating("a", fixture.From(fixture.FromCertificate, certificate)), ca.PEM())
		byCertificate.Labels = map[string]string{"team": "shop"}
		_, _, from := s.newSource()
		from[fixture.Retain] = "1h"
		elsewhere := s.on(s.T)
		calling := fixture.Calling(fixture.Validating("b", from), fixture.Service(elsewhere.name, "absent"))
		crd := fixture.Holding(fixture.Converting("c", byCertificate.Annotations), ca.PEM())
		s.create(certificate, secret, byCertificate, calling, crd)

		const a, b, c = "validatingwebhookconfiguration/a", "validatingwebhookconfiguration/b", "customresourcedefinition/widgets.c.example.org"
		for line, want := range map[string][]string{
			"-A -n absent":                     {b, c, a},
			"vwc":                              {b, a},
			"mwc,crds":                         {c},
			"vwc a":                            {a},
			"-l team=shop":                     {a},
			"-l team=shop --all":               {a},
			"-n " + elsewhere.name:             {b},
			"--namespace " + elsewhere.name:    {b},
			"-n " + s.name + " crd":            {c},
			"--source=" + s.name + "/leaf":     {c, a},
			"--source=" + s.name + "/leaf-tls": {c, a},
			"--source=a/b":                     nil,
		} {
			status := map[bool]int{true: 1}[slices.Contains(want, b)]
			if want == nil { // Nothing was checked.
				status = 2
			}
			got := strings.Fields(s.injection(status, append(strings.Fields(line), "-o", "name")...).stdout)
			s.must(unless(slices.Equal(got, want), "%s gives %v, want %v", line, got, want))
		}
		for row := range strings.Lines(s.injection(1, "--no-headers").stdout) {
			s.must(unless(len(strings.Fields(row)) == 6, "awk cannot split %q", row))
		}
		s.expectAll("the table", s.injection(1, "--source-namespaces=other").stdout, "SourceOutOfScope")
		s.expectAll("the error", s.injection(2, "--as=nobody").stdout, "You lack the rights to list")
		s.expectAll("the error", s.injection(2, "--request-timeout=1ns").stderr, "deadline")

		dir := s.TempDir()
		s.must(os.Symlink(binary(), filepath.Join(dir, "kubectl-cainjector")))
		kubectl, err := cluster.Tool("kubectl")
		s.must(err)
		env := []string{"PATH=" + dir, "KUBECONFIG=" + s.cluster.Admin.Kubeconfig}
		s.expectAll("the plugin's table", s.execute(kubectl, env, "cainjector", "status", "vwc", "a").stdout, "InOrder")
		s.expectAll("the plugin alone", s.execute(kubectl, env, "cainjector").stdout, "kubectl cainjector [command]")
	})

	s.step("it signs in with OIDC, and with a plugin that is slower than a request may be", func(s *suite) {
		user, p := s.proxied()
		encode := func(text string) string { return base64.RawURLEncoding.EncodeToString([]byte(text)) }
		token := encode("{}") + "." + encode(fmt.Sprintf(`{"exp":%d}`, time.Now().Add(time.Hour).Unix())) + ".x"
		p.Inject(func(w http.ResponseWriter, r *http.Request) bool {
			signedIn := r.Header.Get("Authorization") == "Bearer "+token
			r.Header.Del("Authorization")
			return !signedIn && proxy.Answer(http.StatusUnauthorized)(w, r)
		})
		s.injection(2, "--kubeconfig", user.Kubeconfig)

		config, err := clientcmd.LoadFromFile(user.Kubeconfig)
		s.must(err)
		const version = "client.authentication.k8s.io/v1"
		config.AuthInfos["oidc"] = &clientcmdapi.AuthInfo{AuthProvider: &clientcmdapi.AuthProviderConfig{
			Name: "oidc", Config: map[string]string{"idp-issuer-url": fixture.Nowhere, "client-id": "test", "id-token": token},
		}}
		config.AuthInfos["slow"] = &clientcmdapi.AuthInfo{Exec: &clientcmdapi.ExecConfig{
			APIVersion: version, InteractiveMode: clientcmdapi.NeverExecInteractiveMode, Command: "/bin/sh",
			Args: []string{"-c", fmt.Sprintf(`/bin/sleep 12; echo '{"apiVersion":%q,"kind":"ExecCredential","status":{"token":%q}}'`, version, token)},
		}}
		s.must(clientcmd.WriteToFile(*config, user.Kubeconfig))
		s.injection(0, "--kubeconfig", user.Kubeconfig, "--user=oidc")
		s.injection(0, "--kubeconfig", user.Kubeconfig, "--user=slow")
	})

	s.step("it finds the injector, and plans with its settings", func(s *suite) {
		firstLine := func(status int) string { return strings.SplitN(s.injection(status).stdout, "\n", 2)[0] }
		s.expectNone("the first line", firstLine(0), "injector")
		s.create(&coordinationv1.Lease{ObjectMeta: metav1.ObjectMeta{Namespace: "kube-system", Name: defaultLease}, Spec: coordinationv1.LeaseSpec{
			HolderIdentity: new("theirs_1"), RenewTime: new(metav1.NowMicro()), LeaseDurationSeconds: new(int32(3600)),
		}})
		s.expectAll("the wide page", s.injection(0, "-o", "wide").stdout, "cert-manager's injector is running on theirs")

		leaked := pki.NewCA("leaked")
		secret := fixture.Secret(s.name, "ca", pki.Bundle(leaked, ca))
		target := fixture.ConfigMap(s.name, "trust", "")
		target.Annotations = fixture.From(fixture.FromSecret, secret)
		s.create(secret, target)
		d := s.start("--leader-election-id=ours", "--distrust", leaked.Fingerprint(), "--extra-kinds", s.file("kinds.yaml", `kinds: [{resource: configmaps, fields: ['data["ca.crt"]'], encoding: pem}]`))
		s.expectAll("the first line", firstLine(0), "cainjector v", "is leading", "lease "+s.name+"/ours, renewed")
		s.expectAll("the table", s.injection(0, "cm/"+s.name+"/trust").stdout, "Injected", "DistrustedCAInSource")
		s.expectAll("the table", s.injection(0, "--distrust=").stdout, "DistrustedCAInSource")
		s.expectAll("the table", s.injection(1, "--sources=configmap").stdout, "SourceDisabled")
		s.expectAll("the proof", s.status(1, "--trusting", ca.Fingerprint(), "-o", "name").stdout, s.name+"/trust")
		s.must(d.Stop())
		s.expectNone("the first line", firstLine(0), "is leading")
	})
}

func TestDynamicServing(t *testing.T) {
	s := newSuite(t, nil)
	user := s.user()
	// cert-manager's chart adds these rights for dynamic serving.
	s.grant(user, rule(reading+" update", "secrets", "metrics-ca"), rule("create", "secrets"))
	const prefix = "--metrics-dynamic-serving-"
	args := []string{"--leader-elect=false", "-v=8", prefix + "ca-secret-namespace=" + s.name, prefix + "ca-secret-name=metrics-ca", prefix + "dns-names=metrics.example", prefix + "leaf-duration=6s"}
	replicas := []*daemon{s.launch(user, args...), s.launch(user, args...)}
	secret := fixture.Secret(s.name, "metrics-ca", "")

	// presented waits until a replica passes with the CA that is in the Secret, and returns its certificate.
	presented := func(d *daemon) (leaf *x509.Certificate) {
		s.eventually(func() error {
			address, err := d.Address("metrics")
			err = cmp.Or(err, s.refresh(secret))
			if err != nil {
				return err
			}
			dialer := tls.Dialer{Config: &tls.Config{ServerName: "metrics.example", RootCAs: x509.NewCertPool(), VerifyConnection: func(state tls.ConnectionState) error {
				leaf = state.PeerCertificates[0]
				return nil
			}}}
			dialer.Config.RootCAs.AppendCertsFromPEM(secret.Data["ca.crt"])
			conn, err := dialer.DialContext(s.Context(), "tcp", address)
			if err != nil {
				return err
			}
			return conn.Close()
		})
		return leaf
	}
	first, uid := presented(replicas[0]), secret.UID
	presented(replicas[1])
	s.eventually(func() error {
		return unless(!presented(replicas[0]).Equal(first), "the certificate has not been renewed")
	})
	s.must(unless(secret.UID == uid && secret.Annotations[fixture.Consent] == "true", "the Secret is %v", secret.ObjectMeta))

	s.delete(secret)
	presented(replicas[0])
	presented(replicas[1])
	s.must(unless(secret.UID != uid, "the Secret has not been made again"))
}
