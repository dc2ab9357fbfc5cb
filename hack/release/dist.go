package main

import (
	"bytes"
	"cmp"
	"context"
	"crypto/sha256"
	"fmt"
	"log"
	"os"
	"path"
	"path/filepath"
	"regexp"
	"strings"

	"github.com/pkg/errors"
)

// build writes an archive for each platform, the image, the chart, install.yaml, a krew manifest, an SBOM and their checksums.
func (r release) build(ctx context.Context) error {
	if err := os.Mkdir(r.dir, 0o755); err != nil {
		return errors.WithStack(err)
	}
	digest, err := r.buildImage(ctx, "-archive", filepath.Join(r.dir, "cainjector_"+r.version+"_image.tar"))
	if err != nil {
		return err
	}
	if err := r.writeChart(ctx, digest); err != nil {
		return err
	}
	var archives []archive
	for platform := range strings.FieldsSeq(r.platforms) {
		log.Println("Building", platform)
		a, err := r.writeArchive(ctx, platform)
		if err != nil {
			return errors.Wrap(err, platform)
		}
		archives = append(archives, a)
	}
	if err := cmp.Or(r.writeKrewManifest(archives), r.writeSBOM(archives)); err != nil {
		return err
	}
	return r.writeChecksums()
}

// publish builds a release, and pushes its image and then its chart.
func (r release) publish(ctx context.Context) error {
	if err := r.build(ctx); err != nil {
		return err
	}
	if _, err := r.buildImage(ctx, "-push"); err != nil {
		return err
	}
	charts := cmp.Or(r.charts, "oci://"+path.Dir(r.repository())+"/charts")
	args := []string{"push", r.chartFile(), charts}
	if regexp.MustCompile(`^oci://(localhost|127\.0\.0\.1)[:/]`).MatchString(charts) {
		args = append(args, "--plain-http")
	}
	return show(ctx, r.helm, args...)
}

func (r release) chartVersion() string {
	return strings.TrimPrefix(r.version, "v")
}

func (r release) chartFile() string {
	return filepath.Join(r.dir, "cainjector-"+r.chartVersion()+".tgz")
}

// writeChart packages the chart, and renders it for users who do not use Helm. The chart names the image if the image has a
// registry.
func (r release) writeChart(ctx context.Context, digest string) error {
	chart, err := os.MkdirTemp("", "cainjector-chart-")
	if err != nil {
		return errors.WithStack(err)
	}
	defer os.RemoveAll(chart)
	values, err := os.ReadFile("deploy/helm/values.yaml")
	if err != nil {
		return errors.WithStack(err)
	}
	if r.registry() != "" {
		values = bytes.Replace(values, []byte(`repository: ""`), fmt.Appendf(nil, "repository: %q", r.repository()), 1)
		values = bytes.Replace(values, []byte(`digest: ""`), fmt.Appendf(nil, "digest: %q", digest), 1)
	}
	if err := os.CopyFS(chart, os.DirFS("deploy/helm")); err != nil {
		return errors.WithStack(err)
	}
	if err := os.WriteFile(filepath.Join(chart, "values.yaml"), values, 0o644); err != nil {
		return errors.WithStack(err)
	}
	_, err = output(ctx, nil, r.helm, "package", chart, "--destination", r.dir, "--version", r.chartVersion(), "--app-version", r.version)
	if err != nil {
		return err
	}
	rendered, err := output(ctx, nil, r.helm, "template", "cainjector", r.chartFile(), "--namespace", "cainjector", "--no-hooks",
		"--set-json", `commonLabels={"app.kubernetes.io/managed-by": "kubectl"}`)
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
  shortDescription: Find out why webhook calls fail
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

// writeChecksums writes the checksum of every file so far, in the form that sha256sum checks.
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
