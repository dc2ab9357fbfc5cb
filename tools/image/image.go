package main

import (
	"bytes"
	"compress/gzip"
	"context"
	"encoding/pem"
	"io"
	"log"
	"os"
	"os/exec"
	"path"
	"path/filepath"
	"testing/fstest"

	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/empty"
	"github.com/google/go-containerregistry/pkg/v1/mutate"
	"github.com/google/go-containerregistry/pkg/v1/tarball"
	"github.com/google/go-containerregistry/pkg/v1/types"
	"github.com/pkg/errors"
	"golang.org/x/crypto/x509roots/fallback/bundle"
)

// spec is everything that an image depends on, besides the source.
type spec struct {
	pkg, version, revision string
}

func (s spec) build(ctx context.Context, platforms []string) (v1.ImageIndex, error) {
	var index v1.ImageIndex = empty.Index
	for _, given := range platforms {
		log.Println("Building the image for", given)
		platform, err := v1.ParsePlatform(given)
		if err != nil {
			return nil, errors.WithStack(err)
		}
		binary, err := s.compile(ctx, platform)
		if err != nil {
			return nil, err
		}
		image, err := s.image(platform, binary)
		if err != nil {
			return nil, err
		}
		index = mutate.AppendManifests(index, mutate.IndexAddendum{Add: image, Descriptor: v1.Descriptor{Platform: platform}})
	}
	return index, nil
}

func (s spec) compile(ctx context.Context, platform *v1.Platform) ([]byte, error) {
	dir, err := os.MkdirTemp("", "cainjector-image-")
	if err != nil {
		return nil, errors.WithStack(err)
	}
	defer os.RemoveAll(dir)
	binary := filepath.Join(dir, "binary")
	cmd := exec.CommandContext(ctx, "go", "build", "-trimpath", "-buildvcs=false", "-o", binary,
		"-ldflags", "-s -w -X github.com/cainjector/cainjector/internal/version.stamp="+s.version, s.pkg)
	cmd.Env = append(os.Environ(), "CGO_ENABLED=0", "GOOS="+platform.OS, "GOARCH="+platform.Architecture, "GOAMD64=v1", "GOARM64=v8.0")
	cmd.Stderr = os.Stderr
	if err := cmd.Run(); err != nil {
		return nil, errors.Wrapf(err, "compiling %s", s.pkg)
	}
	data, err := os.ReadFile(binary)
	return data, errors.WithStack(err)
}

// image assembles an image with the same contents as the Dockerfile gives.
func (s spec) image(platform *v1.Platform, binary []byte) (v1.Image, error) {
	license, err := os.ReadFile("LICENSE")
	if err != nil {
		return nil, errors.WithStack(err)
	}
	var packed bytes.Buffer
	if err := pack(&packed, fstest.MapFS{
		"LICENSE":                           {Data: license},
		"etc/ssl/certs/ca-certificates.crt": {Data: publicCAs()},
		path.Base(s.pkg):                    {Data: binary},
	}, path.Base(s.pkg)); err != nil {
		return nil, err
	}
	layer, err := tarball.LayerFromOpener(func() (io.ReadCloser, error) { return io.NopCloser(bytes.NewReader(packed.Bytes())), nil },
		tarball.WithMediaType(types.OCILayer), tarball.WithCompressedCaching, tarball.WithCompressionLevel(gzip.DefaultCompression))
	if err != nil {
		return nil, errors.WithStack(err)
	}

	base, err := mutate.ConfigFile(mutate.ConfigMediaType(mutate.MediaType(empty.Image, types.OCIManifestSchema1), types.OCIConfigJSON),
		&v1.ConfigFile{OS: platform.OS, Architecture: platform.Architecture, RootFS: v1.RootFS{Type: "layers"}, Config: s.config()})
	if err != nil {
		return nil, errors.WithStack(err)
	}
	image, err := mutate.AppendLayers(base, layer)
	return image, errors.WithStack(err)
}

func (s spec) config() v1.Config {
	return v1.Config{
		User:         "65532:65532",
		Entrypoint:   []string{"/" + path.Base(s.pkg)},
		ExposedPorts: map[string]struct{}{"9402/tcp": {}, "9403/tcp": {}},
		Labels: map[string]string{
			"org.opencontainers.image.title":       "cainjector",
			"org.opencontainers.image.description": "Keeps the CA bundles of webhooks, APIServices and CRDs up to date with their CA",
			"org.opencontainers.image.source":      "https://github.com/cainjector/cainjector",
			"org.opencontainers.image.licenses":    "Apache-2.0",
			"org.opencontainers.image.version":     s.version,
			"org.opencontainers.image.revision":    s.revision,
		},
	}
}

// publicCAs returns Mozilla's roots, as pinned in go.mod. It leaves out the roots with a constraint, which PEM cannot
// express.
func publicCAs() (encoded []byte) {
	for root := range bundle.Roots() {
		if root.Constraint == nil {
			encoded = append(encoded, pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: root.Certificate})...)
		}
	}
	return encoded
}
