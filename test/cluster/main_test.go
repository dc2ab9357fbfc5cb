//go:build cluster

// Package cluster tests the command and the chart on real Pods, in whatever cluster the kubeconfig's context names.
package cluster

import (
	"cmp"
	"context"
	"crypto/rand"
	"flag"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/go-logr/logr"
	"github.com/pkg/errors"
	corev1 "k8s.io/api/core/v1"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	"k8s.io/apimachinery/pkg/util/wait"
	clientgoscheme "k8s.io/client-go/kubernetes/scheme"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"
	clientcmdapi "k8s.io/client-go/tools/clientcmd/api"
	"k8s.io/client-go/util/retry"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/client/config"
	runtimelog "sigs.k8s.io/controller-runtime/pkg/log"

	"github.com/cainjector/cainjector/test/internal/cluster"
	"github.com/cainjector/cainjector/test/internal/fixture"
)

var (
	kubeContext  = flag.String("context", "", "the kubeconfig's context; no cluster is touched without it")
	image        = flag.String("image", "", "the image of cainjector, as REPOSITORY:TAG")
	serverImage  = flag.String("server-image", "", "the image of test/cluster/server")
	patience     = flag.Duration("patience", 10*time.Minute, "how long a condition is waited for; only a failure reaches it")
	nft          = flag.Bool("nft", false, "the tests run in the API server's network namespace, and may give it a firewall with nft")
	newNodes     = flag.Bool("new-nodes", false, "the tests may delete the Node objects, and register them again")
	restartDelay = flag.Duration("restart-delay", 2*time.Minute, "must outlast the kubelet's update of a mounted Secret")
)

// env is the cluster, as one test sees it.
type env struct {
	*testing.T
	config *rest.Config
	client client.Client
	// kubeconfig has only the named context, so that no command can reach another cluster.
	kubeconfig string
	// release is the name of the chart's release, and of its namespace.
	release string
}

func TestOnRealPods(t *testing.T) {
	if *kubeContext == "" || *image == "" || *serverImage == "" {
		t.Fatal("name the cluster: make test-cluster CONTEXT=NAME")
	}
	runtimelog.SetLogger(logr.Discard())
	e := env{T: t, kubeconfig: filepath.Join(t.TempDir(), "kubeconfig"), release: uniqueName()}
	var err error
	e.config, err = config.GetConfigWithContext(*kubeContext)
	e.must(err)
	e.config.QPS, e.config.WarningHandlerWithContext = -1, rest.NoWarnings{}
	e.must(apiextensionsv1.AddToScheme(clientgoscheme.Scheme))
	e.client, err = client.New(e.config, client.Options{Scheme: clientgoscheme.Scheme})
	e.must(err)
	raw, err := clientcmd.NewDefaultClientConfigLoadingRules().Load()
	e.must(err)
	raw.CurrentContext = *kubeContext
	e.must(cmp.Or(clientcmdapi.MinifyConfig(raw), clientcmd.WriteToFile(*raw, e.kubeconfig)))

	t.Run("network", func(t *testing.T) { testNetwork(e.on(t)) }) // It cuts off every Pod, so it comes before the chart's.

	e.create(fixture.Namespace(e.release))
	t.Cleanup(func() { e.try("helm", "uninstall", e.release, "--namespace", e.release) })
	colon := strings.LastIndex(*image, ":")
	e.run("helm", "install", e.release, cluster.Path("deploy", "helm"), "--namespace", e.release, "--wait", "--timeout", patience.String(),
		"--set-string", "image.repository="+(*image)[:colon]+",image.tag="+(*image)[colon+1:]+",restartDelay="+restartDelay.String(),
		"--set", "replicaCount=2,retain=until-unused,verifyInterval=5s,verifyThroughAPIServer=true,restartStaleServers=annotated,rbac.statusRole=true")

	e.run("helm", "test", e.release, "--namespace", e.release, "--logs")
	e.eventually(func() error {
		left := e.run("kubectl", "get", "pods", "-n", e.release, "-l", "app.kubernetes.io/component=test", "-o", "name")
		return unless(left == "", "helm test has left %s", left)
	})
	t.Run("verdicts", func(t *testing.T) { testVerdicts(e.on(t)) })
	t.Run("causes", func(t *testing.T) { testCauses(e.on(t)) })
	t.Run("real calls", func(t *testing.T) { testRealCalls(e.on(t)) })
	t.Run("cold starts", func(t *testing.T) { testColdStarts(e.on(t)) })
	t.Run("restarts", func(t *testing.T) { testRestarts(e.on(t)) })
	t.Run("a restart outlives its leader", func(t *testing.T) { testFailover(e.on(t)) })
}

func uniqueName() string {
	return "cainjector-test-" + strings.ToLower(rand.Text()[:6])
}

func (e env) on(t *testing.T) env {
	e.T = t
	return e
}

func (e env) parallel(name string, test func(env)) {
	e.Run(name, func(t *testing.T) {
		t.Parallel()
		test(e.on(t))
	})
}

// skipUnless skips a test that needs a flag.
func (e env) skipUnless(given bool, flag string) {
	if !given {
		e.Skip("it needs " + flag)
	}
}

func (e env) must(err error) {
	e.Helper()
	if err != nil {
		e.Fatal(err)
	}
}

func (e env) eventually(check func() error) {
	e.Helper()
	var last error
	if wait.PollUntilContextTimeout(e.Context(), time.Second, *patience, true, func(context.Context) (bool, error) { last = check(); return last == nil, nil }) != nil {
		e.Fatalf("still after %s: %v", patience, last)
	}
}

func unless(ok bool, format string, args ...any) error {
	if ok {
		return nil
	}
	return errors.Errorf(format, args...)
}

// create makes objects, and deletes them when the test ends.
func (e env) create(objects ...client.Object) {
	e.Helper()
	for _, object := range objects {
		e.must(e.client.Create(e.Context(), object))
		e.Cleanup(func() { _ = e.client.Delete(context.Background(), object) })
	}
}

func (e env) refresh(object client.Object) error {
	return e.client.Get(e.Context(), client.ObjectKeyFromObject(object), object)
}

func (e env) update(object client.Object, change func()) {
	e.Helper()
	e.must(retry.RetryOnConflict(retry.DefaultBackoff, func() error {
		e.must(e.refresh(object))
		change()
		return e.client.Update(e.Context(), object)
	}))
}

// try runs a program, and returns what it printed and its exit status.
func (e env) try(program string, args ...string) (string, int) {
	cmd := exec.CommandContext(context.Background(), program, args...) // Cleaning up runs programs too.
	cmd.Env = append(os.Environ(), "KUBECONFIG="+e.kubeconfig, "KUBE_EDITOR=true")
	output, err := cmd.CombinedOutput()
	if err != nil && !errors.As(err, new(*exec.ExitError)) {
		e.Fatal(err)
	}
	return string(output), cmd.ProcessState.ExitCode()
}

func (e env) run(program string, args ...string) string {
	e.Helper()
	output, status := e.try(program, args...)
	e.must(unless(status == 0, "%s %v: %s", program, args, output))
	return output
}

// expectEvent waits for an Event of a reason on an object.
func (e env) expectEvent(object client.Object, reason string) {
	e.Helper()
	e.eventually(func() error {
		var events corev1.EventList
		err := e.client.List(e.Context(), &events, client.MatchingFields{"involvedObject.uid": string(object.GetUID()), "reason": reason})
		return cmp.Or(err, unless(len(events.Items) > 0, "%T has no %s Event", object, reason))
	})
}
