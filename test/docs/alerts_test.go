package docs

import (
	"maps"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/cainjector/cainjector/internal/finding"
)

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
