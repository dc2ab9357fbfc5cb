package main

import (
	"context"
	"encoding/base64"
	"fmt"
	"strings"

	"github.com/pkg/errors"
	"golang.org/x/sync/errgroup"
	corev1 "k8s.io/api/core/v1"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/rest"
	apiregistrationv1 "k8s.io/kube-aggregator/pkg/apis/apiregistration/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/cainjector/cainjector/test/pki"
)

// patch is the floor: it sends each target its bundle, having read and watched nothing.
func (t *trial) patch(ctx context.Context, w workload) error {
	send, err := t.newPatcher()
	if err != nil {
		return err
	}
	var targets []client.Object
	var bundles []string
	for _, s := range w {
		for _, target := range s.targets {
			targets, bundles = append(targets, target), append(bundles, pki.Bundle(s.history...))
		}
	}
	return each(ctx, len(targets), func(ctx context.Context, i int) error { return send(ctx, targets[i], bundles[i]) })
}

// rotateInStep measures the floor's rotation with an injector's requests: as soon as a Secret is written, it reads that
// Secret and patches the target. Each write of a Secret then finds the API server's list of webhooks out of date. Each
// source must have one target.
func (t *trial) rotateInStep(ctx context.Context) error {
	if t.who != floor {
		return nil
	}
	send, err := t.newPatcher()
	if err != nil {
		return err
	}
	w, written := t.workload, make(chan *source, len(t.workload))
	for _, s := range w {
		s.renew()
	}
	took, err := t.observer.time(ctx, w, func() error {
		group, ctx := errgroup.WithContext(ctx)
		group.Go(func() error {
			defer close(written)
			return each(ctx, len(w), func(ctx context.Context, i int) error {
				defer func() { written <- w[i] }()
				return t.cluster.Update(ctx, w[i].secret)
			})
		})
		group.Go(func() error {
			return each(ctx, len(w), func(ctx context.Context, _ int) error {
				s, ok := <-written
				if !ok {
					return nil
				}
				if err := t.cluster.Get(ctx, client.ObjectKeyFromObject(s.secret), &corev1.Secret{}); err != nil {
					return errors.WithStack(err)
				}
				return send(ctx, s.targets[0], pki.Bundle(s.history...))
			})
		})
		return errors.WithStack(group.Wait())
	})
	t.figures[rotateInStepTime] = took.Seconds()
	return err
}

// newPatcher returns the floor's client.
func (t *trial) newPatcher() (func(ctx context.Context, target client.Object, bundle string) error, error) {
	config := rest.CopyConfig(t.user.Config)
	config.QPS = -1
	bare, err := client.New(config, client.Options{Scheme: t.cluster.Scheme(), Mapper: t.cluster.RESTMapper()})
	return func(ctx context.Context, target client.Object, bundle string) error {
		kind, err := bare.GroupVersionKindFor(target)
		if err != nil {
			return errors.WithStack(err)
		}
		reply := &metav1.PartialObjectMetadata{ObjectMeta: metav1.ObjectMeta{Name: target.GetName()}}
		reply.SetGroupVersionKind(kind)
		return bare.Patch(ctx, reply, bundlePatch(target, bundle))
	}, errors.WithStack(err)
}

func bundlePatch(target client.Object, bundle string) client.Patch {
	parents := []string{"/webhooks/0/clientConfig", "/webhooks/1/clientConfig"}
	switch target.(type) {
	case *apiregistrationv1.APIService:
		parents = []string{"/spec"}
	case *apiextensionsv1.CustomResourceDefinition:
		parents = []string{"/spec/conversion/webhook/clientConfig"}
	}
	var operations []string
	for _, parent := range parents {
		operations = append(operations,
			fmt.Sprintf(`{"op":"add","path":"%s/caBundle","value":"%s"}`, parent, base64.StdEncoding.EncodeToString([]byte(bundle))))
	}
	return client.RawPatch(types.JSONPatchType, []byte("["+strings.Join(operations, ",")+"]"))
}
