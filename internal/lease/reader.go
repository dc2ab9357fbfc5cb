package lease

import (
	"path"
	"time"

	coordinationv1 "k8s.io/api/coordination/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/rest"
	"k8s.io/utils/ptr"

	"github.com/cainjector/cainjector/internal/cluster/kube"
	"github.com/cainjector/cainjector/internal/cluster/watch"
	"github.com/cainjector/cainjector/internal/finding"
)

// DefaultName is the default name of the Lease. cert-manager's injector uses the same name.
const DefaultName = "cert-manager-cainjector-leader-election"

var leases = coordinationv1.SchemeGroupVersion.WithResource("leases")

// Leader is an injector that holds a Lease.
type Leader struct {
	// Lease is NAMESPACE/NAME.
	Lease   string    `json:"lease"`
	Holder  string    `json:"holder"`
	Renewed time.Time `json:"renewed"`
	// Version and Settings are empty if the leader announces nothing, as cert-manager's injector does.
	Version  string    `json:"version,omitempty"`
	Settings *Settings `json:"settings,omitempty"`
}

// IsOurs reports whether the leader is a cainjector, and not cert-manager's injector.
func (l Leader) IsOurs() bool {
	return l.Settings != nil
}

// State is everything that the commands read from one Lease.
type State struct {
	Key types.NamespacedName
	Record
	// Settings is nil unless a cainjector has announced them, and Announcer is the identity of that replica.
	Settings  *Settings
	Announcer string
	// Leader is nil unless the Lease is held.
	Leader *Leader
}

// StateOf reads a Lease. now should be the API server's time, since a laptop's clock may be minutes off.
func StateOf(lease coordinationv1.Lease, now time.Time) State {
	said, found := announcementOn(lease.ObjectMeta)
	s := State{Key: types.NamespacedName{Namespace: lease.Namespace, Name: lease.Name}, Record: newRecord(lease.ObjectMeta, said)}
	if found {
		s.Settings, s.Announcer = &said.Settings, said.Holder
	}
	if leader, held := leaderOf(lease, said, now); held {
		s.Leader = &leader
	}
	return s
}

// ListRight is needed to find the injectors' Leases.
var ListRight = finding.RightTo("list", leases.GroupResource())

// Mirrors returns two mirrors: one of the Leases of all cainjectors, and one of the Leases of cert-manager's injector.
func Mirrors(client *kube.Client) []*watch.Mirror[coordinationv1.Lease] {
	return []*watch.Mirror[coordinationv1.Lease]{
		watch.MirrorOf[coordinationv1.Lease](client, func() *rest.Request { return client.Get(leases, "").Param("labelSelector", leaseLabel) }),
		watch.MirrorOf[coordinationv1.Lease](client, func() *rest.Request { return certManagerLeases(client) }),
	}
}

// certManagerLeases returns the request for the Leases of cert-manager's injector, in all namespaces.
func certManagerLeases(client *kube.Client) *rest.Request {
	return watch.ByName(client.Get(leases, "").Param("labelSelector", "!"+leaseLabel), DefaultName)
}

func leaderOf(lease coordinationv1.Lease, said announcement, now time.Time) (Leader, bool) {
	leader := Leader{
		Lease:   path.Join(lease.Namespace, lease.Name),
		Holder:  ptr.Deref(lease.Spec.HolderIdentity, ""),
		Renewed: ptr.Deref(lease.Spec.RenewTime, metav1.MicroTime{}).UTC(),
	}
	if said.Holder == leader.Holder {
		leader.Version, leader.Settings = said.Version, &said.Settings
	}
	duration := time.Duration(ptr.Deref(lease.Spec.LeaseDurationSeconds, 0)) * time.Second
	return leader, leader.Holder != "" && now.Before(leader.Renewed.Add(duration))
}
