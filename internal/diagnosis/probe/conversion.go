package probe

import (
	"cmp"
	"context"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/metadata"

	"github.com/cainjector/cainjector/internal/cluster/kube"
	"github.com/cainjector/cainjector/internal/finding"
	"github.com/cainjector/cainjector/internal/target"
)

// conversionPage is how many objects of a CRD are converted.
const conversionPage = 100

// Conversion is the result of listing a page of each served version of a CRD, which the API server has to convert.
type Conversion struct {
	// Converted is true if some object came back in another version than it is stored in.
	Converted bool
	// Unlisted is true if the objects could not be listed, for some other reason than their conversion.
	Unlisted bool
	// Version is the first that failed, and Error says how.
	Version, Error string
	// Object is one that cannot be converted although another can. It is empty if none was found.
	Object types.NamespacedName
}

// Convert lists the objects as metadata, so that nothing of their content arrives.
func Convert(ctx context.Context, client *kube.Client, resource schema.GroupResource, w *target.Webhook) (c Conversion) {
	if allowed, _ := client.Allowed(ctx, finding.RightTo("list", resource), ""); !allowed {
		return Conversion{Unlisted: true}
	}
	objects, err := metadata.NewForConfigAndClient(client.Config, client.HTTP)
	if err != nil {
		return Conversion{Unlisted: true}
	}
	ctx, cancel := kube.RequestContext(ctx, w.Timeout+stepTimeout)
	defer cancel()

	var listed []metav1.PartialObjectMetadata
	for _, version := range w.Conversion.Served {
		list, err := objects.Resource(resource.WithVersion(version)).List(ctx, metav1.ListOptions{Limit: conversionPage})
		switch {
		case err == nil:
			listed, c.Converted = list.Items, c.Converted || len(list.Items) > 0 && version != w.Conversion.Storage
		case !isConversionError(err):
			c.Unlisted = true
		case c.Version == "":
			c.Version, c.Error = version, err.Error()
		}
	}
	if c.Version != "" {
		c.Object = findUnconvertible(ctx, objects.Resource(resource.WithVersion(c.Version)), listed)
	}
	return c
}

func isConversionError(err error) bool {
	return err != nil && strings.Contains(err.Error(), "conversion webhook for ")
}

// findUnconvertible reads objects one by one, until one has failed and either another has passed or there is no other.
func findUnconvertible(ctx context.Context, objects metadata.Getter, listed []metav1.PartialObjectMetadata) (failed types.NamespacedName) {
	passed := len(listed) == 1
	for _, object := range listed {
		_, err := objects.Namespace(object.Namespace).Get(ctx, object.Name, metav1.GetOptions{})
		if passed = passed || err == nil; isConversionError(err) {
			failed = cmp.Or(failed, types.NamespacedName{Namespace: object.Namespace, Name: object.Name})
		}
		if passed && failed.Name != "" {
			return failed
		}
	}
	return types.NamespacedName{}
}
