package coldstart_test

import (
	"cmp"
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	admissionv1 "k8s.io/api/admissionregistration/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/utils/ptr"

	"github.com/cainjector/cainjector/internal/diagnosis/coldstart"
	"github.com/cainjector/cainjector/internal/diagnosis/match"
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
	}}
}

func (w *world) run(namespace, name string) *workload.Workload {
	added := &workload.Workload{
		Kind: workload.Deployment, Object: corev1.ObjectReference{Namespace: namespace, Name: name}, PodLabels: labels.Set{"app": name}, Replicas: 2,
	}
	w.Workloads, w.Namespaces[namespace] = append(w.Workloads, added), labels.Set{corev1.LabelMetadataName: namespace}
	return added
}

func (w *world) system(role workload.Role) {
	added := w.run(metav1.NamespaceSystem, fmt.Sprint("system-", len(w.Workloads)))
	added.Kind, added.Role, added.Template.HostNetwork = workload.DaemonSet, role, true
}

// guard adds a webhook and its server. It guards a resource in some namespaces.
func (w *world) guard(name, resource string, namespaces ...string) *target.Field {
	key := types.NamespacedName{Namespace: name, Name: "hook"}
	w.Services[key] = workload.Service{Key: key, Selector: w.run(name, "hook").PodLabels}
	w.targets = append(w.targets, &target.Target{Kind: target.BuiltinKinds()[1], Key: types.NamespacedName{Name: name}, Content: target.Content{Fields: []target.Field{{
		Server: target.Server{Service: key, Port: 443},
		Webhook: &target.Webhook{
			Name: name, Timeout: 10 * time.Second,
			Rules: []admissionv1.RuleWithOperations{{
				Operations: []admissionv1.OperationType{admissionv1.OperationAll},
				Rule:       admissionv1.Rule{APIGroups: []string{"*"}, APIVersions: []string{"*"}, Resources: []string{resource}},
			}},
			NamespaceSelector: &metav1.LabelSelector{MatchExpressions: []metav1.LabelSelectorRequirement{
				{Key: corev1.LabelMetadataName, Operator: metav1.LabelSelectorOpIn, Values: append(namespaces, "none")},
			}},
		},
	}}}})
	return &w.targets[len(w.targets)-1].Fields[0]
}

func (w *world) survey() coldstart.Survey {
	return coldstart.Analyze(w.targets, w.Inventory).Survey()
}

// apply does what the patches of some findings would.
func (w *world) apply(t *testing.T, items []coldstart.Item) {
	t.Helper()
	for _, item := range items {
		for _, command := range item.Fix.Commands {
			var patch admissionv1.ValidatingWebhookConfiguration
			if err := json.Unmarshal([]byte(command[len(command)-1]), &patch); err != nil {
				t.Fatal(err)
			}
			entry, patched := patch.Webhooks[0], w.targets[slices.IndexFunc(w.targets, func(c *target.Target) bool { return c.Key.Name == command[3] })].Fields[0].Webhook
			patched.NamespaceSelector = cmp.Or(entry.NamespaceSelector, patched.NamespaceSelector)
			patched.Timeout = cmp.Or(time.Duration(ptr.Deref(entry.TimeoutSeconds, 0))*time.Second, patched.Timeout)
		}
	}
}

