// Package lease holds what a leader publishes and records on its Lease, which is its settings and the revocations,
// and reads them back for the commands.
package lease

import (
	"context"
	"encoding/json"

	coordinationv1 "k8s.io/api/coordination/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	coordinationclient "k8s.io/client-go/kubernetes/typed/coordination/v1"

	"github.com/cainjector/cainjector/internal/target"
	"github.com/cainjector/cainjector/internal/version"
	"github.com/cainjector/cainjector/pkg/sources"
)

const (
	// leaseLabel marks the leases that have an announcement, so that they can be found in any namespace.
	leaseLabel = sources.AnnotationPrefix + "injector"
	// announcementAnnotation holds an announcement as JSON.
	announcementAnnotation = sources.AnnotationPrefix + "leader"
)

// Settings are the flags that shape what a target should hold, as they came out. Later releases only add fields.
type Settings struct {
	Sources             []string             `json:"sources"`
	Controllers         []string             `json:"controllers"`
	ExtraKinds          []target.Declaration `json:"extraKinds,omitempty"`
	Namespaces          []string             `json:"namespaces,omitempty"`
	IgnoreNamespaces    []string             `json:"ignoreNamespaces,omitempty"`
	Retain              string               `json:"retain"`
	Distrust            []string             `json:"distrust,omitempty"`
	VerifyInterval      metav1.Duration      `json:"verifyInterval"`
	AuditInterval       metav1.Duration      `json:"auditInterval,omitzero"`
	RestartStaleServers string               `json:"restartStaleServers,omitempty"`
	RestartDelay        metav1.Duration      `json:"restartDelay,omitzero"`
}

// announcement is what a leader says of itself on its lease.
type announcement struct {
	// Holder tells whether it still applies. An injector that announces nothing may have taken the lease over.
	Holder   string   `json:"holder"`
	Version  string   `json:"version"`
	Settings Settings `json:"settings"`
}

// announcingClient adds an announcement and the revocations to each write of a lease, which costs no request of its own.
type announcingClient struct {
	coordinationclient.LeaseInterface
	announcement string
	revoked      *Revocations
}

// NewAnnouncingClient returns the client for a replica's leader election.
func NewAnnouncingClient(
	leases coordinationclient.LeaseInterface, holder string, settings Settings, revoked *Revocations,
) coordinationclient.LeasesGetter {
	// An announcement has only strings and durations, so it always encodes.
	announced, _ := json.Marshal(announcement{Holder: holder, Version: version.Get(), Settings: settings})
	return announcingClient{LeaseInterface: leases, announcement: string(announced), revoked: revoked}
}

func (c announcingClient) Leases(string) coordinationclient.LeaseInterface {
	return c
}

// Get precedes every write of a target, since neither leading nor going without a leader begins until the lease has been read.
func (c announcingClient) Get(ctx context.Context, name string, options metav1.GetOptions) (*coordinationv1.Lease, error) {
	lease, err := c.LeaseInterface.Get(ctx, name, options)
	if err == nil {
		c.revoked.read(lease.ObjectMeta)
	}
	return lease, err
}

func (c announcingClient) Create(
	ctx context.Context, lease *coordinationv1.Lease, options metav1.CreateOptions,
) (*coordinationv1.Lease, error) {
	return c.LeaseInterface.Create(ctx, c.announced(lease), options)
}

func (c announcingClient) Update(
	ctx context.Context, lease *coordinationv1.Lease, options metav1.UpdateOptions,
) (*coordinationv1.Lease, error) {
	return c.LeaseInterface.Update(ctx, c.announced(lease), options)
}

func (c announcingClient) announced(lease *coordinationv1.Lease) *coordinationv1.Lease {
	lease = lease.DeepCopy()
	c.revoked.write(&lease.ObjectMeta)
	metav1.SetMetaDataLabel(&lease.ObjectMeta, leaseLabel, "true")
	metav1.SetMetaDataAnnotation(&lease.ObjectMeta, announcementAnnotation, c.announcement)
	return lease
}
