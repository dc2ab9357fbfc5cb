package main

import (
	"context"
	"log"

	"github.com/pkg/errors"
	"k8s.io/client-go/tools/clientcmd"

	"github.com/cainjector/cainjector/internal/text"
)

// deploy pushes the image and installs the chart with that image. It passes the context by name, in case the current context
// changes meanwhile.
func (r release) deploy(ctx context.Context, helmFlags []string) error {
	kubeconfig, err := clientcmd.NewDefaultClientConfigLoadingRules().Load()
	if err != nil {
		return errors.Wrap(err, "reading the kubeconfig")
	}
	name := kubeconfig.CurrentContext
	config, err := clientcmd.NewNonInteractiveClientConfig(*kubeconfig, name, &clientcmd.ConfigOverrides{}, nil).ClientConfig()
	if err != nil {
		return errors.Wrap(err, "finding the current context")
	}
	log.Printf("Deploying to the context %q, at %s", name, text.Mask(config.Host))

	digest, err := r.buildImage(ctx, "-push")
	if err != nil {
		return err
	}
	if err := show(ctx, r.helm, append([]string{
		"upgrade", "--install", "cainjector", "deploy/helm", "--kube-context", name, "--namespace", "cainjector", "--create-namespace",
		"--wait", "--reset-then-reuse-values", "--set-string", "image.repository=" + r.repository() + ",image.digest=" + digest,
	}, helmFlags...)...); err != nil {
		return err
	}
	// The injector is responsible only for the annotated targets, and may take a moment to write them.
	err = show(ctx, "bin/cainjector", "status", "--context", name, "--all=false", "--wait", "--timeout=2m")
	return errors.Wrap(err, "cainjector is installed, and its targets are not in order")
}
