// Command release builds a release, publishes a release, or deploys the checkout. The Makefile runs it.
package main

import (
	"context"
	"flag"
	"log"
	"os"
	"os/exec"
	"path"
	"slices"
	"strings"

	"github.com/pkg/errors"
)

const homepage = "https://github.com/cainjector/cainjector"

// release says what to build, and where to put it.
type release struct {
	version, dir, image, charts         string
	revision, platforms, imagePlatforms string
	helm, imageTool                     string
}

func main() {
	var r release
	flag.StringVar(&r.version, "version", "", "the release's version, such as v0.1.0")
	flag.StringVar(&r.dir, "dir", "dist", "the `directory` to create")
	flag.StringVar(&r.image, "image", "", "the image's `name`, with or without a tag")
	flag.StringVar(&r.charts, "charts", "", "the oci:// `repository` for the chart; by default, charts beside the image")
	flag.StringVar(&r.platforms, "platforms", "", "the platforms of the command, such as 'linux/amd64 windows/arm64'")
	flag.StringVar(&r.imagePlatforms, "image-platforms", "", "the platforms of the image")
	flag.StringVar(&r.revision, "revision", "", "the commit")
	flag.StringVar(&r.helm, "helm", "helm", "the `path` of helm")
	flag.StringVar(&r.imageTool, "image-tool", "", "the `path` of the tool that builds the image")
	flag.Parse()
	log.SetFlags(0)
	if err := r.run(context.Background(), flag.Arg(0), flag.Args()[min(1, flag.NArg()):]); err != nil {
		log.Fatal(err)
	}
}

func (r release) run(ctx context.Context, verb string, helmFlags []string) error {
	switch {
	case verb == "dist":
		return r.build(ctx)
	case r.registry() == "":
		return errors.Errorf("IMAGE=%s names no registry; give one that you control, as in make %s IMAGE=registry.example.com/cainjector",
			r.image, verb)
	case verb == "deploy":
		return r.deploy(ctx, helmFlags)
	case verb == "publish":
		return r.publish(ctx)
	}
	return errors.New("give dist, publish or deploy")
}

// registry returns the first part of the image's name, if that part is a host. A name without a host would mean Docker Hub.
func (r release) registry() string {
	if host, _, found := strings.Cut(r.image, "/"); found && (strings.ContainsAny(host, ".:") || host == "localhost") {
		return host
	}
	return ""
}

// repository returns the image's name without its tag.
func (r release) repository() string {
	dir, last := path.Split(r.image)
	last, _, _ = strings.Cut(last, ":")
	return dir + last
}

// buildImage runs the image tool, and returns the image's digest.
func (r release) buildImage(ctx context.Context, args ...string) (string, error) {
	common := []string{"-name", r.image, "-version", r.version, "-revision", r.revision, "-platforms", r.imagePlatforms}
	digest, err := output(ctx, nil, r.imageTool, slices.Concat(common, args)...)
	return strings.TrimSpace(string(digest)), err
}

// output runs a program with more environment variables, and returns its standard output.
func output(ctx context.Context, env []string, program string, args ...string) ([]byte, error) {
	cmd := exec.CommandContext(ctx, program, args...)
	cmd.Env, cmd.Stderr = append(os.Environ(), env...), os.Stderr
	printed, err := cmd.Output()
	return printed, errors.Wrapf(err, "%s %s", program, args[0])
}

// show runs a program, and passes its output through.
func show(ctx context.Context, program string, args ...string) error {
	cmd := exec.CommandContext(ctx, program, args...)
	cmd.Stdout, cmd.Stderr = os.Stdout, os.Stderr
	return errors.Wrapf(cmd.Run(), "%s %s", program, args[0])
}
