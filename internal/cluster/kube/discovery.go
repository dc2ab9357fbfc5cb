package kube

import (
	"context"
	"fmt"
	"time"

	"github.com/pkg/errors"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	utilversion "k8s.io/apimachinery/pkg/util/version"
	"k8s.io/apimachinery/pkg/version"

	"github.com/cainjector/cainjector/internal/target"
)

// ErrNotServed is the error of a resource that the API server does not have.
var ErrNotServed = errors.New("the API server does not serve the resource")

// Discover finds the first of versions at which a resource is served. With none given, it follows
// the server's preference. It asks about that group alone and caches nothing, so it notices change.
func (c *Client) Discover(ctx context.Context, resource schema.GroupResource, versions ...string) (target.Served, error) {
	if len(versions) == 0 {
		var err error
		if versions, err = c.preferredVersions(ctx, resource.Group); err != nil {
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

// Version asks the API server for its version.
func (c *Client) Version(ctx context.Context) (string, error) {
	var info version.Info
	err := Read(ctx, c.rest.Get().AbsPath("/version"), &info)
	return info.GitVersion, errors.Wrap(err, "asking for the API server's version")
}

// versionPeriod is how long it may take to notice an upgrade of the API server.
const versionPeriod = 10 * time.Minute

// IsAtLeast reports whether the API server is known to be of some release of Kubernetes 1, or a later one.
func (c *Client) IsAtLeast(ctx context.Context, minor uint) bool {
	served, known := c.versions.Get(c.Config.Host)
	if !known {
		text, err := c.Version(ctx)
		if err != nil {
			return false
		}
		served = text
		c.versions.Set(c.Config.Host, served, versionPeriod)
	}
	parsed, err := utilversion.ParseGeneric(fmt.Sprint(served))
	return err == nil && parsed.AtLeast(utilversion.MajorMinor(1, minor))
}
