package kube

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/pkg/errors"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	utilversion "k8s.io/apimachinery/pkg/util/version"
	"k8s.io/apimachinery/pkg/version"
	"k8s.io/client-go/discovery"

	"github.com/cainjector/cainjector/internal/target"
)

// ErrNotServed means that the API server does not serve a resource.
var ErrNotServed = errors.New("the API server does not serve the resource")

// Discover finds the first of versions at which a resource is served. If no versions are given, it uses the API server's
// order of preference. It asks only about the resource's group and caches nothing, so it notices a change at once.
func (c *Client) Discover(ctx context.Context, resource schema.GroupResource, versions ...string) (target.Served, error) {
	if len(versions) == 0 {
		var err error
		versions, err = c.preferredVersions(ctx, resource.Group)
		if err != nil {
			return target.Served{}, err
		}
	}
	for _, name := range versions {
		candidate := resource.WithVersion(name)
		var list metav1.APIResourceList
		if err := Read(ctx, c.rest.Get().AbsPath(apiPath(candidate.GroupVersion())), &list); err != nil && !apierrors.IsNotFound(err) {
			return target.Served{}, errors.Wrapf(err, "discovering %s", candidate.GroupVersion())
		}
		for _, served := range list.APIResources {
			if served.Name == resource.Resource {
				return target.Served{GroupVersionResource: candidate, Kind: served.Kind, Namespaced: served.Namespaced}, nil
			}
		}
	}
	return target.Served{}, ErrNotServed
}

func (c *Client) preferredVersions(ctx context.Context, name string) ([]string, error) {
	if name == "" {
		return []string{"v1"}, nil
	}
	var group metav1.APIGroup
	if err := Read(ctx, c.rest.Get().AbsPath("/apis", name), &group); err != nil && !apierrors.IsNotFound(err) {
		return nil, errors.Wrapf(err, "discovering %s", name)
	}
	var versions []string // The server lists them in its order of preference.
	for _, served := range group.Versions {
		versions = append(versions, served.Version)
	}
	return versions, nil
}

// Resources is what the API server's discovery lists.
type Resources struct {
	// Served has each resource and subresource with its group and version. The newest version of a resource comes first.
	Served []metav1.APIResource
	// Failed has the error of each group version whose discovery failed.
	Failed map[schema.GroupVersion]error
}

// Resources lists all resources. That takes two requests, unless the API server is too old for aggregated discovery.
func (c *Client) Resources(ctx context.Context) (found Resources, _ error) {
	ctx, cancel := RequestContext(ctx, ReadTimeout)
	defer cancel()
	_, lists, err := discovery.ServerGroupsAndResourcesWithContext(ctx, discovery.NewDiscoveryClient(c.rest))
	found.Failed, _ = discovery.GroupDiscoveryFailedErrorGroups(err)
	if err != nil && found.Failed == nil {
		return found, errors.Wrap(err, "discovering the API server's resources")
	}
	for _, list := range lists {
		served, _ := schema.ParseGroupVersion(list.GroupVersion) // The API server has validated it.
		for _, resource := range list.APIResources {
			resource.Group, resource.Version = served.Group, served.Version
			found.Served = append(found.Served, resource)
		}
	}
	slices.SortFunc(found.Served, func(a, b metav1.APIResource) int {
		return cmp.Or(cmp.Compare(a.Group, b.Group), cmp.Compare(a.Name, b.Name), version.CompareKubeAwareVersionStrings(b.Version, a.Version))
	})
	return found, nil
}

// Version asks the API server for its version.
func (c *Client) Version(ctx context.Context) (string, error) {
	var info version.Info
	err := Read(ctx, c.rest.Get().AbsPath("/version"), &info)
	return info.GitVersion, errors.Wrap(err, "asking for the API server's version")
}

// versionPeriod is how long the API server's version is cached.
const versionPeriod = 10 * time.Minute

// IsAtLeast reports whether the API server is known to run Kubernetes 1.minor or later.
func (c *Client) IsAtLeast(ctx context.Context, minor uint) bool {
	served, known := c.recent.Get(c.Config.Host)
	if !known {
		text, err := c.Version(ctx)
		if err != nil {
			return false
		}
		served = text
		c.recent.Set(c.Config.Host, served, versionPeriod)
	}
	parsed, err := utilversion.ParseGeneric(fmt.Sprint(served))
	return err == nil && parsed.AtLeast(utilversion.MajorMinor(1, minor))
}
