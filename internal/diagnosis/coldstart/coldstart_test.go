package coldstart_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	admissionv1 "k8s.io/api/admissionregistration/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/cainjector/cainjector/internal/diagnosis/coldstart"
	"github.com/cainjector/cainjector/internal/diagnosis/workload"
	"github.com/cainjector/cainjector/internal/target"
)

const system = metav1.NamespaceSystem

// row builds a cluster. want lists each finding's cause and the number of workloads that it blocks. An undecided finding has
// a question mark before it, and a note is in parentheses.
type row struct {
	build func(*world)
	want  string
}

// expectVerdicts also applies the patches, if every finding has some, and expects them to leave nothing to report.
func expectVerdicts(t *testing.T, rows map[string]row) {
	for name, c := range rows {
		t.Run(name, func(t *testing.T) {
			w := newWorld()
			w.run("shop", "app")
			c.build(w)
			survey := w.survey()
			if got := summarize(survey); got != c.want {
				t.Fatalf("got %q, want %q", got, c.want)
			}
			found := slices.Concat(survey.Problems, survey.Undecided, survey.Notes)
			if slices.ContainsFunc(found, func(i coldstart.WebhookFinding) bool {
				return len(i.Fix.Commands) == 0 || i.Fix.Commands[0][1] != "patch"
			}) {
				return
			}
			w.apply(t, found)
			if after := w.survey(); len(after.Order) == 0 || len(after.Undecided) > 0 {
				t.Errorf("after the patches: %s", summarize(after))
			}
		})
	}
}

func summarize(s coldstart.Survey) string {
	var got []string
	for i, items := range [][]coldstart.WebhookFinding{s.Problems, s.Undecided, s.Notes} {
		for _, item := range items {
			got = append(got, fmt.Sprintf([]string{"%s %d", "?%s %d", "(%s %d)"}[i], item.Cause, item.HeldUp))
		}
	}
	return strings.Join(got, ", ")
}

func only(f *target.Field, operation admissionv1.OperationType) *target.Field {
	f.Webhook.Rules[0].Operations = []admissionv1.OperationType{operation}
	return f
}

func TestRequestsOnTheWayToAReadyPod(t *testing.T) {
	deletion := func(kind string) func(*world) {
		return func(w *world) { only(w.guard("a", "pods", "a"), admissionv1.Delete); w.server().Kind = kind }
	}
	tokens := func(change func(*world, *workload.Pod)) func(*world) {
		return func(w *world) { w.guard("a", "serviceaccounts/token", "a"); change(w, &w.server().Template) }
	}
	expectVerdicts(t, map[string]row{
		"one waits for another": {func(w *world) { w.guard("a", "pods", "b"); w.guard("b", "pods", "shop") }, ""},
		"its own Pods":          {func(w *world) { w.guard("a", "pods", "a", "shop") }, "BlocksOwnPods 1"},
		"each other's":          {func(w *world) { w.guard("a", "pods", "b"); w.guard("b", "pods", "a", "shop") }, "StartupCycle 1"},
		"their binding":         {func(w *world) { w.guard("a", "pods/binding", "a") }, "BlocksOwnPods 0"},
		"their status":          {func(w *world) { w.guard("a", "pods/status", "a") }, "BlocksOwnPods 0"},
		"their logs":            {func(w *world) { w.guard("a", "pods/log", "a") }, ""},
		"their quota":           {func(w *world) { w.guard("a", "resourcequotas/status", "a") }, "?StartupUndecided 0"},

		"their tokens":                  {tokens(func(*world, *workload.Pod) {}), "BlocksOwnPods 0"},
		"Pods that mount no token":      {tokens(func(_ *world, p *workload.Pod) { p.AutomountsToken = new(false) }), ""},
		"an account that mounts none":   {tokens(func(w *world, p *workload.Pod) { w.Tokenless = sets.New(p.Account()) }), ""},
		"Pods that overrule it":         {tokens(func(w *world, p *workload.Pod) { w.Tokenless, p.AutomountsToken = sets.New(p.Account()), new(true) }), "BlocksOwnPods 0"},
		"Pods that project their token": {tokens(func(_ *world, p *workload.Pod) { p.AutomountsToken, p.ProjectsToken = new(false), true }), "BlocksOwnPods 0"},
		"the controllers' tokens":       {func(w *world) { w.guard("a", "serviceaccounts/token", system) }, "?StartupUndecided 1"},

		"the deletion of a StatefulSet's Pods": {deletion(workload.StatefulSet), "BlocksOwnPods 0"},
		"the deletion of a DaemonSet's Pods":   {deletion(workload.DaemonSet), "?StartupUndecided 0"},
		"the deletion of a Deployment's Pods":  {deletion(workload.Deployment), ""},

		"its EndpointSlices":          {func(w *world) { w.guard("a", "endpointslices", "a") }, "StartupCycle 1"},
		"its Endpoints":               {func(w *world) { w.guard("a", "endpoints", "a") }, "?StartupUndecided 1"},
		"Endpoints that nobody reads": {func(w *world) { w.guard("a", "endpoints", "a"); w.APIServer.FlagsSeen = true }, ""},
		"the scheduler's Lease":       {func(w *world) { w.guard("a", "leases", system) }, "StartupCycle 1"},
		"a Lease that does not exist": {func(w *world) { w.guard("a", "leases", system); w.Leases = nil }, ""},
	})
}

