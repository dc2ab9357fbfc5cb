//go:build cluster

package cluster

import (
	"path"
	"strings"

	admissionv1 "k8s.io/api/admissionregistration/v1"
	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/cainjector/cainjector/test/internal/cluster"
	"github.com/cainjector/cainjector/test/internal/fixture"
)

// testVerdicts lets a real call show the truth, and then compares ours.
func testVerdicts(e env) {
	for name, c := range map[string]struct {
		arg, path string
		// truth is in the API server's error. It is empty if calls pass.
		truth, flag string
		status      int
		words       []string
	}{
		"healthy":              {"-reload", "/admit", "", "--call", 0, []string{"1/1"}},
		"on loopback only":     {"-listen=127.0.0.1:8443", "/admit", "connection refused", "--verify", 1, []string{"ServerRejectsAPIServer", "127.0.0.1"}},
		"behind a firewall":    {"-firewall", "/admit", "failed to call webhook", "--verify", 1, []string{"ServerBlocked", "firewall", "port 8443"}},
		"404 on the path":      {"-reload", "/absent", "could not find the requested resource", "--call", 1, []string{"ServerCallFailed", "404", "/absent"}},
		"hanging":              {"-reload", "/hang", "deadline exceeded", "--call", 1, []string{"ServerCallFailed", "timeout of 10s"}},
		"another uid":          {"-reload", "/another-uid", "expected response.uid", "--call", 1, []string{"ServerCallFailed", "another uid"}},
		"a client certificate": {"-client-certificate", "/admit", "failed to call webhook", "--verify", 2, []string{"ClientCertificateRequired"}},
		"on another port":      {"-listen=:9443", "/admit", "connection refused", "--verify", 1, []string{"ServerNotListening", "connection refused", "declare are: 9443"}},
		"on the Pod's IP only": {"-listen=[$(POD_IP)]:8443", "/admit", "", "--verify", 2, []string{"is reachable for the API server", "--dial=direct"}},
	} {
		e.parallel(name, func(e env) {
			a := e.newApp(c.arg)
			a.entry().ClientConfig.Service.Path = &c.path
			a.pod().Containers[0].Ports = []corev1.ContainerPort{{ContainerPort: 9443}}
			if a.deploy(); c.truth == "" {
				a.expectCallsPass()
			} else {
				a.expectCallsFail(c.truth)
			}
			a.expectStatus(c.flag, c.status, c.words...)
		})
	}

	e.parallel("the daemon sees what only the API server meets", func(e env) {
		a := e.newApp("-firewall")
		a.inject()
		a.entry().FailurePolicy = new(admissionv1.Ignore)
		a.deploy().expectEvent(a.target, "ServerBlocked")
		a.expectStatus("--verify", 1, "being skipped")
	})

	e.parallel("the chart's role is enough for status", func(e env) {
		a := e.newApp().deploy()
		a.rotate()
		role := strings.TrimSpace(a.run("kubectl", "get", "clusterroles", "-l", "app.kubernetes.io/instance="+e.release, "-o", "name", "--sort-by=.metadata.name"))
		a.create(&rbacv1.ClusterRoleBinding{
			ObjectMeta: metav1.ObjectMeta{Name: a.name},
			RoleRef:    rbacv1.RoleRef{Kind: "ClusterRole", Name: path.Base(role)},
			Subjects:   []rbacv1.Subject{{Kind: rbacv1.UserKind, Name: a.name}},
		})
		a.expectCallsPass()
		a.update(a.target, func() { fixture.Holding(a.target, string(a.secret.Data["ca.crt"])) })
		a.expectCallsFail("unknown authority")
		output, status := a.try(cluster.Path("bin", "cainjector"), "status", a.entry().Name, "--as", a.name)
		a.must(unless(status == 1 && strings.Contains(output, "rollout restart") && !strings.Contains(output, "You lack"), "status exited with %d:\n%s", status, output))
	})
}

// inject annotates the target, before it is deployed.
func (a *app) inject() {
	a.secret.Annotations, a.target.Annotations = fixture.Annotations{fixture.Consent: "true"}, fixture.From(fixture.FromSecret, a.secret)
}
