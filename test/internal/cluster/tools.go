package cluster

import (
	"os"
	"path/filepath"
	"runtime"

	"github.com/pkg/errors"
)

// Path returns the absolute path of a file in the checkout.
func Path(elements ...string) string {
	_, file, _, _ := runtime.Caller(0)
	return filepath.Join(filepath.Dir(file), "..", "..", "..", filepath.Join(elements...))
}

// Tool returns the path of a program that `make tools` provides.
func Tool(name string) (string, error) {
	path := Path(".tools", "bin", name)
	if assets := os.Getenv("KUBEBUILDER_ASSETS"); assets != "" && (name == "kube-apiserver" || name == "kubectl") {
		path = filepath.Join(assets, name)
	}
	_, err := os.Stat(path)
	return path, errors.Wrapf(err, "finding %s, which `make tools` provides", name)
}
