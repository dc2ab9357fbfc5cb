package lease

import (
	"cmp"
	"context"
	"encoding/json"
	"maps"
	"path"
	"slices"
	"time"

	"github.com/pkg/errors"
	coordinationv1 "k8s.io/api/coordination/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/client-go/rest"
	"k8s.io/utils/ptr"

	"github.com/cainjector/cainjector/internal/cluster/kube"
	"github.com/cainjector/cainjector/internal/cluster/watch"
	"github.com/cainjector/cainjector/internal/finding"
	"github.com/cainjector/cainjector/pkg/bundle"
)

// DefaultName is the one that cert-manager's injector uses too.
const DefaultName = "cert-manager-cainjector-leader-election"

var leases = coordinationv1.SchemeGroupVersion.WithResource("leases")

// Leader is an injector that holds a lease.
type Leader struct {
	// Lease is NAMESPACE/NAME.
	Lease   string    `json:"lease"`
	Holder  string    `json:"holder"`
	Renewed time.Time `json:"renewed"`
	// Version and Settings are missing if it announces nothing, like cert-manager's injector.
	Version  string    `json:"version,omitempty"`
	Settings *Settings `json:"settings,omitempty"`
}

// IsOurs reports whether the leader is a cainjector, and not cert-manager's injector.
func (l Leader) IsOurs() bool {
	return l.Settings != nil
}

// Unconfirmed is a lease that a tenant could have written. Its claims only decide whether the lease is worth mentioning.
type Unconfirmed struct {
	// Name is NAMESPACE/NAME.
	Name                string
	Held, DeclaresKinds bool
	Revoked             []bundle.Fingerprint
}

// Leases is what the injectors' leases say.
type Leases struct {
	// Leaders hold one now. It is nil if the user may not list leases, and otherwise never.
	Leaders []Leader
	// Announced has the settings on every lease, whether or not it is held just now, by its namespace and name.
	Announced map[types.NamespacedName]Settings
	// Revoked has what each lease says is revoked, and Recorded all that stays so whatever a daemon's flags come to be.
	Revoked  map[types.NamespacedName][]bundle.Fingerprint
	Recorded sets.Set[bundle.Fingerprint]
	// Nothing above comes from the Unconfirmed leases.
	Unconfirmed []Unconfirmed
	// RBACUnread is true if some of those might have been confirmed with the right to read ClusterRoles and their bindings.
	RBACUnread bool
}

// Reader finds the injectors' leases, any number of times.
type Reader struct {
	client *kube.Client

	mirrors []*watch.Mirror[coordinationv1.Lease]
	// allowed is nil until it has been asked.
	allowed *bool
	// given are the namespaces whose leases are believed without asking.
	given         sets.Set[string]
	hasInjectorIn kube.Once[string, bool]
}

// NewReader makes no request. It believes the leases of some namespaces without asking. With follow, it watches what it has listed.
func NewReader(client *kube.Client, namespaces []string, follow bool) *Reader {
	r := &Reader{client: client, given: sets.New(namespaces...).Insert(metav1.NamespaceSystem)}
	for _, request := range []func(context.Context) *rest.Request{
		func(context.Context) *rest.Request { return client.Get(leases, "").Param("labelSelector", leaseLabel) },
		func(context.Context) *rest.Request { return unannounced(client) },
	} {
		m := &watch.Mirror[coordinationv1.Lease]{Client: client, Reduce: decodeLease}
		m.Read = func(ctx context.Context) (watch.Collected[coordinationv1.Lease], error) {
			return listLeases(ctx, request(ctx))
		}
		if follow {
			m.Request = request
		}
		r.mirrors = append(r.mirrors, m)
	}
	return r
}

// unannounced returns the request for the leases of cert-manager's injector, in all namespaces.
func unannounced(client *kube.Client) *rest.Request {
	return watch.ByName(client.Get(leases, "").Param("labelSelector", "!"+leaseLabel), DefaultName)
}

func listLeases(ctx context.Context, request *rest.Request) (watch.Collected[coordinationv1.Lease], error) {
	var list coordinationv1.LeaseList
	err := kube.Read(ctx, request, &list)
	found := watch.Collected[coordinationv1.Lease]{Items: map[types.NamespacedName]coordinationv1.Lease{}, Version: list.ResourceVersion}
	for _, lease := range list.Items {
		found.Items[types.NamespacedName{Namespace: lease.Namespace, Name: lease.Name}] = lease
	}
	return found, errors.Wrap(err, "listing leases")
}

