package main

import (
	"context"
	"encoding/base64"
	"fmt"
	"strings"

	"github.com/pkg/errors"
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
	config := rest.CopyConfig(t.user.Config)
	config.QPS = -1
	bare, err := client.New(config, client.Options{Scheme: t.cluster.Scheme(), Mapper: t.cluster.RESTMapper()})
	if err != nil {
		return errors.WithStack(err)
	}

	var targets []client.Object
	var bundles []string
	for _, s := range w {
		for _, target := range s.targets {
			targets, bundles = append(targets, target), append(bundles, pki.Bundle(s.history...))
		}
	}
	return each(ctx, len(targets), func(ctx context.Context, i int) error {
		kind, err := bare.GroupVersionKindFor(targets[i])
		if err != nil {
			return errors.WithStack(err)
		}
		reply := &metav1.PartialObjectMetadata{ObjectMeta: metav1.ObjectMeta{Name: targets[i].GetName()}}
		reply.SetGroupVersionKind(kind)
		return bare.Patch(ctx, reply, bundlePatch(targets[i], bundles[i]))
	})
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
