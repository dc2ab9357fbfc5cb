package inspect

import (
	"context"
	"slices"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/cainjector/cainjector/pkg/bundle"
	"github.com/cainjector/cainjector/pkg/sources"
)

// publishedCA is the ConfigMap from which every Pod gets the API server's CA. No tenant can write the copy in kube-system.
var publishedCA = sources.Ref{
	Namespace: metav1.NamespaceSystem, Name: "kube-root-ca.crt",
	Resource: &sources.Resource{
		GroupResource: corev1.Resource("configmaps"), Kind: "ConfigMap", Versions: []string{"v1"},
		Reduce: func(configMap *unstructured.Unstructured) sources.Object {
			value, _, _ := unstructured.NestedString(configMap.Object, "data", corev1.ServiceAccountRootCAKey)
			return sources.Object{Data: map[string]bundle.Contents{corev1.ServiceAccountRootCAKey: bundle.Parse([]byte(value))}}
		},
	},
}

// clusterCA replaces the kubeconfig source, and returns the CA that a daemon in a Pod would inject. A user's kubeconfig may
// have the CA of a proxy instead, so the kubeconfig's CA is used only if the cluster publishes no CA.
type clusterCA struct {
	sources.Source
	user *sourceGetter
}

// withClusterCA returns the sources with clusterCA in the place of the kubeconfig source.
func withClusterCA(all []sources.Source, user *sourceGetter) []sources.Source {
	all = slices.Clone(all)
	for i, source := range all {
		if source.Info().Annotation == sources.APIServerAnnotation {
			all[i] = clusterCA{Source: source, user: user}
		}
	}
	return all
}

func (c clusterCA) Read(ctx context.Context, objects sources.Getter, request sources.Request) (sources.CA, error) {
	own, ownErr := c.Source.Read(ctx, objects, request)
	if ownErr != nil && sources.ReasonOf(ownErr) != sources.ReasonNotFound {
		return own, ownErr
	}
	switch published, err := c.user.getAsUser(ctx, publishedCA); {
	case sources.ReasonOf(err) == sources.ReasonNotFound:
		return own, ownErr
	case err != nil:
		return sources.CA{}, err
	default:
		return sources.CA{Contents: published.Data[corev1.ServiceAccountRootCAKey], Origin: publishedCA.String()}, nil
	}
}
