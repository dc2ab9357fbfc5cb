package main

import (
	"flag"
	"io"
	"log"
	"net/http/httptest"
	"os/exec"
	"path/filepath"
	"regexp"
	"runtime"
	"strings"
	"testing"

	"github.com/google/go-containerregistry/pkg/name"
	"github.com/google/go-containerregistry/pkg/registry"
	"github.com/google/go-containerregistry/pkg/v1/remote"
)

var release = flag.Bool("release", false, "also build and publish a release, which compiles the product")

func TestPublish(t *testing.T) {
	if !*release {
		t.Skip("make test-release runs it")
	}
	t.Chdir("../..")
	server := httptest.NewServer(registry.New(registry.Logger(log.New(io.Discard, "", 0))))
	defer server.Close()
	host, dist, platform := server.Listener.Addr().String(), filepath.Join(t.TempDir(), "dist"), "linux/"+runtime.GOARCH
	run := func(program string, args ...string) string {
		t.Helper()
		output, err := exec.CommandContext(t.Context(), program, args...).CombinedOutput()
		if err != nil {
			t.Fatalf("%s: %v\n%s", program, err, output)
		}
		return string(output)
	}

	if output, err := exec.CommandContext(t.Context(), "make", "publish", "IMAGE=someone/cainjector").CombinedOutput(); err == nil ||
		!strings.Contains(string(output), "names no registry") {
		t.Errorf("a name on Docker Hub gave %v:\n%s", err, output)
	}
	run("make", "publish", "IMAGE="+host+"/team/cainjector", "VERSION=v1.2.3", "DIST="+dist, "PLATFORMS="+platform, "IMAGE_PLATFORMS="+platform)

	checked := run("sh", "-c", `cd "$0" && sha256sum --check checksums.txt`, dist)
	for _, file := range []string{"cainjector_v1.2.3_image.tar", "cainjector-1.2.3.tgz", "cainjector_v1.2.3.cdx.json", "install.yaml"} {
		if !strings.Contains(checked, file+": OK") {
			t.Errorf("the checksums lack %s:\n%s", file, checked)
		}
	}
	run("grep", "-q", "pkg:golang/k8s.io/client-go@v", filepath.Join(dist, "cainjector_v1.2.3.cdx.json"))

	rendered := run(".tools/bin/helm", "template", "a", "oci://"+host+"/team/charts/cainjector", "--version=1.2.3", "--plain-http")
	reference, err := name.NewDigest(regexp.MustCompile(`image: "(.*)"`).FindStringSubmatch(rendered)[1])
	must(t, err)
	_, err = remote.Index(reference)
	must(t, err)
	run("grep", "-q", reference.DigestStr(), filepath.Join(dist, "cainjector_v1.2.3_image.tar"))
}
