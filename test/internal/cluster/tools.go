package cluster

import (
	"context"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strings"

	"github.com/pkg/errors"
	utilversion "k8s.io/apimachinery/pkg/util/version"
)

// Path returns the absolute path of a file in the checkout.
func Path(elements ...string) string {
	_, file, _, _ := runtime.Caller(0)
	return filepath.Join(filepath.Dir(file), "..", "..", "..", filepath.Join(elements...))
}

// Tool returns the path of a program that `make tools` provides.
func Tool(name string) (string, error) {
	path := Path(".tools", "bin", name)
	if name == "kube-apiserver" || name == "kubectl" {
		assets := os.Getenv("KUBEBUILDER_ASSETS")
		if assets == "" { // Outside make, the newest that it has fetched will do.
			fetched, _ := filepath.Glob(Path(".tools", "kubernetes-*", "bin")) // The pattern is well formed.
			assets = slices.Max(append(fetched, Path(".tools", "bin")))
		}
		path = filepath.Join(assets, name)
	}
	_, err := os.Stat(path)
	return path, errors.Wrapf(err, "finding %s, which `make tools` provides", name)
}

// IsAtLeast reports whether the API server's binary is Kubernetes 1.minor or later. Use it to choose flags. Once a control
// plane runs, use discovery instead.
func IsAtLeast(ctx context.Context, minor uint) (bool, error) {
	path, err := Tool("kube-apiserver")
	if err != nil {
		return false, err
	}
	printed, err := exec.CommandContext(ctx, path, "--version").Output()
	if err != nil {
		return false, errors.WithStack(err)
	}
	built, err := utilversion.ParseGeneric(strings.TrimSpace(strings.TrimPrefix(string(printed), "Kubernetes")))
	return err == nil && built.AtLeast(utilversion.MajorMinor(1, minor)), errors.WithStack(err)
}
