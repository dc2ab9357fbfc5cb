package lease

import (
	"context"
	"encoding/json"
	"maps"
	"sync/atomic"
	"time"

	"github.com/pkg/errors"
	coordinationv1 "k8s.io/api/coordination/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	coordinationclient "k8s.io/client-go/kubernetes/typed/coordination/v1"

	"github.com/cainjector/cainjector/internal/version"
)

// Client is a replica's client for its Lease. It reads the revocations from each Lease that it gets. It adds the revocations
// and an announcement to each write, so they cost no extra request. It does not wrap errors, because client-go's elector
// tests them.
type Client struct {
	coordinationclient.LeaseInterface
	announcement string
	revoked      *Revocations
	// inherited is true once the other Leases of the namespace have been read.
	inherited atomic.Bool
}

// NewClient returns a client without making a request. holder is empty for a replica that runs without leader election.
func NewClient(leases coordinationclient.LeaseInterface, holder string, settings Settings, revoked *Revocations) *Client {
	// An announcement has only strings and durations, so it always encodes.
	announced, _ := json.Marshal(announcement{Holder: holder, Version: version.Get(), Settings: settings})
	return &Client{LeaseInterface: leases, announcement: string(announced), revoked: revoked}
}

// Leases implements coordinationclient.LeasesGetter.
func (c *Client) Leases(string) coordinationclient.LeaseInterface {
	return c
}

// Get reads the Lease and the revocations on it. A replica writes to targets only after Get has returned the Lease or
// NotFound, so no write can miss a recorded revocation.
func (c *Client) Get(ctx context.Context, name string, options metav1.GetOptions) (*coordinationv1.Lease, error) {
	lease, err := c.LeaseInterface.Get(ctx, name, options)
	if err != nil && !apierrors.IsNotFound(err) {
		return lease, err
	}
	inherited, listErr := c.inherit(ctx, name)
	if listErr != nil {
		return nil, listErr
	}
	c.revoked.read(lease.ObjectMeta, inherited)
	return lease, err
}

// inherit returns the revocations on the other injectors' Leases in the namespace, the first time that it succeeds. A
// revocation therefore survives a change of the Helm release's name. Whoever can write a Lease in this namespace is trusted
// as much as the replica. A replica whose Lease has cert-manager's name inherits nothing, since cert-manager's role does not
// allow a list.
func (c *Client) inherit(ctx context.Context, name string) (Fingerprints, error) {
	if name == DefaultName || c.inherited.Load() {
		return nil, nil
	}
	list, err := c.List(ctx, metav1.ListOptions{LabelSelector: leaseLabel})
	if err != nil && !apierrors.IsForbidden(err) {
		return nil, err
	}
	revoked := Fingerprints{}
	for _, lease := range list.Items {
		revoked = revoked.Union(recordOn(lease.ObjectMeta).Revoked)
	}
	c.inherited.Store(true)
	return revoked, nil
}

// Create implements coordinationclient.LeaseInterface.
func (c *Client) Create(ctx context.Context, lease *coordinationv1.Lease, options metav1.CreateOptions) (*coordinationv1.Lease, error) {
	return c.LeaseInterface.Create(ctx, c.withAnnouncement(lease), options)
}

// Update implements coordinationclient.LeaseInterface.
func (c *Client) Update(ctx context.Context, lease *coordinationv1.Lease, options metav1.UpdateOptions) (*coordinationv1.Lease, error) {
	return c.LeaseInterface.Update(ctx, c.withAnnouncement(lease), options)
}

func (c *Client) withAnnouncement(lease *coordinationv1.Lease) *coordinationv1.Lease {
	lease = lease.DeepCopy()
	c.revoked.write(&lease.ObjectMeta)
	metav1.SetMetaDataLabel(&lease.ObjectMeta, leaseLabel, "true")
	metav1.SetMetaDataAnnotation(&lease.ObjectMeta, announcementAnnotation, c.announcement)
	return lease
}

// Record writes the revocations to the Lease of a replica that runs without leader election. lease has no resource version
// if the Lease does not exist. Record creates a Lease only if there is a revocation to record. If another replica holds the
// Lease, Record keeps that replica's announcement.
func (c *Client) Record(ctx context.Context, lease *coordinationv1.Lease) (err error) {
	next := c.withAnnouncement(lease)
	if _, held := leaderOf(*lease, announcement{}, time.Now()); held {
		next.Annotations[announcementAnnotation] = lease.Annotations[announcementAnnotation]
	}
	switch {
	case maps.Equal(next.Annotations, lease.Annotations), lease.Labels[leaseLabel] == "" && next.Annotations[revokedAnnotation] == "":
	case lease.ResourceVersion == "":
		_, err = c.LeaseInterface.Create(ctx, next, metav1.CreateOptions{})
	default:
		_, err = c.LeaseInterface.Update(ctx, next, metav1.UpdateOptions{})
	}
	return errors.WithStack(err)
}
