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

// The causes in this file need only a Service and a Pod template, so they apply to a cluster and to manifests alike.

// NearlySelected explains a selector that matches no Pod, if exactly one workload misses it by a single label. If the
// selector has only that label, the workload's value must differ by a typo. It returns nil otherwise.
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
			WithEvidence(fmt.Sprintf("The Pods of %s nearly match, but %s", w, has)).
			WithCommands(finding.Kubectl("patch", "service", "-n", service.Namespace, service.Name, "-p", toJSON(patch))))
	}
	if len(found) != 1 {
		return nil
	}
	return found[0]
}

// UndeclaredPort returns a finding if a Service's targetPort is a name that the Pod does not declare. Otherwise it returns
// nil.
func UndeclaredPort(service types.NamespacedName, targetPort intstr.IntOrString, pod *workload.Pod) *finding.Finding {
	if targetPort.Type != intstr.String || pod.PortNames[targetPort.StrVal] != "" {
		return nil
	}
	return finding.New(finding.TargetPortNotDeclared, service, text.Quote(targetPort.StrVal)).
		WithEvidence("The Pods declare these port names: " + cmp.Or(text.List(slices.Sorted(maps.Keys(pod.PortNames))), "none"))
}
