// Package cases runs status, preflight and check on each folder below testdata, against one real API server.
// docs/development.md describes the files of a case.
package cases

import (
	"context"
	"flag"
	"io"
	"log"
	"os"
	"os/exec"
	"path/filepath"
	"sync/atomic"
	"testing"
	"time"

	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/rest"

	"github.com/cainjector/cainjector/test/internal/cluster"
	"github.com/cainjector/cainjector/test/internal/egress"
	"github.com/cainjector/cainjector/test/internal/fixture"
	"github.com/cainjector/cainjector/test/pki"
)

var update = flag.Bool("update", false, "rewrite each case's output.txt")

// goldenVersion is the version of the API server whose errors the golden files quote. With any other version, the files are
// not compared.
const goldenVersion = "v1.34."

// shared is what all the cases have in common.
type shared struct {
	cluster *cluster.Cluster
	egress  *egress.Proxy
	typed   kubernetes.Interface
	dynamic dynamic.Interface
	version string
	// bin is the directory that holds the cainjector binary.
	bin string
	// publicCA is the only system root of the API server and of the commands.
	publicCA *pki.Pair
	numbers  atomic.Int32
}

func TestMain(m *testing.M) {
	// The cases mostly wait for a timeout, so the number of cores is no guide.
	if err := flag.Set("test.parallel", "12"); err != nil {
		panic(err)
	}
	cluster.TradeMemoryForSpeed()
	log.SetOutput(io.Discard) // The servers log each handshake that fails.
	m.Run()
}

func TestCases(t *testing.T) {
	s := start(t)
	for _, c := range loadCases(t) {
		t.Run(c.name, func(t *testing.T) {
			if !c.Alone {
				t.Parallel()
			}
			s.newRun(t, c).check()
		})
	}
}

func start(t *testing.T) *shared {
	dir, err := os.MkdirTemp("", "cases-") // TempDir's path may be too long for a socket.
	must(t, err)
	t.Cleanup(func() { must(t, os.RemoveAll(dir)) })
	s := &shared{bin: dir, publicCA: pki.NewCABetween("public-ca", time.Now().Add(-day), time.Now().Add(3650*day))}
	build := exec.CommandContext(t.Context(), "go", "build", "-buildvcs=false", "-ldflags=-s -w", "-o", dir, "./cmd/cainjector")
	build.Dir, build.Env, build.Stderr = cluster.Path(), append(os.Environ(), "CGO_ENABLED=0"), t.Output()
	must(t, build.Start())

	must(t, os.WriteFile(filepath.Join(dir, "roots.pem"), []byte(s.publicCA.PEM()), 0o600))
	t.Setenv("SSL_CERT_FILE", filepath.Join(dir, "roots.pem"))
	t.Setenv("SSL_CERT_DIR", filepath.Join(dir, "none"))
	s.egress, err = egress.Start(t.Context(), dir)
	must(t, err)
	t.Cleanup(func() { must(t, s.egress.Close()) })
	s.cluster, err = cluster.Start(t.Context(), map[string]string{
		"egress-selector-config-file":     s.egress.ConfigFile,
		"service-cluster-ip-range":        "10.96.0.0/16",
		"kubelet-preferred-address-types": "InternalIP",
		// Each run of status reads /metrics, and these metrics make up most of that page.
		"disabled-metrics": "apiserver_request_duration_seconds,apiserver_request_sli_duration_seconds,etcd_request_duration_seconds," +
			"apiserver_request_body_size_bytes,apiserver_response_sizes,apiserver_watch_cache_read_wait_seconds," +
			"apiserver_watch_list_duration_seconds,apiserver_watch_events_sizes",
	})
	must(t, err)
	t.Cleanup(func() { must(t, s.cluster.Stop()) })

	config := rest.CopyConfig(s.cluster.Admin.Config)
	s.dynamic = dynamic.NewForConfigOrDie(config)
	config.ContentType = runtime.ContentTypeProtobuf
	s.typed = kubernetes.NewForConfigOrDie(config)
	version, err := s.typed.Discovery().ServerVersion()
	must(t, err)
	s.version = version.GitVersion
	must(t, s.cluster.Create(t.Context(), fixture.CertificateCRD()))
	must(t, s.cluster.Create(t.Context(), fixture.CRD("issuers", "cert-manager.io", "Issuer", apiextensionsv1.NamespaceScoped, "v1")))
	must(t, s.cluster.Create(t.Context(), fixture.CRD("clusterissuers", "cert-manager.io", "ClusterIssuer", apiextensionsv1.ClusterScoped, "v1")))
	must(t, build.Wait())
	return s
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// eventually waits until check returns nil. Only a failure takes as long as its limit.
func eventually(t *testing.T, check func() error) {
	t.Helper()
	var last error
	passes := func(context.Context) (bool, error) { last = check(); return last == nil, nil }
	if wait.PollUntilContextTimeout(context.WithoutCancel(t.Context()), 50*time.Millisecond, time.Minute, true, passes) != nil {
		t.Fatalf("still after a minute: %v", last)
	}
}
