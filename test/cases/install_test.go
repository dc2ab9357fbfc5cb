package cases

import (
	"context"
	"fmt"
	"maps"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/pkg/errors"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/types"
	utilrand "k8s.io/apimachinery/pkg/util/rand"
	utilyaml "k8s.io/apimachinery/pkg/util/yaml"
	"k8s.io/client-go/dynamic"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

const (
	validating, mutating = "ValidatingWebhookConfiguration", "MutatingWebhookConfiguration"
	crd, apiService      = "CustomResourceDefinition", "APIService"
)

var targetKinds = []string{validating, mutating, crd, apiService}

// install creates the objects and starts their Pods. It returns the error of an object that the API server rejects. After a
// cold start, it also returns the error of a Pod that the API server refuses.
func (r *run) install() error {
	var first, targets, last []*unstructured.Unstructured
	for _, o := range r.objects {
		switch kind := o.GetKind(); {
		case slices.Contains(targetKinds, kind):
			targets = append(targets, o)
		case kind == "Event", kind == "Widget":
			last = append(last, o)
		default:
			first = append(first, o)
		}
	}
	r.startNode()
	if err := r.create(first); err != nil {
		return err
	}
	if r.command() == "check" {
		r.playIssuer()
	}
	if !r.ColdStart {
		_ = r.reconcile() // A Pod that is refused shows in its workload's status.
	}
	if err := r.create(append(targets, last...)); err != nil {
		return err
	}
	if r.command() == "check" {
		r.inject()
	}
	r.awaitWebhooks()
	if r.ColdStart {
		return r.reconcile()
	}
	return nil
}

func (r *run) meta(namespace, name string, own map[string]string) metav1.ObjectMeta {
	return metav1.ObjectMeta{Namespace: namespace, Name: name, Labels: labels.Merge(own, labels.Set{caseLabel: r.own})}
}

func (r *run) resourceOf(o *unstructured.Unstructured) dynamic.ResourceInterface {
	resource, _ := meta.UnsafeGuessKindToResource(o.GroupVersionKind())
	return r.dynamic.Resource(resource).Namespace(o.GetNamespace())
}

// create writes each object as the field manager that its managedFields name. Otherwise the injector is
// taken to have written the annotated targets, and Helm the rest.
func (r *run) create(objects []*unstructured.Unstructured) error {
	for _, given := range objects {
		o := given.DeepCopy()
		writer := metav1.ManagedFieldsEntry{Manager: "helm"}
		if entries := o.GetManagedFields(); len(entries) > 0 {
			writer = entries[0]
		} else if isAnnotated(o) {
			writer.Manager = "cert-manager-cainjector"
		}
		o.SetManagedFields(nil)
		o.SetLabels(r.meta("", "", o.GetLabels()).Labels)
		if about, isEvent := o.Object["involvedObject"].(map[string]any); isEvent {
			about["uid"] = r.uidOf(fmt.Sprint(about["kind"]), fmt.Sprint(about["name"]))
		}
		created, err := r.write(o, writer)
		if err != nil {
			return err
		}
		// Only a controller can finish deleting a namespace, and its contents disturb no other case.
		if o.GetKind() != "Namespace" && (r.Alone || o.GetNamespace() == "") {
			r.Cleanup(func() {
				r.must(client.IgnoreNotFound(r.resourceOf(o).Delete(context.Background(), o.GetName(), metav1.DeleteOptions{})))
			})
		}
		if o.GetKind() == "Secret" && !r.JustRenewed {
			r.backdate(created)
		}
		if o.GetKind() == "Service" {
			clusterIP, _, _ := unstructured.NestedString(created.Object, "spec", "clusterIP")
			r.egress.Handle(clusterIP, r.network.toService(clusterIP))
		}
	}
	return nil
}

func (r *run) write(o *unstructured.Unstructured, writer metav1.ManagedFieldsEntry) (created *unstructured.Unstructured, err error) {
	eventually(r.T, func() error {
		if writer.Operation == metav1.ManagedFieldsOperationApply {
			created, err = r.resourceOf(o).Apply(r.Context(), o.GetName(), o, metav1.ApplyOptions{FieldManager: writer.Manager})
		} else {
			created, err = r.resourceOf(o).Create(r.Context(), o, metav1.CreateOptions{FieldManager: writer.Manager})
		}
		if apierrors.IsNotFound(err) { // Its CRD is not served yet.
			return err
		}
		return nil
	})
	return created, err
}

// backdate sets the time of an object's only write to the case's start. The API server ignores an update that changes only
// the times in managedFields.
func (r *run) backdate(o *unstructured.Unstructured) {
	patch := fmt.Appendf(nil, `[{"op":"replace","path":"/metadata/managedFields/0/time","value":%q},
		{"op":"add","path":"/metadata/labels/backdated","value":"true"}]`, r.epoch.UTC().Format(time.RFC3339))
	_, err := r.resourceOf(o).Patch(r.Context(), o.GetName(), types.JSONPatchType, patch, metav1.PatchOptions{})
	r.must(err)
}

// uidOf returns the UID of one of the case's objects or Pods.
func (r *run) uidOf(kind, name string) string {
	if kind == "Pod" {
		pod, err := r.typed.CoreV1().Pods(r.own).Get(r.Context(), name, metav1.GetOptions{})
		r.must(err)
		return string(pod.UID)
	}
	live, err := r.resourceOf(r.find(kind, name)).Get(r.Context(), name, metav1.GetOptions{})
	r.must(err)
	return string(live.GetUID())
}

func isAnnotated(o *unstructured.Unstructured) bool {
	return slices.ContainsFunc(slices.Collect(maps.Keys(o.GetAnnotations())), func(key string) bool { return strings.Contains(key, "/inject-") })
}

// inject stands in for the daemon. If it refuses a target, the real request shows the result.
func (r *run) inject() {
	r.execute(r.connect(nil, false), "", filepath.Join(r.bin, "cainjector"), "inject")
}

// marker is a webhook that always fails, and a Service for it. It matches only the requests of awaitWebhooks.
const marker = `
apiVersion: v1
kind: Service
metadata: {namespace: default, name: %[2]s}
spec: {type: ExternalName, externalName: marker.invalid}
---
apiVersion: admissionregistration.k8s.io/v1
kind: %[1]s
metadata: {name: %[2]s}
webhooks:
- name: marker.example.com
  clientConfig: {service: {namespace: default, name: %[2]s}}
  objectSelector: {matchLabels: {marker: %[2]s}}
  rules: [{operations: [CREATE], apiGroups: [""], apiVersions: [v1], resources: [serviceaccounts]}]
  admissionReviewVersions: [v1]
  sideEffects: None
`

// awaitWebhooks returns once the API server has seen every write and deletion of a Service or a webhook configuration. The
// API server sees each kind in order, so it has seen them all once it calls a webhook that was created later. Retrying the
// case's own request instead would change the API server's metrics.
func (r *run) awaitWebhooks() {
	for _, kind := range []string{validating, mutating} {
		if len(r.objectsOf(kind)) == 0 {
			continue
		}
		name := "marker-" + utilrand.String(10)
		var o *unstructured.Unstructured
		for document := range strings.SplitSeq(fmt.Sprintf(marker, kind, name), "---") {
			o = &unstructured.Unstructured{}
			r.must(utilyaml.Unmarshal([]byte(document), &o.Object))
			_, err := r.resourceOf(o).Create(context.Background(), o, metav1.CreateOptions{})
			r.must(err)
		}
		eventually(r.T, func() error {
			account := &corev1.ServiceAccount{ObjectMeta: metav1.ObjectMeta{Name: name, Labels: map[string]string{"marker": name}}}
			_, err := r.typed.CoreV1().ServiceAccounts(metav1.NamespaceDefault).Create(context.Background(), account, dryRun)
			if !strings.Contains(fmt.Sprint(err), "marker.invalid") {
				return errors.Errorf("the marker is not called: %v", err)
			}
			return nil
		})
		r.must(r.resourceOf(o).Delete(context.Background(), name, metav1.DeleteOptions{}))
	}
}