func decodeLease(object *unstructured.Unstructured) (lease coordinationv1.Lease, ok bool) {
	err := runtime.DefaultUnstructuredConverter.FromUnstructured(object.Object, &lease)
	return lease, err == nil
}

// Read judges by the API server's clock whether a lease is held, since a laptop's may be minutes off.
func (r *Reader) Read(ctx context.Context) (Leases, error) {
	if r.allowed == nil {
		r.allowed = new(r.client.MayTry(ctx, finding.RightTo("list", leases.GroupResource()), ""))
	}
	if !*r.allowed {
		return Leases{}, nil
	}
	found := Leases{Leaders: []Leader{}, Announced: map[types.NamespacedName]Settings{},
		Revoked: map[types.NamespacedName][]bundle.Fingerprint{}, Recorded: Fingerprints{}}
	for _, m := range r.mirrors {
		view, err := m.View(ctx)
		if apierrors.IsForbidden(err) {
			return Leases{}, nil
		} else if err != nil {
			return Leases{}, err
		}
		for key, lease := range view.Items {
			trusted, answered, err := r.believes(ctx, key.Namespace)
			if err != nil {
				return Leases{}, err
			}
			var said announcement
			announces := json.Unmarshal([]byte(lease.Annotations[announcementAnnotation]), &said) == nil
			revoked := recordOn(lease.ObjectMeta).Revoked
			leader, held := leaderOf(lease, said, r.client.Now())
			if !trusted {
				found.RBACUnread = found.RBACUnread || !answered
				found.Unconfirmed = append(found.Unconfirmed,
					Unconfirmed{Name: key.String(), Held: held, DeclaresKinds: len(said.Settings.ExtraKinds) > 0, Revoked: sets.List(revoked)})
				continue
			}
			found.Revoked[key] = sets.List(revoked)
			found.Recorded = found.Recorded.Union(ParseFingerprints(splitList(lease.Annotations[revokedAnnotation])...).Intersection(revoked))
			if announces {
				found.Announced[key] = said.Settings
			}
			if held {
				found.Leaders = append(found.Leaders, leader)
			}
		}
	}
	slices.SortFunc(found.Unconfirmed, func(a, b Unconfirmed) int { return cmp.Compare(a.Name, b.Name) })
	slices.SortFunc(found.Leaders, func(a, b Leader) int { return cmp.Compare(a.Lease, b.Lease) })
	return found, nil
}

// Reset ends the watches, so that the next read is made afresh.
func (r *Reader) Reset() {
	for _, m := range r.mirrors {
		m.Stop()
	}
	r.hasInjectorIn = kube.Once[string, bool]{}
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

// InForce is what a command plans with, so as to agree with the daemon.
type InForce struct {
	// Settings is nil if there is no telling whose are meant.
	Settings *Settings
	Revoked  []bundle.Fingerprint
}

// InForce returns the settings and the revocations of the one cainjector that leads. If no injector does, they are those of
// the one that last did. With several, it has no settings and all their revocations.
func (l Leases) InForce() (f InForce) {
	var chosen []types.NamespacedName
	for key := range l.Announced {
		if len(l.Leaders) == 0 ||
			slices.ContainsFunc(l.Leaders, func(leader Leader) bool { return leader.Lease == key.String() && leader.IsOurs() }) {
			chosen = append(chosen, key)
		}
	}
	if len(chosen) != 1 {
		return InForce{Revoked: l.AllRevoked()}
	}
	return InForce{Settings: new(l.Announced[chosen[0]]), Revoked: l.Revoked[chosen[0]]}
}

// AllRevoked returns what any lease says is revoked.
func (l Leases) AllRevoked() []bundle.Fingerprint {
	return sets.List(sets.New(slices.Concat(slices.Collect(maps.Values(l.Revoked))...)...))
}

// NoneHeld reports whether it is known that no injector holds a lease, confirmed or not.
func (l Leases) NoneHeld() bool {
	return l.Leaders != nil && len(l.Leaders) == 0 && !slices.ContainsFunc(l.Unconfirmed, func(u Unconfirmed) bool { return u.Held })
}

// UnconfirmedNames returns the NAMESPACE/NAME of each unconfirmed lease.
func (l Leases) UnconfirmedNames() (names []string) {
	for _, u := range l.Unconfirmed {
		names = append(names, u.Name)
	}
	return names
}
