package coldstart_test

import (
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/cainjector/cainjector/internal/diagnosis/coldstart"
	"github.com/cainjector/cainjector/internal/diagnosis/match"
	"github.com/cainjector/cainjector/internal/diagnosis/workload"
)

// startsNaively retries every workload until no more start, and returns the workloads that started.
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
		outcomes[comesBack]++
		if comesBack != (len(survey.Problems) == 0) {
			t.Fatalf("seed %d: it comes back: %t, and the problems are %+v", seed, comesBack, survey.Problems)
		}
		w.apply(t, slices.Concat(survey.Problems, survey.Undecided))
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
	analysis := coldstart.Analyze(w.targets, w.Inventory, nil)
	for i, want := range []match.Certainty{match.Yes, match.Yes, match.No} {
		if got := analysis.WaitsInCycle(w.Workloads[i]); got != want {
			t.Errorf("%s: got %v", w.Workloads[i].Key(), got)
		}
	}
}

func TestAWebhookOnNodesDoesNotHoldBackARestart(t *testing.T) {
	w := newWorld()
	field := w.guard("a", "nodes")
	analysis := coldstart.Analyze(w.targets, w.Inventory, nil)
	if got := analysis.BlocksItself(w.targets[0], *field); len(analysis.Cycles) != 1 || got != match.No {
		t.Errorf("got %v, with the cycles %v", got, analysis.Cycles)
	}
}

func TestNoRestartIsAdvisedThatAWebhookWouldRefuse(t *testing.T) {
	for resources, want := range map[string]bool{"deployments": true, "configmaps": false} {
		w := newWorld()
		w.guard("a", "pods deployments", "a") // Its own patch lets the restart pass.
		own := w.server()
		w.guard("b", resources, "a")
		if got := coldstart.Analyze(w.targets, w.Inventory, nil).RefusesRestart(own); got != want {
			t.Errorf("%s: got %t", resources, got)
		}
	}
}

func TestAnAnalysisThatIsStoppedMatchesNothingMore(t *testing.T) {
	w, stop := newWorld(), make(chan struct{})
	w.guard("a", "pods", "a", "shop")
	w.run("shop", "app")
	analysis := coldstart.Analyze(w.targets, w.Inventory, stop)
	close(stop)
	if survey := analysis.Survey(); len(analysis.Cycles) != 1 || len(survey.Problems) > 0 {
		t.Errorf("got the cycles %v, and then %+v", analysis.Cycles, survey)
	}
	if cycles := coldstart.Analyze(w.targets, w.Inventory, stop).Cycles; len(cycles) > 0 {
		t.Errorf("got %v", cycles)
	}
}

func TestWhenAnUndecidedCycleCountsAsClosed(t *testing.T) {
	for name, c := range map[string]struct {
		change func(other *workload.Workload)
		want   bool
	}{
		"both servers are down":     {func(*workload.Workload) {}, true},
		"the other server is ready": {func(other *workload.Workload) { other.Ready = 1 }, false},
		"the other is scaled to 0":  {func(other *workload.Workload) { other.Replicas = 0 }, false},
	} {
		w := newWorld()
		field := w.guard("policy", "customresourcedefinitions")
		w.guard("queue", "pods", "policy")
		w.mayWrite("customresourcedefinitions", "")
		c.change(w.server())
		if cycles := coldstart.Analyze(w.targets, w.Inventory, nil).Cycles; len(cycles) != 1 || cycles[0].HasClosed(w.targets[0], *field) != c.want {
			t.Errorf("%s: got %v", name, cycles)
		}
	}
}
