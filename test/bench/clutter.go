package main

import (
	"context"
	"crypto/rand"
	"encoding/json"
	"fmt"
	"strings"

	"github.com/pkg/errors"
	"golang.org/x/sync/errgroup"
	corev1 "k8s.io/api/core/v1"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/cainjector/cainjector/test/internal/fixture"
)

const (
	clutterNamespace = "unrelated"
	// writers is how many requests the benchmark itself has in flight.
	writers = 8
)

// each calls do for 0 to n-1, several at a time.
func each(ctx context.Context, n int, do func(context.Context, int) error) error {
	group, running := errgroup.WithContext(ctx)
	group.SetLimit(writers)
	for i := 0; i < n && running.Err() == nil; i++ {
		group.Go(func() error { return do(running, i) })
	}
	if err := group.Wait(); err != nil {
		return errors.WithStack(err)
	}
	return errors.WithStack(ctx.Err())
}

// create returns once the API server has digested the objects, so that a new CRD is served.
func (b *bench) create(ctx context.Context, objects ...client.Object) error {
	if err := each(ctx, len(objects), func(ctx context.Context, i int) error { return b.cluster.Create(ctx, objects[i]) }); err != nil {
		return err
	}
	return quiet(ctx, b.server)
}

// fill creates unrelated objects until the cluster has as many as want says.
func (b *bench) fill(ctx context.Context, want clutter) error {
	var objects []client.Object
	for i := b.filled.secrets; i < want.secrets; i++ {
		objects = append(objects, unrelatedSecret(i))
	}
	for i := b.filled.certificates; i < want.certificates; i++ {
		certificate, _ := fixture.Certificate(clutterNamespace, fmt.Sprint("unrelated-", i), "")
		objects = append(objects, certificate)
	}
	for i := b.filled.crds; i < want.crds; i++ {
		objects = append(objects, unrelatedCRD(i, want.lastApplied))
	}
	if want.lastApplied && !b.filled.lastApplied {
		if err := each(ctx, b.filled.crds, func(ctx context.Context, i int) error {
			return b.cluster.Patch(ctx, unrelatedCRD(i, true), client.MergeFrom(unrelatedCRD(i, false)))
		}); err != nil {
			return err
		}
	}
	b.filled = want
	return b.create(ctx, objects...)
}

// unrelatedSecret returns a Secret with 2 KB of fresh random data.
func unrelatedSecret(i int) *corev1.Secret {
	data := make([]byte, 2000)
	rand.Read(data)
	return &corev1.Secret{ObjectMeta: metav1.ObjectMeta{Namespace: clutterNamespace, Name: fmt.Sprint("unrelated-", i)},
		Data: map[string][]byte{"data": data}}
}

func unrelatedCRD(i int, lastApplied bool) *apiextensionsv1.CustomResourceDefinition {
	return inflate(fixture.CRD("gadgets", fmt.Sprintf("unrelated-%d.example.org", i), "Gadget", apiextensionsv1.NamespaceScoped, "v1"),
		lastApplied)
}

// inflate brings a CRD to 100 KB of JSON with 400 documented fields, in the way that real schemas are large.
func inflate(crd *apiextensionsv1.CustomResourceDefinition, lastApplied bool) *apiextensionsv1.CustomResourceDefinition {
	fields := map[string]apiextensionsv1.JSONSchemaProps{}
	for i := range 400 {
		fields[fmt.Sprintf("field%03d", i)] = apiextensionsv1.JSONSchemaProps{Type: "string", Description: strings.Repeat("What it does. ", 15)}
	}
	crd.Spec.Versions[0].Schema.OpenAPIV3Schema.Properties = map[string]apiextensionsv1.JSONSchemaProps{"spec": {Type: "object",
		Properties: fields}}
	if lastApplied {
		manifest, _ := json.Marshal(crd) // An API type always encodes.
		metav1.SetMetaDataAnnotation(&crd.ObjectMeta, corev1.LastAppliedConfigAnnotation, string(manifest))
	}
	return crd
}
