package cases

import (
	"bytes"
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/pkg/errors"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/client-go/discovery"
	"k8s.io/client-go/rest"
	apiregistrationv1 "k8s.io/kube-aggregator/pkg/apis/apiregistration/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/cainjector/cainjector/test/internal/fixture"
)

var dryRun = metav1.CreateOptions{DryRun: []string{metav1.DryRunAll}}

// leaseTimeout is how long the scheduler and the controller manager give the renewal of their Lease.
const leaseTimeout = 5 * time.Second

// request has the API server call each kind of target that the case has.
func (r *run) request() (outcome, error) {
	var err error
	for _, o := range r.objectsOf(apiService) { // It comes first, since a webhook may be called through it.
		err = cmp.Or(err, r.callAPI(o))
	}
	got, refused := r.admit()
	err = cmp.Or(refused, err)
	for _, o := range r.objectsOf(crd) {
		err = cmp.Or(err, r.convert(o))
	}
	for _, o := range r.objectsOf("Lease") {
		err = cmp.Or(err, r.renew(o))
	}
	if r.NewNode {
		err = cmp.Or(err, r.joinNode())
	}
	if err != nil {
		return fails, err
	}
	return got, nil
}

// joinNode makes the requests without which a new Node takes no Pod: its registration, its status, and the removal of its taint.
func (r *run) joinNode() error {
	nodes, options := r.typed.CoreV1().Nodes(), metav1.PatchOptions{DryRun: dryRun.DryRun}
	_, registerErr := nodes.Create(r.Context(), &corev1.Node{ObjectMeta: r.meta("", r.own+"-new", nil)}, dryRun)
	_, statusErr := nodes.Patch(r.Context(), r.own, types.MergePatchType, []byte("{}"), options, "status")
	_, taintErr := nodes.Patch(r.Context(), r.own, types.MergePatchType, []byte(`{"spec":{"taints":null}}`), options)
	return cmp.Or(registerErr, statusErr, taintErr)
}

// admit creates a ConfigMap once for each endpoint, since calls take them in turn.
func (r *run) admit() (outcome, error) {
	for range max(1, r.network.countEndpoints()) {
		var warnings bytes.Buffer
		err := r.typed.CoreV1().RESTClient().Post().Namespace(r.own).Resource("configmaps").Param("dryRun", metav1.DryRunAll).
			WarningHandler(rest.NewWarningWriter(&warnings, rest.WarningWriterOptions{})).
			Body(&corev1.ConfigMap{ObjectMeta: metav1.ObjectMeta{Name: "order"}}).Do(r.Context()).Error()
		if err != nil {
			return fails, err
		}
		if r.failsOpen() && !strings.Contains(warnings.String(), answered) {
			return skipped, nil
		}
	}
	return passes, nil
}

// failsOpen reports whether some webhook on ConfigMaps has failurePolicy: Ignore.
func (r *run) failsOpen() bool {
	for _, o := range r.objectsOf(validating, mutating) {
		entries, _, _ := unstructured.NestedSlice(o.Object, "webhooks")
		for _, entry := range entries {
			if entry, _ := entry.(map[string]any); entry["failurePolicy"] == "Ignore" && strings.Contains(fmt.Sprint(entry["rules"]), "configmaps") {
				return true
			}
		}
	}
	return false
}

// convert creates and lists Widgets in the CRD's last version. If the CRD has several versions, the last is not the storage
// version.
func (r *run) convert(definition *unstructured.Unstructured) error {
	group, _, _ := unstructured.NestedString(definition.Object, "spec", "group")
	versions, _, _ := unstructured.NestedSlice(definition.Object, "spec", "versions")
	widget := fixture.Object(fmt.Sprint(group, "/v", len(versions)), "Widget", r.own, "order", map[string]any{})
	var err error
	eventually(r.T, func() error {
		_, err = r.resourceOf(widget).List(r.Context(), metav1.ListOptions{Limit: 10})
		if apierrors.IsNotFound(err) {
			return err
		}
		return nil
	})
	if err == nil {
		_, err = r.resourceOf(widget).Create(r.Context(), widget, dryRun)
	}
	return err
}

// probed lists the reasons that an APIService can have once the aggregator has seen its endpoints.
var probed = []string{"Passed", "FailedDiscoveryCheck"}

// callAPI waits for the aggregator to judge an APIService as the case expects. The aggregator checks again only if an object
// changes.
func (r *run) callAPI(o *unstructured.Unstructured) (err error) {
	version, group, _ := strings.Cut(o.GetName(), ".")
	eventually(r.T, func() error {
		var live apiregistrationv1.APIService
		r.must(r.cluster.Get(r.Context(), client.ObjectKeyFromObject(o), &live))
		err = r.typed.Discovery().RESTClient().Get().AbsPath("/apis", group, version).Do(r.Context()).Error()
		if err == nil {
			err = r.discover(schema.GroupVersion{Group: group, Version: version})
		}
		switch {
		case live.Spec.Service == nil: // Nothing is called for it.
			err = nil
		case len(live.Status.Conditions) == 0 || apierrors.IsNotFound(err) || err != nil && r.Expect.Request == passes,
			r.network.countEndpoints() > 0 && !slices.Contains(probed, live.Status.Conditions[0].Reason),
			len(r.objectsOf(targetKinds...)) == 1 && !strings.Contains(fmt.Sprint(err), r.Expect.Error):
			return errors.Errorf("the APIService has the conditions %v, and a call gives %v", live.Status.Conditions, err)
		}
		return nil
	})
	return err
}

// discover returns the error that keeps the namespace controller from deleting a namespace.
func (r *run) discover(api schema.GroupVersion) error {
	_, lists, err := r.typed.Discovery().ServerGroupsAndResources()
	failed, _ := discovery.GroupDiscoveryFailedErrorGroups(err)
	if failed[api] == nil && !slices.ContainsFunc(lists, func(list *metav1.APIResourceList) bool { return list.GroupVersion == api.String() }) {
		return apierrors.NewNotFound(api.WithResource("").GroupResource(), "") // The aggregator has not asked yet.
	}
	return failed[api]
}

func (r *run) renew(lease *unstructured.Unstructured) error {
	ctx, cancel := context.WithTimeout(r.Context(), leaseTimeout)
	defer cancel()
	_, err := r.resourceOf(lease).Patch(ctx, lease.GetName(), types.MergePatchType, []byte("{}"), metav1.PatchOptions{DryRun: dryRun.DryRun})
	return err
}

// failEarlierCalls makes the case's failed calls, during an outage of its Services that then ends.
func (r *run) failEarlierCalls() {
	r.network.down.Store(true)
	defer r.network.down.Store(false)
	for range r.FailedCalls {
		if got, _ := r.admit(); got == passes {
			r.Fatal("a call has passed during the outage")
		}
	}
}

// startTraffic makes requests until the function that it returns is called, if the case has traffic.
func (r *run) startTraffic() (stop func()) {
	ctx, cancel := context.WithCancel(r.Context())
	var running sync.WaitGroup
	if r.Traffic {
		running.Go(func() { wait.UntilWithContext(ctx, func(context.Context) { _, _ = r.admit() }, 200*time.Millisecond) })
	}
	return func() { cancel(); running.Wait() }
}
