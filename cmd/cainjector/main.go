// Command cainjector keeps the CA bundles of Kubernetes objects up to date with their sources.
package main

import (
	"os"

	"sigs.k8s.io/controller-runtime/pkg/manager/signals"

	"github.com/cainjector/cainjector/internal/cli"
)

func main() {
	os.Exit(cli.Main(signals.SetupSignalHandler()))
}