func TestNewNodes(t *testing.T) {
	selecting := func(pools ...string) func(*world) {
		return func(w *world) {
			w.guard("a", "nodes").Webhook.ObjectSelector = &metav1.LabelSelector{MatchLabels: labels.Set{"pool": "a"}}
			w.Nodes = nil
			for _, pool := range pools {
				w.Nodes = append(w.Nodes, workload.Node{Labels: labels.Set{"pool": pool}})
			}
		}
	}
	expectVerdicts(t, map[string]row{
		"their registration":    {func(w *world) { only(w.guard("a", "nodes"), admissionv1.Create) }, "BlocksNodes 1"},
		"their taint":           {func(w *world) { only(w.guard("a", "nodes"), admissionv1.Update) }, "BlocksNodes 1"},
		"their deletion":        {func(w *world) { only(w.guard("a", "nodes"), admissionv1.Delete) }, ""},
		"their status":          {func(w *world) { w.guard("a", "nodes/status") }, "BlocksNodes 1"},
		"their CSINode":         {func(w *world) { w.guard("a", "csinodes") }, "BlocksNodes 1"},
		"their certificates":    {func(w *world) { w.guard("a", "certificatesigningrequests/approval") }, "?StartupUndecided 1"},
		"their Leases":          {func(w *world) { w.guard("a", "leases", corev1.NamespaceNodeLease) }, "?StartupUndecided 1"},
		"everything else too":   {func(w *world) { w.guard("a", "*", "shop") }, "BlocksNodes 1"},
		"a server that is away": {func(w *world) { w.guard("a", "nodes").Server = target.Server{URLHost: "example.com"} }, ""},
		"a server that tolerates the taint": {func(w *world) {
			only(w.guard("a", "nodes"), admissionv1.Update)
			w.server().Template.NeedsReadyNode = false
		}, "?StartupUndecided 1"},
		"a selector on every Node": {selecting("a", "a"), "BlocksNodes 1"},
		"a selector on some Nodes": {selecting("a", "b"), "?StartupUndecided 1"},
		"a selector on no Node":    {selecting("b"), ""},
		"a selector, and no Nodes": {selecting(), "?StartupUndecided 1"},
	})
}

func TestTheWayToTheServer(t *testing.T) {
	guarding := func(role workload.Role, onHost bool, flags workload.APIServer) func(*world) {
		return func(w *world) {
			w.system(role)
			w.guard("a", "pods", system)
			w.server().Template.HostNetwork, w.APIServer = onHost, flags
		}
	}
	unknown, plain := workload.APIServer{}, workload.APIServer{FlagsSeen: true}
	routing, tunnelled := workload.APIServer{FlagsSeen: true, AggregatorRouting: true}, workload.APIServer{FlagsSeen: true, EgressSelector: true}
	url := func(host string) func(*world) {
		return func(w *world) { w.guard("a", "pods", "a").Server = target.Server{URLHost: host, Port: 443} }
	}
	expectVerdicts(t, map[string]row{
		"the network plugin":                       {guarding(workload.NetworkPlugin, false, unknown), "StartupCycle 1"},
		"a plugin that may replace kube-proxy":     {guarding(workload.NetworkPlugin, true, unknown), "?StartupUndecided 1"},
		"kube-proxy":                               {guarding(workload.KubeProxy, false, unknown), "StartupCycle 0"},
		"kube-proxy, with aggregator routing":      {guarding(workload.KubeProxy, false, routing), "?StartupUndecided 0"},
		"from the host":                            {guarding(workload.KubeProxy, true, unknown), "?StartupUndecided 0"},
		"from the host, with no such routing":      {guarding(workload.KubeProxy, true, plain), "StartupCycle 0"},
		"from the host, with aggregator routing":   {guarding(workload.KubeProxy, true, routing), ""},
		"a tunnel's agents":                        {guarding(workload.TunnelAgent, false, unknown), "?StartupUndecided 0"},
		"the agents of a tunnel that is in use":    {guarding(workload.TunnelAgent, false, tunnelled), "StartupCycle 0"},
		"the agents of a tunnel that is not used":  {guarding(workload.TunnelAgent, false, plain), ""},
		"a kube-proxy that runs on no Node":        {func(w *world) { w.system(workload.KubeProxy).Replicas = 0; w.guard("a", "pods", system) }, ""},
		"a kube-proxy in a cluster with no Nodes":  {func(w *world) { w.system(workload.KubeProxy).Replicas = 0; w.guard("a", "pods", system); w.Nodes = nil }, "?StartupUndecided 0"},
		"a URL with the name of its Service":       {url("hook.a.svc.cluster.local"), "BlocksOwnPods 0"},
		"a URL with the cluster IP of its Service": {url("ip-of-a"), "BlocksOwnPods 0"},
		"a URL outside the cluster":                {url("example.com"), ""},
		"its injector": {func(w *world) {
			w.run("i", "i").Role = workload.Injector
			w.guard("a", "pods", "i")
			w.targets[0].Managed = true
		}, "(RotationCycle 0)"},
		"another's injector": {func(w *world) { w.run("i", "i").Role = workload.Injector; w.guard("a", "pods", "i") }, ""},
	})
}

