package daemon

import (
	"context"
	"encoding/json"
	"path"
	"time"

	"github.com/pkg/errors"
	coordinationv1 "k8s.io/api/coordination/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/rest"
	"k8s.io/utils/ptr"

	"github.com/cainjector/cainjector/internal/kube"
)

// DefaultLeaseName is the one that cert-manager's injector uses too.
const DefaultLeaseName = "cert-manager-cainjector-leader-election"

var (
	leases        = coordinationv1.SchemeGroupVersion.WithResource("leases")
	accessReviews = schema.GroupVersionResource{Group: "authorization.k8s.io", Version: "v1", Resource: "selfsubjectaccessreviews"}
)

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

// FindLeaders returns the injectors that hold a lease now. The result is nil if the user may not list leases, and otherwise never.
func FindLeaders(ctx context.Context, config *rest.Config, now time.Time) ([]Leader, error) {
	client, err := kube.NewClient(config)
	if err != nil {
		return nil, err
	}
	ctx = kube.WithRequestTimeout(ctx, config.Timeout)
	// Asking first keeps a denied request out of the audit log each time that someone without the right runs status.
	var review struct {
		Status struct {
			Allowed bool `json:"allowed"`
		} `json:"status"`
	}
	question := `{"spec":{"resourceAttributes":{"verb":"list","group":"coordination.k8s.io","resource":"leases"}}}`
	if err := kube.Read(ctx, client.Create(accessReviews, []byte(question)), &review); err != nil || !review.Status.Allowed {
		return nil, err
	}

	leaders := []Leader{}
	for _, request := range []*rest.Request{
		client.Get(leases, "").Param("labelSelector", leaseLabel),
		client.Get(leases, "").Param("labelSelector", "!"+leaseLabel).Param("fieldSelector", "metadata.name="+DefaultLeaseName),
	} {
		var list coordinationv1.LeaseList
		if err := kube.Read(ctx, request, &list); err != nil {
			return nil, errors.Wrap(err, "listing leases")
		}
		for _, lease := range list.Items {
			if leader, held := leaderOf(lease, now); held {
				leaders = append(leaders, leader)
			}
		}
	}
	return leaders, nil
}

func leaderOf(lease coordinationv1.Lease, now time.Time) (Leader, bool) {
	leader := Leader{
		Lease:   path.Join(lease.Namespace, lease.Name),
		Holder:  ptr.Deref(lease.Spec.HolderIdentity, ""),
		Renewed: ptr.Deref(lease.Spec.RenewTime, metav1.MicroTime{}).UTC(),
	}
	var said announcement
	if json.Unmarshal([]byte(lease.Annotations[announcementAnnotation]), &said) == nil && said.Holder == leader.Holder {
		leader.Version, leader.Settings = said.Version, &said.Settings
	}
	duration := time.Duration(ptr.Deref(lease.Spec.LeaseDurationSeconds, 0)) * time.Second
	return leader, leader.Holder != "" && now.Before(leader.Renewed.Add(duration))
}
