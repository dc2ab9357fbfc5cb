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

// testVerdicts makes a real call, and compares its outcome with the verdict of status.
func testVerdicts(e env) {
	for name, c := range map[string]struct {
		arg, path string
		// truth is a part of the API server's error. It is empty if calls pass.
		truth  string
		status int
		words  []string
	}{
		"healthy":              {"-reload", "/admit", "", 0, []string{"1/1"}},
		"on loopback only":     {"-listen=127.0.0.1:8443", "/admit", "connection refused", 1, []string{"ServerRejectsAPIServer", "127.0.0.1"}},
		"behind a firewall":    {"-firewall", "/admit", "failed to call webhook", 1, []string{"ServerBlocked", "firewall", "port 8443"}},
		"404 on the path":      {"-reload", "/absent", "could not find the requested resource", 1, []string{"ServerCallFailed", "has no handler at the path /absent"}},
		"hanging":              {"-reload", "/hang", "deadline exceeded", 1, []string{"CallsFailing", "the handler hangs"}},
		"another uid":          {"-reload", "/another-uid", "expected response.uid", 1, []string{"ServerCallFailed", "expected response.uid"}},
		"a client certificate": {"-client-certificate", "/admit", "failed to call webhook", 1, []string{"ClientCertificateRequired"}},
		"one that needs SNI":   {"-sni", "/admit", "", 0, []string{"1 in order"}},
		"a final slash":        {"-reload", "/admit/", "", 0, []string{"1 in order"}},
		"on another port":      {"-listen=:9443", "/admit", "connection refused", 1, []string{"ServerNotListening", "connection refused", `"targetPort":9443`}},
		"on the Pod's IP only": {"-listen=[$(POD_IP)]:8443", "/admit", "", 2, []string{"is reachable for the API server", "--dial=direct"}},
	} {
		e.parallel(name, func(e env) {
			a := e.newApp(c.arg)
			a.entry().ClientConfig.Service.Path = &c.path
			a.pod().Containers[0].Ports = []corev1.ContainerPort{{ContainerPort: 9443}}
			a.deploy()
			if c.truth == "" {
				a.expectCallsPass()
			} else {
				a.expectCallsFail(c.truth)
			}
			a.expectStatus(c.status, c.words...)
		})
	}

	e.parallel("a webhook that guards pods/proxy is not the Pod's answer", func(e env) {
		a := e.newApp().deploy()
		guard := fixture.Guard(a.name, fixture.Nowhere, nil)
		guard.Name, guard.Webhooks[0].Name = a.name+"-guard", "connect."+a.entry().Name
		guard.Webhooks[0].Rules = fixture.Rules("", "pods/proxy")
		guard.Webhooks[0].Rules[0].Operations = []admissionv1.OperationType{admissionv1.Connect}
		a.create(guard)
		a.expectCallsPass()
		a.expectStatus(0, "1 in order")
		a.expectCommand([]string{"status", a.entry().Name, "--call=false"}, 2, "1 not checked", guard.Webhooks[0].Name)
	})

	e.parallel("the daemon sees what only the API server meets", func(e env) {
		a := e.newApp("-firewall")
		a.inject()
		a.entry().FailurePolicy = new(admissionv1.Ignore)
		a.deploy().expectEvent(a.target, "ServerBlocked")
		a.expectStatus(1, "silently skipped")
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
		output, _ = a.try(cluster.Path("bin", "cainjector"), "preflight", "--as", a.name)
		a.must(unless(strings.Contains(output, "\nAssumed: ") && !strings.Contains(output, "You lack"), "preflight printed:\n%s", output))
	})
}

// inject annotates the target, before it is deployed.
func (a *app) inject() {
	a.secret.Annotations, a.target.Annotations = fixture.Annotations{fixture.Consent: "true"}, fixture.From(fixture.FromSecret, a.secret)
}
