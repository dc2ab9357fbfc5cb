package e2e

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/yaml"

	"github.com/cainjector/cainjector/test/internal/cluster"
	"github.com/cainjector/cainjector/test/internal/fixture"
	"github.com/cainjector/cainjector/test/internal/process"
	"github.com/cainjector/cainjector/test/pki"
)

// release is an installation of the chart, named cainjector, in a test's namespace.
type release struct {
	*suite
	chart string
}

// install installs or upgrades the release. No kubelet runs, so no Pod starts.
func (r release) install(values string) {
	r.Helper()
	r.run("helm", "upgrade", "--install", "cainjector", r.chart, "--namespace", r.name, "--set=image.repository=example.com/cainjector", "--values", r.file("values.yaml", values))
}

func (r release) pod() corev1.PodTemplateSpec {
	r.Helper()
	deployment := &appsv1.Deployment{ObjectMeta: metav1.ObjectMeta{Namespace: r.name, Name: "cainjector"}}
	r.must(r.refresh(deployment))
	return deployment.Spec.Template
}

func (r release) serviceAccount() cluster.User {
	r.Helper()
	config := rest.AnonymousClientConfig(r.cluster.Admin.Config)
	config.BearerToken = strings.TrimSpace(r.run("kubectl", "create", "token", r.pod().Spec.ServiceAccountName, "--namespace", r.name))
	user, err := r.cluster.Save("system:serviceaccount:"+r.name+":cainjector", config)
	r.must(err)
	return user
}

// arguments returns the Pod's arguments, with its ConfigMaps mounted in a temporary directory as a kubelet would mount them.
func (r release) arguments(pod corev1.PodSpec, user cluster.User) []string {
	r.Helper()
	args := slices.Clone(pod.Containers[0].Args)
	for i, mount := range pod.Containers[0].VolumeMounts {
		configMap, dir := fixture.ConfigMap(r.name, pod.Volumes[i].ConfigMap.Name, ""), r.TempDir()
		r.must(r.refresh(configMap))
		for name, content := range configMap.Data {
			r.must(os.WriteFile(filepath.Join(dir, name), []byte(content), 0o600))
		}
		for j := range args {
			args[j] = strings.Replace(args[j], mount.MountPath, dir, 1)
		}
	}
	return append(args, "--kubeconfig", user.Kubeconfig)
}

// start runs the binary with the Deployment's arguments and its ServiceAccount's token.
func (r release) start() *daemon {
	r.Helper()
	user := r.serviceAccount()
	return r.ready(r.supervise(user, racedBinary(), nil, append(r.arguments(r.pod().Spec, user), process.Loopback...)...))
}

func (r release) testPod() *corev1.Pod {
	r.Helper()
	var pod corev1.Pod
	r.must(yaml.Unmarshal([]byte(r.run("helm", "get", "hooks", "cainjector", "--namespace", r.name)), &pod))
	return &pod
}

func (r release) expectDenied(user cluster.User, object client.Object) {
	r.Helper()
	as, err := client.New(user.Config, client.Options{Scheme: r.cluster.Scheme(), Mapper: r.cluster.RESTMapper()})
	r.must(err)
	err = as.Get(r.Context(), client.ObjectKeyFromObject(object), object)
	r.must(unless(apierrors.IsForbidden(err), "reading %T %s gave %v", object, object.GetName(), err))
	err = as.List(r.Context(), &corev1.SecretList{})
	r.must(unless(apierrors.IsForbidden(err), "listing Secrets gave %v", err))
}