func TestVerdicts(t *testing.T) {
	const system = metav1.NamespaceSystem
	when := func(expression string) func(*world) {
		return func(w *world) {
			w.guard("a", "pods", "a").Webhook.MatchConditions = []admissionv1.MatchCondition{{Expression: expression}}
		}
	}
	open := func(f *target.Field, mutating bool, seconds int) {
		f.FailsOpen, f.Webhook.Mutating, f.Webhook.Timeout = true, mutating, time.Duration(seconds)*time.Second
	}
	for name, c := range map[string]struct {
		build func(*world)
		// want has each reason, with the workloads that are held up.
		want string
	}{
		"one waits for another": {func(w *world) { w.guard("a", "pods", "b"); w.guard("b", "pods", "shop") }, ""},
		"its own Pods":          {func(w *world) { w.guard("a", "pods", "a", "shop") }, "BlocksOwnPods 1"},
		"each other's":          {func(w *world) { w.guard("a", "pods", "b"); w.guard("b", "pods", "a", "shop") }, "StartupCycle 1"},
		"their binding":         {func(w *world) { w.guard("a", "pods/binding", "a") }, "BlocksOwnPods 0"},
		"their status":          {func(w *world) { w.guard("a", "pods/status", "a") }, "BlocksOwnPods 0"},
		"their logs":            {func(w *world) { w.guard("a", "pods/log", "a") }, ""},
		"its EndpointSlices":    {func(w *world) { w.guard("a", "endpointslices", "a") }, "StartupCycle 1"},
		"the network plugin":    {func(w *world) { w.system(workload.NetworkPlugin); w.guard("a", "pods", system) }, "StartupCycle 1"},
		"kube-proxy":            {func(w *world) { w.system(workload.KubeProxy); w.guard("a", "pods", system) }, "StartupCycle 0"},
		"both, from the host's network": {func(w *world) {
			w.system(workload.NetworkPlugin)
			w.system(workload.KubeProxy)
			w.guard("a", "pods", system)
			w.Workloads[len(w.Workloads)-1].Template.HostNetwork = true
		}, ""},
		"the scheduler's Lease":     {func(w *world) { w.guard("a", "leases", system) }, "StartupCycle 1"},
		"one that does not exist":   {func(w *world) { w.guard("a", "leases", system); w.Leases = nil }, ""},
		"a URL for its Service":     {func(w *world) { w.guard("a", "pods", "a").Server = target.Server{URLHost: "hook.a.svc.cluster.local"} }, "BlocksOwnPods 0"},
		"a URL outside the cluster": {func(w *world) { w.guard("a", "pods", "a").Server = target.Server{URLHost: "example.com"} }, ""},
		"its injector": {func(w *world) {
			w.run("i", "i").Role = workload.Injector
			w.guard("a", "pods", "i")
			w.targets[0].Managed = true
		}, "RotationCycle 0"},
		"another's injector": {func(w *world) { w.run("i", "i").Role = workload.Injector; w.guard("a", "pods", "i") }, ""},
		"no Service":         {func(w *world) { w.guard("a", "pods", "shop"); clear(w.Services) }, "NeverStarts 1"},

		"a condition that holds":     {when("object.metadata.labels.app == 'hook'"), "BlocksOwnPods 0"},
		"one that does not":          {when("request.namespace != 'a'"), ""},
		"one on the sender":          {when("!request.userInfo.username.startsWith('system:serviceaccount:kube-system:')"), ""},
		"one on the authorizer":      {when("!authorizer.path('/').check('get').allowed()"), "StartupUndecided 0"},
		"one that has no need of it": {when("authorizer.path('/').check('get').allowed() && request.namespace == 'b'"), ""},

		"a slow webhook on Leases": {func(w *world) { open(w.guard("a", "leases", system), false, 10) }, "TimeoutsTooLong 0"},
		"quick ones at once": {func(w *world) {
			open(w.guard("a", "leases", system), false, 3)
			open(w.guard("b", "leases", system), false, 3)
		}, ""},
		"quick ones in turn": {func(w *world) {
			open(w.guard("a", "leases", system), true, 3)
			open(w.guard("b", "leases", system), true, 3)
		}, "TimeoutsTooLong 0"},
		"a slow one on Nodes": {func(w *world) { open(w.guard("a", "nodes/status"), false, 10) }, "TimeoutsTooLong 0"},
		"a slow one on Pods":  {func(w *world) { open(w.guard("a", "pods", "shop"), true, 30) }, ""},
		"two of them": {func(w *world) {
			open(w.guard("a", "pods", "shop"), true, 30)
			open(w.guard("b", "pods", "shop"), false, 10)
		}, "TimeoutsTooLong 0"},
	} {
		t.Run(name, func(t *testing.T) {
			w := newWorld()
			w.run("shop", "app")
			c.build(w)
			survey := w.survey()
			found := slices.Concat(survey.Problems, survey.Undecided)
			var got []string
			for _, item := range found {
				got = append(got, fmt.Sprint(item.Reason, " ", item.HeldUp))
			}
			if strings.Join(got, ", ") != c.want {
				t.Fatalf("got %v, want %q", got, c.want)
			}
			if c.want != "NeverStarts 1" {
				if w.apply(t, found); len(w.survey().Order) == 0 || len(w.survey().Undecided) > 0 {
					t.Errorf("after the patches: %+v", w.survey())
				}
			}
		})
	}
}