func TestConditions(t *testing.T) {
	when := func(mutating bool, expression string, namespaces ...string) func(*world) {
		return func(w *world) {
			entry := only(w.guard("a", "pods", namespaces...), admissionv1.Create).Webhook
			entry.Mutating, entry.MatchConditions = mutating, []admissionv1.MatchCondition{{Name: "given", Expression: expression}}
		}
	}
	const byName = "!object.metadata.name.startsWith('hook-')"
	expectVerdicts(t, map[string]row{
		"a condition that holds":     {when(false, "object.metadata.labels.app == 'hook'", "a"), "BlocksOwnPods 0"},
		"one that does not":          {when(false, "request.namespace != 'a'", "a"), ""},
		"one on the sender":          {when(false, "!request.userInfo.username.startsWith('system:serviceaccount:kube-system:')", "a"), ""},
		"one on the authorizer":      {when(false, "!authorizer.path('/').check('get').allowed()", "a"), "?StartupUndecided 0"},
		"one that has no need of it": {when(false, "authorizer.path('/').check('get').allowed() && request.namespace == 'b'", "a"), ""},

		"a name, when validating":     {when(false, byName, "a"), ""},
		"a name, when mutating":       {when(true, byName, "a"), "ConditionReadsName 0"},
		"the name of the request":     {when(true, "!request.name.startsWith('hook-')", "a"), "ConditionReadsName 0"},
		"the name of another's Pods":  {when(true, byName, "shop"), "ConditionReadsName 1"},
		"a name that spares others":   {when(true, "!object.metadata.name.startsWith('app-')", "a"), "ConditionReadsName 0, BlocksOwnPods 0"},
		"a name that is tested first": {when(true, "!has(object.metadata.name) || "+byName, "a"), "BlocksOwnPods 0"},
		"a StatefulSet's name":        {func(w *world) { when(true, byName, "a")(w); w.server().Kind = workload.StatefulSet }, ""},
		"generateName":                {when(true, "!object.metadata.generateName.startsWith('hook-')", "a"), ""},
		"generateName with no hash":   {when(true, "object.metadata.generateName != 'hook-'", "a"), "BlocksOwnPods 0"},
	})
}

func TestOwnWrites(t *testing.T) {
	// The webhook policy guards CRDs and Secrets. Its Pods wait for the webhook queue, whose server may write something.
	writing := func(resource, namespace string) func(*world) {
		return func(w *world) {
			w.guard("policy", "customresourcedefinitions secrets events", "shop")
			w.guard("queue", "pods", "policy")
			w.mayWrite(resource, namespace)
		}
	}
	expectVerdicts(t, map[string]row{
		"its CRDs":                         {writing("customresourcedefinitions", ""), "?StartupUndecided 0"},
		"anything":                         {writing("*", ""), "?StartupUndecided 0"},
		"Secrets where they are guarded":   {writing("secrets", "shop"), "?StartupUndecided 0"},
		"Secrets where they are not":       {writing("secrets", "queue"), ""},
		"what nobody guards":               {writing("configmaps", ""), ""},
		"Events":                           {writing("events", ""), ""},
		"what only its own webhook guards": {func(w *world) { w.guard("a", "widgets", "a"); w.mayWrite("widgets", "") }, ""},
		"what each other's webhook guards": {func(w *world) {
			w.guard("a", "widgets")
			w.mayWrite("gadgets", "")
			w.guard("b", "gadgets")
			w.mayWrite("widgets", "")
		}, "?StartupUndecided 0"},
		// Leaving the namespace b out of the webhook c would leave b waiting for its CRDs.
		"the cut that frees a server wholly": {func(w *world) {
			w.guard("c", "pods customresourcedefinitions", "b")
			w.guard("b", "pods", "c")
			w.mayWrite("customresourcedefinitions", "")
		}, "StartupCycle 0"},
	})
}

