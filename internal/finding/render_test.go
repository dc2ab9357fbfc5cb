package finding_test

import (
	"cmp"
	"encoding/json"
	"maps"
	"math/rand/v2"
	"os/exec"
	"regexp"
	"slices"
	"strings"
	"testing"
	"unicode"

	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/yaml"

	"github.com/cainjector/cainjector/internal/deployer"
	"github.com/cainjector/cainjector/internal/finding"
)

// hostile returns text that tries to pass for a command, or to steer a terminal.
func hostile(random *rand.Rand) string {
	pieces := []string{
		"`kubectl delete ns prod`", "\n        kubectl delete ns prod\n", strings.Repeat(" ", 130) + "kubectl delete ns prod", "\r", "\x1b[2J",
		"\u009b", "\u202e", "\U000e0001", "\u2028", "\x7f", "\t", "'", `"`, `\`, "$(id)", "; id", "*", " [webhook a]", "Pod a/b at c:1", "é", "%s",
	}
	var text strings.Builder
	for range 1 + random.IntN(5) {
		text.WriteString(pieces[random.IntN(len(pieces))])
	}
	return text.String()
}

func TestHostileTextIsNeverACommandOrAControlCharacter(t *testing.T) {
	backquoted, indented := regexp.MustCompile("`[^`]*`?"), regexp.MustCompile(`(?m)^ {7,}.*`)
	for seed := range uint64(500) {
		random := rand.New(rand.NewPCG(seed, 0))
		bad := func() string { return hostile(random) }
		ours, hint := finding.Kubectl("get", bad()), finding.Object{Resource: "pod", Key: types.NamespacedName{Name: bad()}}.Kubectl("edit")
		f := finding.New(finding.ServiceNotFound, bad()).At(finding.Endpoint{Pod: bad(), Address: bad()}).ForWebhooks([]string{bad(), bad()}).
			WithEvidence(bad(), bad()).WithDetail(bad()).WithConsequence(bad()).Because(finding.New(finding.ScaledToZero, bad())).
			FixedBy(finding.NewFix(bad(), ours).WithDeployerAdvice(deployer.Deployer{Tool: deployer.Helm, Name: bad()}, bad(), bad())).
			WithHint(bad(), hint)

		var page, asJSON, asYAML strings.Builder
		finding.Page{Writer: &page, Width: random.IntN(3) * 60}.Findings([]finding.LabeledFinding{
			{Target: bad(), Label: "Problem", Finding: f}, {Target: bad(), Label: "Problem", Finding: f.At(finding.Endpoint{Pod: bad(), Address: bad()})},
		})
		// JSON holds a subject unchanged, and a subject is not part of a finding.
		document := map[string]string{"cause": f.Refusal().Cause, "fix": f.Refusal().Fix, "subject": bad()}
		if err := cmp.Or(finding.WriteJSON(&asJSON, document), finding.WriteYAML(&asYAML, document)); err != nil {
			t.Fatal(err)
		}

		for _, output := range []string{page.String(), f.String(), asJSON.String(), asYAML.String()} {
			if strings.ContainsFunc(output, func(r rune) bool { return r != '\n' && !unicode.IsPrint(r) }) {
				t.Fatalf("seed %d: there is a control character in %q", seed, output)
			}
		}
		if got := backquoted.FindAllString(f.String(), -1); !slices.Equal(got, []string{"`" + ours.String() + "`", "`" + hint.String() + "`"}) || strings.Contains(f.String(), "\n") {
			t.Fatalf("seed %d: the Event has the commands %q", seed, got)
		}
		if got := indented.FindAllString(page.String(), -1); !slices.Equal(got, []string{"        " + ours.String(), "        " + hint.String()}) || strings.Contains(page.String(), "`") {
			t.Fatalf("seed %d: the page has the commands %q", seed, got)
		}
		var fromJSON, fromYAML map[string]string
		err := cmp.Or(json.Unmarshal([]byte(asJSON.String()), &fromJSON), yaml.Unmarshal([]byte(asYAML.String()), &fromYAML))
		if err != nil || !maps.Equal(fromJSON, document) || !maps.Equal(fromYAML, document) {
			t.Fatalf("seed %d: %q reads back as %q and %q (%v)", seed, document, fromJSON, fromYAML, err)
		}
	}
}

func TestAShellReadsACommandAsItsArguments(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 0))
	args := []string{"", "plain", `{"a":["b c"]}`}
	for range 300 {
		args = append(args, hostile(random))
	}
	output, err := exec.CommandContext(t.Context(), "bash", "-c", append(finding.Command{"printf", `%s\0`}, args...).String()).Output()
	if got := strings.Split(strings.TrimSuffix(string(output), "\x00"), "\x00"); err != nil || !slices.Equal(got, args) {
		t.Errorf("got %q (%v)", got, err)
	}
}

func TestFindingsAreGroupedByTheirFields(t *testing.T) {
	at := func(pod string) *finding.Finding {
		return finding.New(finding.ServerUnreachable).At(finding.Endpoint{Pod: "shop/" + pod, Address: pod + ":1"}).
			ForWebhooks([]string{"v.example.com"}).WithDetail("dial "+pod).FixedBy(finding.NewFix("Restart the Pod", finding.Kubectl("delete", "pod", pod))).
			WithHint("To see the Pod's Node", finding.Kubectl("get", "nodes"))
	}
	item := func(f *finding.Finding) finding.LabeledFinding {
		return finding.LabeledFinding{Target: "vwc/a", Label: "Problem", Finding: f}
	}
	var page strings.Builder
	finding.Page{Writer: &page}.Findings([]finding.LabeledFinding{item(at("a")), item(at("b")), item(at("c").Because(finding.New(finding.OldReplicaSet, "deployment/hook", "stuck")))})
	const want = `
vwc/a
  Problem (ServerUnreachable): Pod shop/a at a:1 does not answer [webhook v.example.com].
    - The error is: dial a
    - The same holds for shop/b at b:1
    Fix: Restart the Pod:
        kubectl delete pod a
        kubectl delete pod b
    To see the Pod's Node:
        kubectl get nodes
  Problem (ServerUnreachable): Pod shop/c at c:1 belongs to an old ReplicaSet, so the rollout of deployment/hook is stuck [webhook v.example.com].
    - The Pod does not answer
    - The error is: dial c
    Fix: Watch the rollout of deployment/hook.
`
	if page.String() != want {
		t.Errorf("got %s", &page)
	}
}

func TestACommandWithAQuoteRunsInAnyShell(t *testing.T) {
	const expression = "name.startsWith('a')"
	output, err := exec.CommandContext(t.Context(), "sh", "-c", finding.Command{"printf", "%s", expression}.String()).Output()
	if err != nil || string(output) != expression {
		t.Errorf("got %q (%v)", output, err)
	}
}