func TestDrainRisks(t *testing.T) {
	for want, change := range map[string]func(*world){
		"":                    func(*world) {},
		"one replica":         func(w *world) { w.Workloads[0].Replicas = 1 },
		"on the node n":       func(w *world) { w.SeveralNodes = true },
		"PodDisruptionBudget": func(w *world) { clear(w.Budgets) },
	} {
		w := newWorld()
		service := w.guard("a", "pods").Server.Service
		w.Budgets, w.Pods = map[string][]labels.Selector{"a": {labels.Everything()}}, map[types.NamespacedName][]*workload.Pod{service: {{Node: "n"}, {Node: "n"}}}
		change(w)
		if notes := w.survey().Notes; len(notes) != min(len(want), 1) || want != "" && !strings.HasSuffix(notes[0].Evidence[0], want) {
			t.Errorf("got %+v, want %q", notes, want)
		}
	}
}

// startsNaively tries every workload again and again, and returns those that started.
func (w *world) startsNaively() sets.Set[*workload.Workload] {
	started := sets.New[*workload.Workload]()
	running := func(role workload.Role) bool {
		all := slices.DeleteFunc(slices.Clone(w.Workloads), func(c *workload.Workload) bool { return c.Role != role })
		return len(all) == 0 || started.HasAny(all...)
	}
	for range w.Workloads {
		for _, candidate := range w.Workloads {
			blocked := !candidate.Template.HostNetwork && !running(workload.NetworkPlugin)
			for _, t := range w.targets {
				f := t.Fields[0]
				selector, _ := metav1.LabelSelectorAsSelector(f.Webhook.NamespaceSelector)
				server := w.Workloads[slices.IndexFunc(w.Workloads, w.Services[f.Server.Service].Selects)]
				up := started.Has(server) && (server.Template.HostNetwork || running(workload.KubeProxy))
				blocked = blocked || !up && !f.FailsOpen && f.Webhook.Rules[0].Resources[0] != "secrets" && selector.Matches(w.Namespaces[candidate.Object.Namespace])
			}
			if !blocked {
				started.Insert(candidate)
			}
		}
	}
	return started
}

func TestAgainstANaiveSimulation(t *testing.T) {
	outcomes := map[bool]int{}
	for seed := range uint64(400) {
		random, w := rand.New(rand.NewPCG(seed, 0)), newWorld()
		namespaces := append([]string{metav1.NamespaceSystem, "shop"}, strings.Fields("a b c d e f")[:1+random.IntN(6)]...)
		w.run("shop", "app")
		for _, role := range []workload.Role{workload.NetworkPlugin, workload.KubeProxy} {
			if random.IntN(2) == 0 {
				w.system(role)
			}
		}
		for _, name := range namespaces[2:] {
			guarded := slices.DeleteFunc(slices.Clone(namespaces), func(string) bool { return random.IntN(4) > 0 })
			f := w.guard(name, []string{"pods", "pods/binding", "pods/status", "secrets"}[random.IntN(4)], guarded...)
			f.FailsOpen, w.Workloads[len(w.Workloads)-1].Template.HostNetwork = random.IntN(6) == 0, random.IntN(4) == 0
		}

		comesBack, survey := len(w.startsNaively()) == len(w.Workloads), w.survey()
		if outcomes[comesBack]++; comesBack != (len(survey.Problems) == 0) {
			t.Fatalf("seed %d: it comes back: %t, and the problems are %+v", seed, comesBack, survey.Problems)
		}
		w.apply(t, survey.Problems)
		ordered := 0
		for _, stage := range w.survey().Order {
			ordered += len(stage.Needed) + stage.Others
		}
		if started := len(w.startsNaively()); started != len(w.Workloads) || ordered != started {
			t.Fatalf("seed %d: after the patches, %d of %d start, and %d are in the order", seed, started, len(w.Workloads), ordered)
		}
	}
	if outcomes[true] < 40 || outcomes[false] < 40 {
		t.Errorf("the cases are one-sided: %v", outcomes)
	}
}

func TestARestartIsNotLedIntoACycle(t *testing.T) {
	w := newWorld()
	w.guard("a", "pods", "b")
	w.guard("b", "pods", "a", "c")
	w.guard("c", "pods", "c")
	analysis := coldstart.Analyze(w.targets, w.Inventory)
	for i, want := range []match.Result{match.Yes, match.Yes, match.No} {
		if got := analysis.WaitsInCycle(w.Workloads[i]); got != want {
			t.Errorf("%s: got %v", w.Workloads[i].Key(), got)
		}
	}
}