func TestTheCutFreesTheCreationOfPods(t *testing.T) {
	w := newWorld()
	w.guard("a", "pods", "b")
	w.guard("b", "pods/status", "a")
	if problems := w.survey().Problems; len(problems) != 1 || problems[0].Entries[0] != "a" {
		t.Errorf("got %+v", problems)
	}
}

func TestAServerMustBeAbleToStart(t *testing.T) {
	running := func(pods ...workload.Pod) func(*world) {
		return func(w *world) {
			service := w.guard("a", "pods", "shop").Server.Service
			for _, pod := range pods {
				w.Pods[service] = append(w.Pods[service], &pod)
			}
		}
	}
	withoutWorkload := func(pods ...workload.Pod) func(*world) {
		return func(w *world) { running(pods...)(w); w.Workloads = w.Workloads[:1] }
	}
	refused := func(message string) func(*world) {
		return func(w *world) { running()(w); w.server().CreateFailure = message }
	}
	crashing := workload.Pod{State: workload.Crashing}
	expectVerdicts(t, map[string]row{
		"no Service":                {func(w *world) { running()(w); clear(w.Services) }, "NeverStarts 1"},
		"no replicas":               {func(w *world) { running()(w); w.server().Replicas = 0 }, "NeverStarts 1"},
		"no workload":               {withoutWorkload(), "NeverStarts 1"},
		"a bare Pod":                {withoutWorkload(workload.Pod{}), "ServerIsBarePod 1"},
		"an operator's Pod":         {withoutWorkload(workload.Pod{Controller: "cluster/a"}), ""},
		"a static Pod":              {withoutWorkload(workload.Pod{Controller: "node/a"}), ""},
		"a crash":                   {running(crashing), "ServerFailsToStart 1"},
		"one replica's crash":       {running(crashing, workload.Pod{}), ""},
		"an image that is gone":     {running(workload.Pod{State: workload.Pending, Detail: "ImagePullBackOff: no such image"}), "ServerFailsToStart 1"},
		"a Pod that is unready":     {running(workload.Pod{State: workload.NotReady}), "?ServerNotReady 1"},
		"a quota's refusal":         {refused("exceeded quota"), "?ServerNotReady 1"},
		"another webhook's failure": {refused(`Internal error occurred: failed calling webhook "b.example.com": failed to call webhook: EOF`), ""},
		"a Secret that is gone": {func(w *world) {
			running(workload.Pod{})(w)
			w.Missing = map[*workload.Workload][]workload.Reference{w.server(): {{}}}
		}, "ServerLacksObject 1"},
		"no server, and nothing that waits": {func(w *world) { w.guard("a", "configmaps", "shop"); clear(w.Services) }, "(NeverStarts 0)"},
		"no server, and a condition that is not known": {func(w *world) {
			w.guard("a", "pods", "shop").Webhook.MatchConditions = []admissionv1.MatchCondition{{Expression: "authorizer.path('/').check('get').allowed()"}}
			clear(w.Services)
		}, "?NeverStarts 1"},
	})
}

func TestWebhooksThatFailOpen(t *testing.T) {
	open := func(f *target.Field, mutating bool, seconds int) {
		f.FailsOpen, f.Webhook.Mutating, f.Webhook.Timeout = true, mutating, time.Duration(seconds)*time.Second
	}
	two := func(resource, namespace string, mutating bool, first, second int) func(*world) {
		return func(w *world) {
			w.system(workload.KubeProxy)
			open(w.guard("a", resource, namespace), mutating, first)
			open(w.guard("b", resource, namespace), mutating, second)
		}
	}
	expectVerdicts(t, map[string]row{
		"a slow webhook on Leases":       {func(w *world) { open(w.guard("a", "leases", system), false, 10) }, "?TimeoutsTooLong 0"},
		"quick ones at once":             {two("leases", system, false, 3, 3), ""},
		"quick ones in turn":             {two("leases", system, true, 3, 3), "?TimeoutsTooLong 0"},
		"a slow one on Nodes":            {func(w *world) { open(w.guard("a", "nodes/status"), false, 10) }, "(TimeoutsTooLong 0)"},
		"slow ones on Pods":              {two("pods", "shop", true, 30, 10), ""},
		"slow ones on kube-proxy's Pods": {two("pods", system, true, 30, 10), "?TimeoutsTooLong 0"},
	})
}