func TestChart(t *testing.T) {
	s := newSlowSuite(t)
	s.create(fixture.CertificateCRD(),
		fixture.CRD("servicemonitors", "monitoring.coreos.com", "ServiceMonitor", apiextensionsv1.NamespaceScoped, "v1"),
		fixture.CRD("prometheusrules", "monitoring.coreos.com", "PrometheusRule", apiextensionsv1.NamespaceScoped, "v1"))
	packaged := s.TempDir()
	s.run("helm", "package", cluster.Path("deploy", "helm"), "--destination", packaged)
	charts, err := filepath.Glob(filepath.Join(packaged, "*.tgz"))
	s.must(err)

	s.step("it installs, upgrades, passes its test and uninstalls", func(s *suite) {
		r := release{s, charts[0]}
		s.run("kubectl", "label", "namespace", s.name, "pod-security.kubernetes.io/enforce=restricted")
		r.install("")
		d := r.start()
		ca := pki.NewCA("chart")
		certificate, secret := fixture.Certificate(s.name, "ca", ca.PEM())
		targets := fixture.EachKind(s.name, fixture.From(fixture.FromCertificate, certificate))
		s.create(slices.Concat([]client.Object{certificate, secret}, targets)...)
		for _, target := range targets {
			s.expectBundle(target, ca)
			s.expectEvent(target, "CAInjected")
		}
		s.expectLog(d, `lease="`+s.name+`/cainjector"`)
		s.must(d.Stop())

		r.install(`
replicaCount: 2
extraArgs: [--workers=2, --ignore-namespaces=kube-system]
extraKinds: [{resource: configmaps, fields: ['data["ca.crt"]'], encoding: pem, selector: cainjector.dev/inject=true}]
metrics: {serviceMonitor: {enabled: true}, prometheusRule: {enabled: true}}
networkPolicy: {enabled: true}
`)
		owned := []string{"get", "--namespace", s.name, "--selector=app.kubernetes.io/instance=cainjector", "--output=name",
			"deployments,services,configmaps,serviceaccounts,poddisruptionbudgets,networkpolicies,servicemonitors,prometheusrules,roles,rolebindings,clusterroles,clusterrolebindings"}
		made := strings.Fields(s.run("kubectl", owned...))
		s.must(unless(len(made) == 12, "the release has %v", made))
		d = r.start()
		s.expectData(s.tenantTarget("trust", "", fixture.From(fixture.FromCertificate, certificate)), ca)

		test := r.testPod()
		for _, spec := range []corev1.PodSpec{r.pod().Spec, test.Spec} {
			s.must(s.cluster.Create(s.Context(), &corev1.Pod{ObjectMeta: test.ObjectMeta, Spec: spec}, client.DryRunAll))
		}
		tested := s.execute(binary(), nil, r.arguments(test.Spec, d.user)...)
		s.must(unless(tested.status == 0 && strings.Count(tested.stdout, "Injected") == 5, "the chart's test gave %+v", tested))

		s.must(d.Stop())
		s.run("helm", "uninstall", "cainjector", "--namespace", s.name)
		left := s.run("kubectl", owned...)
		s.must(unless(left == "", "left behind: %s", left))
		s.must(s.holds(targets[0], ca))
	})

	for level, values := range map[string]func(...*corev1.Secret) string{
		"namespaces": func(secrets ...*corev1.Secret) (list string) {
			for _, secret := range secrets {
				list += secret.Namespace + ","
			}
			return "secretAccess: {level: namespaces, namespaces: [" + list + "]}"
		},
		"named": func(secrets ...*corev1.Secret) (list string) {
			for _, secret := range secrets {
				list += secret.Namespace + "/" + secret.Name + ","
			}
			return "secretAccess: {level: named, secrets: [" + list + "]}"
		},
	} {
		s.step("at the level "+level+" other Secrets are refused until they are granted", func(s *suite) {
			r, elsewhere := release{s, charts[0]}, s
			if level == "namespaces" {
				elsewhere = s.on(s.T)
			}
			ca, granted, from := s.newSource()
			otherCA, other, fromOther := elsewhere.newSource()
			target, outside := fixture.Validating(s.name, from), fixture.Mutating(s.name, fromOther)
			s.create(target, outside)

			r.install(values(granted))
			d := r.start()
			s.must(s.holds(target, ca))
			s.expectBundle(target, ca, s.rotate(granted))
			s.expectEvent(outside, "SourceForbidden", other.Name, "secretAccess")
			r.expectDenied(d.user, other)

			r.install(values(granted, other))
			s.timed("using a new right", func() { s.expectBundle(outside, otherCA) })
		})
	}

	s.step("a switch trims the flags and the rights alike", func(s *suite) {
		r := release{s, charts[0]}
		r.install("{sources: {secret: false, certificate: false, clustertrustbundle: false}, controllers: {apiservice: false}}")
		d := r.start()
		ca := pki.NewCA("configmap")
		source := fixture.ConfigMap(s.name, "ca", ca.PEM())
		target, disabled := fixture.Validating(s.name, fixture.From(fixture.FromConfigMap, source)), fixture.Mutating(s.name, fixture.Annotations{fixture.FromSecret: "a/b"})
		s.create(source, target, disabled)
		s.expectBundle(target, ca)
		s.expectEvent(disabled, "SourceDisabled")
		denied := s.requests(d.user, func(r cluster.Request) bool { return r.Status.Code == 403 })
		s.must(unless(len(denied) == 0, "denied: %v", denied))

		certificate, _ := fixture.Certificate(s.name, "ca", "")
		r.expectDenied(d.user, certificate)
		r.expectDenied(d.user, fixture.APIService(s.name, nil))
	})
}

func TestInstallingTheChart(t *testing.T) {
	s := newSuite(t, nil)
	chart := cluster.Path("deploy", "helm")
	s.run("helm", "lint", chart)
	refused := s.try("helm", "install", "a", chart, "--namespace", s.name)
	s.expectAll("the error", refused.stderr, "image.repository is not set", "make deploy")

	install := func() string {
		return s.run("helm", "upgrade", "--install", "a", chart, "--namespace", s.name, "--set=image.repository=example.com/a")
	}
	notes := install()
	s.must(unless(!strings.Contains(notes, "cert-manager's"), "the notes are:\n%s", notes))
	s.run("kubectl", "create", "deployment", "theirs", "-n", s.name, "--image=none")
	s.run("kubectl", "label", "deployment", "theirs", "-n", s.name, "app.kubernetes.io/component=cainjector")
	_, next, _ := strings.Cut(install(), "Turn it off next:")
	s.runPrinted(strings.Split(strings.TrimSpace(next), "\n\n")[0])
	notes = install()
	s.must(unless(!strings.Contains(notes, "cert-manager's"), "after its next step, the notes are:\n%s", notes))
}
