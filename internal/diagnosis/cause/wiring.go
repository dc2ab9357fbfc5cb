package cause

import (
	"cmp"
	"fmt"
	"maps"
	"slices"

	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/intstr"

	"github.com/cainjector/cainjector/internal/diagnosis/workload"
	"github.com/cainjector/cainjector/internal/finding"
	"github.com/cainjector/cainjector/internal/text"
)

// These causes are plain from a Service and a Pod template, so they serve a cluster and manifests alike.

// NearlySelected is for a selector that matches no Pod. It returns nil unless one workload misses by a single label:
// it has all the others, or a value for that one that differs by a slip of the keyboard.
func NearlySelected(service types.NamespacedName, selector labels.Set, workloads []*workload.Workload) *finding.Finding {
	var found []*finding.Finding
	for _, w := range workloads {
		matches := func(key string) bool { return w.PodLabels.Has(key) && w.PodLabels[key] == selector[key] }
		missed := slices.DeleteFunc(slices.Sorted(maps.Keys(selector)), matches)
		if len(missed) != 1 || len(selector) == 1 && !finding.IsTypo(selector[missed[0]], w.PodLabels[missed[0]]) {
			continue
		}
		key, has := missed[0], "lack the label "+missed[0]
		var value *string
		if w.PodLabels.Has(key) {
			value, has = new(w.PodLabels[key]), "have "+key+"="+w.PodLabels[key]
		}
		patch := map[string]map[string]map[string]*string{"spec": {"selector": {key: value}}}
		found = append(found, finding.New(finding.SelectorMatchesNothing, selector).
			WithEvidence(fmt.Sprintf("Those of %s nearly do, and %s", w, has)).
			WithCommands(finding.Kubectl("patch", "service", "-n", service.Namespace, service.Name, "-p", toJSON(patch))))
	}
	if len(found) != 1 {
		return nil
	}
	return found[0]
}

// UndeclaredPort returns nil unless a Service's targetPort is a name that a Pod does not declare.
func UndeclaredPort(service types.NamespacedName, targetPort intstr.IntOrString, pod *workload.Pod) *finding.Finding {
	if targetPort.Type != intstr.String || pod.PortNames[targetPort.StrVal] != "" {
		return nil
	}
	return finding.New(finding.TargetPortNotDeclared, service, text.Quote(targetPort.StrVal)).
		WithEvidence("The names that they declare are: " + cmp.Or(text.List(slices.Sorted(maps.Keys(pod.PortNames))), "none"))
}
