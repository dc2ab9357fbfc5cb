// Package e2e runs the built binary against real control planes.
package e2e

import (
	"context"
	"flag"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime/debug"
	"slices"
	"testing"

	"github.com/cainjector/cainjector/test/internal/cluster"
)

var (
	soak = flag.Bool("soak", false, "run the soak tests at full length")

	// These folders are kept between runs, so that go build links only what has changed. Under go test -race, only the
	// long-running programs have the race detector. It would treble the time of the commands that answer and exit.
	raced, plain = cluster.Path(".tools", "e2e", "race"), cluster.Path(".tools", "e2e", "plain")
)

func TestMain(m *testing.M) {
	// The tests mostly wait, so the number of cores is no guide. The control planes have a limit of their own.
	if err := flag.Set("test.parallel", "48"); err != nil {
		panic(err)
	}
	flag.Parse()

	if info, _ := debug.ReadBuildInfo(); !slices.Contains(info.Settings, debug.BuildSetting{Key: "-race", Value: "true"}) {
		raced = plain
	}
	for dir, cgo := range map[string]string{raced: "1", plain: "0"} {
		build := exec.CommandContext(context.Background(), "go", "build", "-buildvcs=false", fmt.Sprint("-race=", dir != plain), "-o", dir+"/", "./cmd/cainjector", "./examples/embed")
		build.Dir, build.Env = cluster.Path(), append(os.Environ(), "CGO_ENABLED="+cgo)
		if output, err := build.CombinedOutput(); err != nil {
			panic(fmt.Sprintf("building: %v\n%s", err, output))
		}
	}
	cluster.TradeMemoryForSpeed()
	fillPool()
	defer drainPool()
	m.Run()
}

func binary() string {
	return filepath.Join(plain, "cainjector")
}

func racedBinary() string {
	return filepath.Join(raced, "cainjector")
}
