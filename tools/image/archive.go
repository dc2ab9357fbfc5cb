package main

import (
	"archive/tar"
	"cmp"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"github.com/google/go-containerregistry/pkg/name"
	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/empty"
	"github.com/google/go-containerregistry/pkg/v1/layout"
	"github.com/pkg/errors"
)

// writeArchive writes an OCI layout as a tar file, with the name under which containerd imports it.
func writeArchive(path string, tag name.Tag, index v1.ImageIndex) error {
	dir, err := os.MkdirTemp("", "cainjector-layout-")
	if err != nil {
		return errors.WithStack(err)
	}
	defer os.RemoveAll(dir)
	written, err := layout.Write(dir, empty.Index)
	if err != nil {
		return errors.WithStack(err)
	}
	if err := cmp.Or(os.MkdirAll(filepath.Dir(path), 0o755), written.AppendIndex(index, layout.WithAnnotations(map[string]string{
		"io.containerd.image.name":          strings.Replace(tag.Name(), name.DefaultRegistry+"/", "docker.io/", 1),
		"org.opencontainers.image.ref.name": tag.TagStr(),
	}))); err != nil {
		return errors.WithStack(err)
	}
	file, err := os.Create(path)
	if err != nil {
		return errors.WithStack(err)
	}
	return cmp.Or(pack(file, os.DirFS(dir), ""), errors.WithStack(file.Close()))
}

// pack writes files as tar, with no time and no owner. Only the program is executable.
func pack(w io.Writer, files fs.FS, program string) error {
	packed := tar.NewWriter(w)
	err := fs.WalkDir(files, ".", func(path string, entry fs.DirEntry, err error) error {
		if err != nil || path == "." {
			return err
		} else if entry.IsDir() {
			return errors.WithStack(packed.WriteHeader(&tar.Header{Typeflag: tar.TypeDir, Name: path + "/", Mode: 0o755}))
		}
		mode := int64(0o644)
		if path == program {
			mode = 0o755
		}
		data, err := fs.ReadFile(files, path)
		if err := cmp.Or(err, packed.WriteHeader(&tar.Header{Name: path, Size: int64(len(data)), Mode: mode})); err != nil {
			return errors.WithStack(err)
		}
		_, err = packed.Write(data)
		return errors.WithStack(err)
	})
	return errors.WithStack(cmp.Or(err, packed.Close()))
}
