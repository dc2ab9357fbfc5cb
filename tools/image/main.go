// Command image builds the container image with no engine and no base image, and prints its digest. The same source and
// the same Go give the same bytes. Run it from the repository's root.
package main

import (
	"context"
	"flag"
	"fmt"
	"log"
	"strings"

	"github.com/google/go-containerregistry/pkg/authn"
	"github.com/google/go-containerregistry/pkg/name"
	"github.com/google/go-containerregistry/pkg/v1/remote"
	"github.com/pkg/errors"
)

type options struct {
	spec
	name, platforms, archive string
	push                     bool
}

func main() {
	var o options
	flag.StringVar(&o.name, "name", "", "the image's name; without a tag, it gets the version")
	flag.StringVar(&o.pkg, "package", "./cmd/cainjector", "the program")
	flag.StringVar(&o.version, "version", "", "the version to stamp")
	flag.StringVar(&o.revision, "revision", "", "the commit")
	flag.StringVar(&o.platforms, "platforms", "linux/amd64 linux/arm64", "the platforms")
	flag.StringVar(&o.archive, "archive", "", "write an OCI archive to this `path`")
	flag.BoolVar(&o.push, "push", false, "push it, with the credentials of docker login")
	flag.Parse()
	log.SetFlags(0)
	digest, err := o.run(context.Background())
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(digest)
}

func (o options) run(ctx context.Context) (string, error) {
	tag, err := name.NewTag(o.name, name.WithDefaultTag(o.version))
	if err != nil {
		return "", errors.Wrap(err, "the image's name")
	}
	index, err := o.build(ctx, strings.Fields(o.platforms))
	if err != nil {
		return "", err
	}
	if o.archive != "" {
		if err := writeArchive(o.archive, tag, index); err != nil {
			return "", errors.Wrap(err, o.archive)
		}
	}
	if o.push {
		if err := remote.WriteIndex(tag, index, remote.WithContext(ctx), remote.WithAuthFromKeychain(authn.DefaultKeychain)); err != nil {
			return "", errors.Wrapf(err, "pushing %s", tag)
		}
	}
	digest, err := index.Digest()
	return digest.String(), errors.WithStack(err)
}
