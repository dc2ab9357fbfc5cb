package coldstart_test

import (
	"cmp"
	"encoding/json"
	"fmt"
	"path"
	"slices"
	"strings"
	"testing"
	"time"

	admissionv1 "k8s.io/api/admissionregistration/v1"
	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/utils/ptr"

	"github.com/cainjector/cainjector/internal/diagnosis/coldstart"
	"github.com/cainjector/cainjector/internal/diagnosis/workload"
	"github.com/cainjector/cainjector/internal/target"
)

// world is a cluster in which each webhook is named after the namespace of its server.
type world struct {
	targets []*target.Target
	workload.Inventory
}

func newWorld() *world {
	return &world{Inventory: workload.Inventory{
		Services: map[types.NamespacedName]workload.Service{}, Namespaces: map[string]labels.Set{}, Complete: true, Leases: workload.ControlPlaneLeases,
		Nodes: []workload.Node{{Labels: labels.Set{"pool": "a"}}}, Pods: map[types.NamespacedName][]*workload.Pod{},
		Grants: map[types.NamespacedName][]workload.Grant{},
	}}
}

func (w *world) run(namespace, name string) *workload.Workload {
	key := types.NamespacedName{Namespace: namespace, Name: name}
	added := &workload.Workload{
		Kind: workload.Deployment, Object: corev1.ObjectReference{Namespace: namespace, Name: name}, PodLabels: labels.Set{"app": name}, Replicas: 2,
		Template: workload.Pod{Key: key, ServiceAccount: name, NeedsReadyNode: true},
	}
	w.Workloads, w.Namespaces[namespace] = append(w.Workloads, added), labels.Set{corev1.LabelMetadataName: namespace}
	return added
}

func (w *world) system(role workload.Role) *workload.Workload {
	added := w.run(metav1.NamespaceSystem, fmt.Sprint("system-", len(w.Workloads)))
	added.Kind, added.Role, added.Template.HostNetwork = workload.DaemonSet, role, true
	return added
}

// server returns the workload that was added last.
func (w *world) server() *workload.Workload {
	return w.Workloads[len(w.Workloads)-1]
}

// mayWrite lets the workload that was added last update a resource, in a namespace or with "" in all.
func (w *world) mayWrite(resource, namespace string) {
	account, rule := w.server().Template.Account(), rbacv1.PolicyRule{Verbs: []string{"get", "update"}, APIGroups: []string{"*"}, Resources: []string{resource}}
	w.Grants[account] = append(w.Grants[account], workload.Grant{Namespace: namespace, Rules: []rbacv1.PolicyRule{rule}})
}

// guard adds a webhook and its server. It guards some resources, which are separated by spaces, in some namespaces.
func (w *world) guard(name, resources string, namespaces ...string) *target.Field {
	key := types.NamespacedName{Namespace: name, Name: "hook"}
	w.Services[key] = workload.Service{Key: key, Selector: w.run(name, "hook").PodLabels, Ports: []int32{443}, Addresses: []string{"ip-of-" + name}}
	w.targets = append(w.targets, &target.Target{Kind: target.BuiltinKinds()[1], Key: types.NamespacedName{Name: name}, Content: target.Content{Fields: []target.Field{{
		Server: target.Server{Service: key, Port: 443},
		Webhook: &target.Webhook{
			Name: name, Timeout: 10 * time.Second,
			Rules: []admissionv1.RuleWithOperations{{
				Operations: []admissionv1.OperationType{admissionv1.OperationAll},
				Rule:       admissionv1.Rule{APIGroups: []string{"*"}, APIVersions: []string{"*"}, Resources: strings.Fields(resources)},
			}},
			NamespaceSelector: &metav1.LabelSelector{MatchExpressions: []metav1.LabelSelectorRequirement{
				{Key: corev1.LabelMetadataName, Operator: metav1.LabelSelectorOpIn, Values: append(namespaces, "none")},
			}},
		},
	}}}})
	return &w.targets[len(w.targets)-1].Fields[0]
}

func (w *world) survey() coldstart.Survey {
	return coldstart.Analyze(w.targets, w.Inventory, nil).Survey()
}

// apply makes the changes that the findings' patches would make.
func (w *world) apply(t *testing.T, items []coldstart.WebhookFinding) {
	t.Helper()
	for _, item := range items {
		for _, command := range item.Fix.Commands {
			var patch admissionv1.ValidatingWebhookConfiguration
			if err := json.Unmarshal([]byte(command[len(command)-1]), &patch); err != nil {
				t.Fatal(err)
			}
			entry, field := patch.Webhooks[0], &w.targets[slices.IndexFunc(w.targets, func(c *target.Target) bool { return c.Key.Name == path.Base(command[2]) })].Fields[0]
			patched := field.Webhook
			patched.NamespaceSelector = cmp.Or(entry.NamespaceSelector, patched.NamespaceSelector)
			patched.Timeout = cmp.Or(time.Duration(ptr.Deref(entry.TimeoutSeconds, 0))*time.Second, patched.Timeout)
			field.FailsOpen = field.FailsOpen || entry.FailurePolicy != nil
			for _, condition := range entry.MatchConditions {
				isReplaced := func(c admissionv1.MatchCondition) bool { return c.Name == condition.Name }
				patched.MatchConditions = append(slices.DeleteFunc(patched.MatchConditions, isReplaced), condition)
			}
		}
	}
}
