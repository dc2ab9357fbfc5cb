// Command bench measures cainjector, cert-manager's injector and a bare client on one real control plane.
// It reads /proc, so it runs on Linux. docs/performance.md describes the method.
package main

import (
	"context"
	"flag"
	"log"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"

	"github.com/pkg/errors"
	"sigs.k8s.io/controller-runtime/pkg/manager/signals"

	"github.com/cainjector/cainjector/test/internal/cluster"
	"github.com/cainjector/cainjector/test/internal/fixture"
)

var (
	ourBinary  = flag.String("binary", "bin/cainjector", "the `path` of cainjector")
	peerBinary = flag.String("peer", "", "the `path` of cert-manager's cainjector")
	rounds     = flag.Int("rounds", 3, "how often each contender runs each scenario")
	only       = flag.String("run", "", "run only the scenarios that match this `regexp`")
	scale      = flag.Int("scale", 1, "multiply the number of targets by this")
	chartFile  = flag.String("chart", "", "write an SVG chart of the ratios to this `path`; needs -peer")
)

// bench is one control plane, and what has been measured on it.
type bench struct {
	cluster *cluster.Cluster
	server  gauge
	filled  clutter
	trials  int
	results results
}

func main() {
	flag.Parse()
	log.SetFlags(log.Ltime)
	if err := run(signals.SetupSignalHandler()); err != nil {
		log.Fatal(err)
	}
}

func run(ctx context.Context) error {
	chosen, err := regexp.Compile(*only)
	if err != nil {
		return errors.Wrap(err, "-run")
	}
	if *chartFile != "" && *peerBinary == "" {
		return errors.New("-chart draws ratios, so it needs -peer")
	}

	b := &bench{results: results{}}
	b.cluster, err = cluster.Start(ctx, nil)
	if err != nil {
		return err
	}
	defer b.cluster.Stop() //nolint:errcheck // The figures stand whatever it returns.
	for _, binary := range []*string{ourBinary, peerBinary} {
		if *binary != "" {
			*binary, err = copyOf(ctx, *binary, b.cluster.Dir)
			if err != nil {
				return err
			}
		}
	}
	b.server, err = child("kube-apiserver")
	if err != nil {
		return err
	}
	if err := b.create(ctx, fixture.Namespace(sourceNamespace), fixture.Namespace(clutterNamespace), fixture.CertificateCRD()); err != nil {
		return err
	}

	for _, s := range scenarios {
		if chosen.MatchString(s.name) {
			if err := b.measure(ctx, s); err != nil {
				return errors.Wrap(err, s.name)
			}
		}
	}
	if err := b.results.print(os.Stdout); err != nil || *chartFile == "" {
		return err
	}
	return b.results.draw(*chartFile)
}

// copyOf copies a binary into a new directory below dir, so that both contenders are loaded alike.
// How much of a binary counts as resident differs by up to 10 MiB with how it came into the page cache.
func copyOf(ctx context.Context, binary, dir string) (string, error) {
	dir, err := os.MkdirTemp(dir, "bin")
	if err != nil {
		return "", errors.WithStack(err)
	}
	path := filepath.Join(dir, filepath.Base(binary))
	output, err := exec.CommandContext(ctx, "cp", binary, path).CombinedOutput()
	return path, errors.Wrapf(err, "%s", output)
}

// measure lets the contenders take turns, so that a drift in the machine's speed falls on all alike.
func (b *bench) measure(ctx context.Context, s scenario) error {
	log.Printf("%s: filling the cluster", s.name)
	if err := b.fill(ctx, s.clutter); err != nil {
		return err
	}
	for round := range *rounds {
		if s.once && round > 0 {
			break
		}
		for _, who := range s.contenders {
			if who == peer && *peerBinary == "" {
				continue
			}
			figures, err := b.try(ctx, s, who)
			if err != nil {
				return errors.Wrap(err, string(who))
			}
			log.Printf("%s, round %d, %s: %s", s.name, round+1, who, figures)
			b.results.add(s.name, who, figures)
		}
	}
	return nil
}
