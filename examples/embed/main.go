// Command embed runs the injector with one more source: the files of a directory.
//
//	go run ./examples/embed -dir ./authorities
//	kubectl annotate validatingwebhookconfiguration my-webhook example.com/inject-ca-from-file=corporate.pem
package main

import (
	"context"
	"flag"
	"io/fs"
	"os"
	"strconv"
	"time"

	"github.com/pkg/errors"
	"k8s.io/klog/v2"
	"sigs.k8s.io/controller-runtime/pkg/client/config"
	"sigs.k8s.io/controller-runtime/pkg/log"
	"sigs.k8s.io/controller-runtime/pkg/manager/signals"

	"github.com/cainjector/cainjector/pkg/bundle"
	"github.com/cainjector/cainjector/pkg/injector"
	"github.com/cainjector/cainjector/pkg/sources"
)

// fileSource reads the file that a target names. Anyone who can annotate a target
// picks the name, so the source can reach nothing outside its directory.
type fileSource struct {
	files fs.FS
}

func (fileSource) Info() sources.Info {
	// Nothing announces a change to a file, so the source asks to be read again.
	return sources.Info{Name: "file", Annotation: "example.com/inject-ca-from-file", Poll: 2 * time.Second}
}

func (s fileSource) Read(_ context.Context, _ sources.Getter, request sources.Request) (sources.CA, error) {
	data, err := fs.ReadFile(s.files, request.Value)
	if err != nil {
		return sources.CA{}, sources.Refuse(sources.ReasonNotFound, "The file %.100q cannot be read", request.Value).
			WithFix("Put it in the injector's directory, or correct the annotation")
	}
	return sources.CA{Contents: bundle.Parse(data), Origin: "the file " + strconv.Quote(request.Value)}, nil
}

func run(ctx context.Context, dir string) error {
	root, err := os.OpenRoot(dir)
	if err != nil {
		return errors.Wrap(err, "opening -dir")
	}
	defer root.Close()

	cluster, err := config.GetConfig()
	if err != nil {
		return errors.Wrap(err, "finding the cluster")
	}
	return injector.Run(ctx, cluster, injector.Options{
		Sources: append(sources.Builtin(cluster, nil), fileSource{files: root.FS()}),
	})
}

func main() {
	dir := flag.String("dir", ".", "the directory that holds the CA files")
	flag.Parse()
	log.SetLogger(klog.Background())
	if err := run(signals.SetupSignalHandler(), *dir); err != nil {
		klog.Exit(err)
	}
}
