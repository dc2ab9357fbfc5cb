package main

import (
	"archive/tar"
	"archive/zip"
	"bytes"
	"cmp"
	"compress/gzip"
	"context"
	"crypto/sha256"
	"debug/buildinfo"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"runtime/debug"
	"strings"

	"github.com/pkg/errors"
)

// archive is the download for one platform.
type archive struct {
	os, arch     string
	name, binary string
	digest       [sha256.Size]byte
	build        *debug.BuildInfo
}

func (r release) writeArchive(ctx context.Context, platform string) (archive, error) {
	a, extension, pack := archive{binary: "cainjector"}, ".tar.gz", packTar
	a.os, a.arch, _ = strings.Cut(platform, "/")
	if a.os == "windows" {
		a.binary, extension, pack = "cainjector.exe", ".zip", packZip
	}
	a.name = fmt.Sprintf("cainjector_%s_%s_%s%s", r.version, a.os, a.arch, extension)

	dir, err := os.MkdirTemp("", "cainjector-dist-")
	if err != nil {
		return a, errors.WithStack(err)
	}
	defer os.RemoveAll(dir)
	env := []string{"CGO_ENABLED=0", "GOOS=" + a.os, "GOARCH=" + a.arch}
	ldflags := "-s -w -X github.com/cainjector/cainjector/internal/version.stamp=" + r.version
	_, err = output(ctx, env, "go", "build", "-trimpath", "-o", filepath.Join(dir, a.binary), "-ldflags", ldflags, "./cmd/cainjector")
	if err != nil {
		return a, err
	}
	a.build, err = buildinfo.ReadFile(filepath.Join(dir, a.binary))
	if err != nil {
		return a, errors.WithStack(err)
	}
	license, err := os.ReadFile("LICENSE")
	if err != nil {
		return a, errors.WithStack(err)
	}
	var packed bytes.Buffer
	if err := cmp.Or(os.WriteFile(filepath.Join(dir, "LICENSE"), license, 0o644), pack(&packed, os.DirFS(dir))); err != nil {
		return a, errors.WithStack(err)
	}
	a.digest = sha256.Sum256(packed.Bytes())
	return a, r.write(a.name, packed.Bytes())
}

func packTar(w io.Writer, files fs.FS) error {
	compressed := gzip.NewWriter(w)
	packed := tar.NewWriter(compressed)
	return cmp.Or(packed.AddFS(files), packed.Close(), compressed.Close())
}

func packZip(w io.Writer, files fs.FS) error {
	packed := zip.NewWriter(w)
	return cmp.Or(packed.AddFS(files), packed.Close())
}
