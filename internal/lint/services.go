package lint

import (
	"cmp"
	"fmt"
	"path"
	"slices"
	"strings"
	"sync"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/cainjector/cainjector/internal/diagnosis/cause"
	"github.com/cainjector/cainjector/internal/diagnosis/probe"
	"github.com/cainjector/cainjector/internal/diagnosis/workload"
	"github.com/cainjector/cainjector/internal/finding"
	"github.com/cainjector/cainjector/internal/target"
)

// serviceSummary merges the Services that have one name.
type serviceSummary struct {
	// spec has each of the Services' ports once. anyPort is true if a port is a variable, which may stand for any number.
	spec    corev1.ServiceSpec
	anyPort bool
	labels  labels.Set
	// selected returns the first workload that the selector matches, or nil. nearly explains a selector that just misses a
	// workload.
	selected func() *workload.Workload
	nearMiss func() *finding.Finding
}

func (in *input) service(name types.NamespacedName) serviceSummary {
	return memo(&in.services, name, func() (s serviceSummary) {
		ports := sets.New[corev1.ServicePort]()
		for _, o := range in.byName[objectName{serviceKind, name.Name}].within(name.Namespace) {
			var service corev1.Service
			if runtime.DefaultUnstructuredConverter.FromUnstructured(o.Object, &service) != nil {
				s.anyPort = true
			}
			for _, p := range service.Spec.Ports {
				ports.Insert(corev1.ServicePort{Port: p.Port, Protocol: p.Protocol, TargetPort: p.TargetPort})
			}
			s.anyPort = s.anyPort || service.Spec.Type == corev1.ServiceTypeExternalName
			s.labels = textMap(o, "metadata", "labels")
			s.spec.Selector, s.spec.ClusterIP = textMap(o, "spec", "selector"), service.Spec.ClusterIP
		}
		s.spec.Ports = ports.UnsortedList()
		slices.SortFunc(s.spec.Ports, func(a, b corev1.ServicePort) int { return cmp.Compare(a.TargetPort.String(), b.TargetPort.String()) })
		s.selected = sync.OnceValue(func() *workload.Workload { return in.selected(name.Namespace, s.spec.Selector) })
		s.nearMiss = sync.OnceValue(func() *finding.Finding {
			return cause.NearlySelected(name, s.spec.Selector, in.workloadsIn(name.Namespace))
		})
		return s
	})
}

func (in *input) selected(namespace string, selector labels.Set) *workload.Workload {
	for _, w := range in.workloadsIn(namespace) {
		if len(selector) > 0 && selector.AsSelectorPreValidated().Matches(w.PodLabels) {
			return w
		}
	}
	return nil
}

// hasVariable reports whether a name has a variable that a shell or kustomize has yet to fill in.
func hasVariable(name string) bool {
	return strings.Contains(name, "$")
}

// checkServices compares what a target calls with the Services in the input.
func (c *targetCheck) checkServices(content target.Content) {
	for _, f := range content.Fields {
		if !f.Server.IsService() {
			continue
		}
		service, pointer := f.Server.Service, path.Dir(f.Pointer)+"/service"
		name, namesakes := service.String(), c.input.byName[objectName{serviceKind, service.Name}]
		switch {
		case f.Server.Port == target.QuotedPort:
			c.reportIn(f, pointer+"/port", finding.New(finding.PortInQuotes, name))
		case hasVariable(service.String()) || f.Server.Port == target.UnknownPort:
			c.reportIn(f, pointer, finding.New(finding.UnfilledVariable, name))
		case namesakes.first == nil:
		case !namesakes.has(service.Namespace):
			if !hasVariable(namesakes.first.GetNamespace()) {
				c.reportIn(f, pointer+"/namespace", finding.New(finding.WrongNamespace, "Service "+name, describe(namesakes.first)))
			}
		case !c.input.service(service).anyPort:
			c.checkWiring(f, pointer)
		}
	}
}

// checkWiring follows a field through a Service of the input to its Pods.
func (c *targetCheck) checkWiring(f target.Field, pointer string) {
	service := c.input.service(f.Server.Service)
	port, exists := probe.ServicePort(service.spec, f.Server.Port)
	switch w := service.selected(); {
	case !exists:
		c.reportIn(f, pointer+"/port", finding.New(finding.ServicePortNotFound, f.Server.Service, f.Server.Port))
	case hasVariable(fmt.Sprint(service.spec.Selector, port.TargetPort)):
	case w == nil:
		c.reportIn(f, pointer, service.nearMiss())
	case len(w.Template.Containers) > 0:
		c.reportIn(f, pointer+"/port", cause.UndeclaredPort(f.Server.Service, port.TargetPort, &w.Template))
	}
}
