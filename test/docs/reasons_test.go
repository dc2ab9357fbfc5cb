package docs

import (
	"flag"
	"fmt"
	"maps"
	"os"
	"path"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"

	"github.com/cainjector/cainjector/internal/finding"
)

var update = flag.Bool("update", false, "rewrite docs/causes.md")

func TestTheManualExplainsEachReasonOnce(t *testing.T) {
	all, _ := finding.All()
	var declared []string
	for reason := range all {
		declared = append(declared, string(reason))
	}
	explained := captures("(?m)^\\| `([A-Z]\\w+)` \\|", read(t, "docs/troubleshooting.md"))
	if diff := cmp.Diff(declared, explained, cmpopts.SortSlices(strings.Compare)); diff != "" {
		t.Errorf("-declared +explained:\n%s", diff)
	}
}

func TestTheListOfCausesIsUpToDate(t *testing.T) {
	reasons, causes := finding.All()
	var rows []string
	for name, wording := range causes {
		if _, isReason := reasons[finding.Reason(name)]; !isReason {
			reason := map[bool]string{true: "several", false: "`" + string(wording.Reason) + "`"}[wording.Reason == ""]
			rows = append(rows, fmt.Sprintf("| %s | `%s` | %s. |\n", reason, name, wording.Sentence))
		}
	}
	slices.Sort(rows)
	page := read(t, "docs/causes.md")
	head, _, _ := strings.Cut(page, "|---|---|---|\n")
	want := head + "|---|---|---|\n" + strings.Join(rows, "")
	if *update {
		if err := os.WriteFile("../../docs/causes.md", []byte(want), 0o644); err != nil {
			t.Fatal(err)
		}
	} else if diff := cmp.Diff(want, page); diff != "" {
		t.Errorf("-update rewrites docs/causes.md (-want +got):\n%s", diff)
	}
}

// selected returns the reasons whose warning series pass the label matchers in a query.
func selected(t *testing.T, query string) (reasons []finding.Reason) {
	t.Helper()
	matchers := regexp.MustCompile(`reason([=!])~\\?"([^"\\]+)`).FindAllStringSubmatch(query, -1)
	if len(matchers) == 0 {
		t.Fatalf("there is no matcher for reasons in %q", query)
	}
	all, _ := finding.All()
	for _, reason := range slices.Sorted(maps.Keys(all)) {
		info := all[reason]
		if info.Reach >= finding.Series && !slices.ContainsFunc(matchers, func(m []string) bool {
			return regexp.MustCompile("^("+m[2]+")$").MatchString(string(reason)) != (m[1] == "=")
		}) {
			reasons = append(reasons, reason)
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
		all, _ := finding.All()
		for _, reason := range slices.Sorted(maps.Keys(all)) {
			info := all[reason]
			if info.Reach >= finding.Series && covers(info.Effect) {
				want = append(want, reason)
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
		if !strings.Contains(page, "`"+dir+"`") || !strings.Contains(rules, path.Base(dir)) {
			t.Errorf("docs/architecture.md or the rules of depguard omit %s", dir)
		}
	}
	for _, file := range files(t, "internal/[^c]*/*/*.go", "internal/cluster/*/*.go") {
		if dir := path.Dir(file); !strings.Contains(page, "`"+path.Base(dir)+"`") {
			t.Errorf("docs/architecture.md omits %s", dir)
		}
	}
}
