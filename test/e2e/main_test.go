// Package e2e runs the built binary against real control planes.
package e2e

import (
	"context"
	"flag"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"testing"

	"github.com/cainjector/cainjector/test/internal/cluster"
)

var (
	soak = flag.Bool("soak", false, "run the soak tests at full length")

	// binaries holds cainjector and the embedding example.
	binaries string
)

func TestMain(m *testing.M) {
	// The tests mostly wait, so the number of cores is no guide. The control planes have a limit of their own.
	if err := flag.Set("test.parallel", "48"); err != nil {
		panic(err)
	}
	flag.Parse()

	var err error
	if binaries, err = os.MkdirTemp("", "cainjector-e2e-"); err != nil {
		panic(err)
	}
	defer os.RemoveAll(binaries)

	build := exec.CommandContext(context.Background(), "go", "build", "-buildvcs=false", fmt.Sprint("-race=", !*soak), "-o", binaries, "./cmd/cainjector", "./examples/embed")
	build.Dir = cluster.Path()
	if output, err := build.CombinedOutput(); err != nil {
		panic(fmt.Sprintf("building: %v\n%s", err, output))
	}
	fillPool()
	defer drainPool()
	m.Run()
}

func binary() string {
	return filepath.Join(binaries, "cainjector")
}
