// Command dist builds a release: an archive for each platform, a krew manifest, the chart, install.yaml and their checksums.
package main

import (
	"context"
	"crypto/sha256"
	"flag"
	"fmt"
	"log"
	"os"
	"os/exec"
	"path/filepath"
	"strings"

	"github.com/pkg/errors"
)

const homepage = "https://github.com/cainjector/cainjector"

// release is what is built, and where to.
type release struct {
	version, dir, image, helm string
}

func main() {
	var r release
	flag.StringVar(&r.version, "version", "", "the release's version, such as v0.1.0")
	flag.StringVar(&r.dir, "dir", "dist", "the `directory` to create")
	flag.StringVar(&r.image, "image", "cainjector", "the image `repository` that install.yaml names")
	flag.StringVar(&r.helm, "helm", "helm", "the `path` of helm")
	platforms := flag.String("platforms", "", "the platforms, such as 'linux/amd64 windows/arm64'")
	flag.Parse()
	if err := r.build(context.Background(), strings.Fields(*platforms)); err != nil {
		log.Fatal(err)
	}
}

func (r release) build(ctx context.Context, platforms []string) error {
	if err := os.Mkdir(r.dir, 0o755); err != nil {
		return errors.WithStack(err)
	}
	if err := r.writeChart(ctx); err != nil { // It goes first, because helm checks the version.
		return err
	}
	var archives []archive
	for _, platform := range platforms {
		log.Println("Building", platform)
		a, err := r.writeArchive(ctx, platform)
		if err != nil {
			return errors.Wrap(err, platform)
		}
		archives = append(archives, a)
	}
	if err := r.writeKrewManifest(archives); err != nil {
		return err
	}
	return r.writeChecksums()
}

// writeChart packages the chart, and renders it for those who do not use Helm.
func (r release) writeChart(ctx context.Context) error {
	version := strings.TrimPrefix(r.version, "v")
	if _, err := output(ctx, nil, r.helm, "package", "deploy/helm", "--destination", r.dir, "--version", version, "--app-version",
		r.version); err != nil {
		return err
	}
	rendered, err := output(ctx, nil, r.helm, "template", "cainjector", filepath.Join(r.dir, "cainjector-"+version+".tgz"), "--namespace",
		"cainjector", "--no-hooks",
		"--set-string", "image.repository="+r.image, "--set-json", `commonLabels={"app.kubernetes.io/managed-by": "kubectl"}`)
	if err != nil {
		return err
	}
	return r.write("install.yaml", append([]byte("apiVersion: v1\nkind: Namespace\nmetadata:\n  name: cainjector\n"), rendered...))
}

func (r release) writeKrewManifest(archives []archive) error {
	manifest := fmt.Appendf(nil, `apiVersion: krew.googlecontainertools.github.com/v1alpha2
kind: Plugin
metadata:
  name: cainjector
spec:
  version: %q
  homepage: %s
  shortDescription: Find out why webhook calls fail on TLS
  description: |
    Audits the CA bundle of every webhook, APIService and CRD, checks what their
    servers present, and says when calls will start to fail.
  platforms:
`, r.version, homepage)
	for _, a := range archives {
		manifest = fmt.Appendf(manifest, `    - selector: {matchLabels: {os: %s, arch: %s}}
      uri: %s/releases/download/%s/%s
      sha256: "%x"
      bin: %s
`, a.os, a.arch, homepage, r.version, a.name, a.digest, a.binary)
	}
	return r.write("cainjector.yaml", manifest)
}

// writeChecksums covers every file so far, in the form that sha256sum checks.
func (r release) writeChecksums() error {
	files, err := os.ReadDir(r.dir)
	if err != nil {
		return errors.WithStack(err)
	}
	var checksums []byte
	for _, file := range files {
		data, err := os.ReadFile(filepath.Join(r.dir, file.Name()))
		if err != nil {
			return errors.WithStack(err)
		}
		checksums = fmt.Appendf(checksums, "%x  %s\n", sha256.Sum256(data), file.Name())
	}
	return r.write("checksums.txt", checksums)
}

func (r release) write(name string, data []byte) error {
	return errors.WithStack(os.WriteFile(filepath.Join(r.dir, name), data, 0o644))
}

// output runs a program with more environment variables.
func output(ctx context.Context, env []string, program string, args ...string) ([]byte, error) {
	cmd := exec.CommandContext(ctx, program, args...)
	cmd.Env, cmd.Stderr = append(os.Environ(), env...), os.Stderr
	printed, err := cmd.Output()
	return printed, errors.Wrapf(err, "%s %s", program, args[0])
}
