package docs

import (
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/cainjector/cainjector/internal/finding"
)

func TestEveryReasonIsInTheTable(t *testing.T) {
	var listed []string
	for _, info := range finding.All() {
		listed = append(listed, string(info.Reason))
	}
	declared := captures(`Reason = "(\w+)"`, read(t, "pkg/*/*.go", "internal/*/*.go"))
	slices.Sort(listed)
	slices.Sort(declared)
	if diff := cmp.Diff(declared, listed); diff != "" {
		t.Errorf("each reason must be declared once and have one row (-declared +rows):\n%s", diff)
	}
}

func TestTheManualExplainsEachReasonUnderItsHeading(t *testing.T) {
	want, got := map[string]string{}, map[string]string{}
	for _, info := range finding.All() {
		want[string(info.Reason)] = info.Heading
	}
	for section := range strings.SplitSeq(read(t, "docs/troubleshooting.md"), "\n## ") {
		heading, _, _ := strings.Cut(section, "\n")
		for _, name := range captures("(?m)^\\| `([A-Z]\\w+)` \\|", section) {
			got[name] += heading
		}
	}
	if diff := cmp.Diff(want, got); diff != "" {
		t.Errorf("-table +manual:\n%s", diff)
	}
}

// selected returns the reasons whose warning series pass the label matchers in a query.
func selected(t *testing.T, query string) (reasons []finding.Reason) {
	t.Helper()
	matchers := regexp.MustCompile(`reason([=!])~\\?"([^"\\]+)`).FindAllStringSubmatch(query, -1)
	if len(matchers) == 0 {
		t.Fatalf("there is no matcher for reasons in %q", query)
	}
	for _, info := range finding.All() {
		if info.Reach >= finding.Series && !slices.ContainsFunc(matchers, func(m []string) bool {
			return regexp.MustCompile("^("+m[2]+")$").MatchString(string(info.Reason)) != (m[1] == "=")
		}) {
			reasons = append(reasons, info.Reason)
		}
	}
	return reasons
}

func TestAlertsAndPanelsSelectReasonsByTheirEffect(t *testing.T) {
	// queries holds the first expression after the name of each alert and the title of each panel.
	queries := map[string]string{}
	named := regexp.MustCompile(`(?:alert: |"title": ")([^"\n]+)|expr"?: (.*)`)
	var name string
	for _, m := range named.FindAllStringSubmatch(read(t, "deploy/helm/templates/prometheusrule.yaml", "deploy/helm/dashboards/*.json"), -1) {
		if m[1] != "" {
			name = m[1]
		} else if queries[name] == "" {
			queries[name] = m[2]
		}
	}
	fails := func(e finding.Effect) bool { return e == finding.CallsFail }
	for name, covers := range map[string]func(finding.Effect) bool{
		"CainjectorCallsFailing":            fails,
		"Targets whose calls fail":          fails,
		"CainjectorServerNotChecked":        finding.Effect.IsInconclusive,
		"Why they fail":                     fails,
		"Targets that could not be checked": finding.Effect.IsInconclusive,
	} {
		var want []finding.Reason
		for _, info := range finding.All() {
			if info.Reach >= finding.Series && covers(info.Effect) {
				want = append(want, info.Reason)
			}
		}
		if diff := cmp.Diff(want, selected(t, queries[name])); diff != "" {
			t.Errorf("%s (-table +query):\n%s", name, diff)
		}
	}
	if strings.Contains(queries["CainjectorTargetNotInjected"], "reason") {
		t.Error("CainjectorTargetNotInjected must cover every refusal, whatever its reason")
	}
}

func TestTheArchitectureShowsEveryPackage(t *testing.T) {
	page, rules := read(t, "docs/architecture.md"), read(t, ".golangci.yml")
	for _, dir := range files(t, "internal/*", "pkg/*") {
		if !strings.Contains(page, "`"+dir+"`") {
			t.Errorf("docs/architecture.md omits %s", dir)
		}
		if !strings.Contains(rules, "cainjector/"+dir) {
			t.Errorf("no rule of depguard says who may import %s", dir)
		}
	}
}
