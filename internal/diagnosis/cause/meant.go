package cause

import (
	"fmt"
	"path"
	"slices"

	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/intstr"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/utils/ptr"

	"github.com/cainjector/cainjector/internal/deployer"
	"github.com/cainjector/cainjector/internal/diagnosis/verify"
	"github.com/cainjector/cainjector/internal/diagnosis/workload"
	"github.com/cainjector/cainjector/internal/finding"
	"github.com/cainjector/cainjector/internal/target"
	"github.com/cainjector/cainjector/internal/text"
	"github.com/cainjector/cainjector/pkg/bundle"
)

// wrongServiceName explains a missing Service by a wrong name in the target, if the server runs behind another Service.
func wrongServiceName(f endpointFacts) *finding.Finding {
	if !f.Finding.Is(finding.ServiceNotFound) {
		return nil
	}
	for _, evidence := range []struct {
		sentence string
		holds    func(workload.Service) bool
	}{
		{"The target's bundle or source has a certificate for %s", f.hasCertificateFor},
		{"A related target calls %s", f.isCalledBySibling},
		{"The same release has %s", func(s workload.Service) bool {
			return f.hasDeployer(s.Deployer) && slices.Contains(s.Ports, f.Server.Port)
		}},
	} {
		var names []string
		meant := slices.DeleteFunc(slices.Clone(f.evidence.Services), func(s workload.Service) bool { return !evidence.holds(s) })
		for _, s := range meant {
			names = append(names, "Service "+s.Key.String())
		}
		sentence := fmt.Sprintf(evidence.sentence, text.List(names))
		if len(meant) == 1 {
			return finding.New(finding.WrongService).WithEvidence(sentence).WithCommands(f.servicePatch(meant[0])).
				WithDeployerAdvice(f.target.Deployer, "target", "name the Service "+meant[0].Key.String())
		} else if len(meant) > 1 {
			return finding.New(finding.SeveralServicesFit).WithEvidence(sentence)
		}
	}
	return nil
}

func (f endpointFacts) hasDeployer(d deployer.Deployer) bool {
	return f.target.Deployer.IsSameRelease(d)
}

func (f endpointFacts) hasCertificateFor(s workload.Service) bool {
	host := target.Server{Service: s.Key}.Host()
	serving := f.target.Serving[:min(1, len(f.target.Serving))]
	return slices.ContainsFunc(slices.Concat(serving, target.Content{Fields: f.Fields}.Certificates()), func(c bundle.Certificate) bool {
		chain := verify.ParseChain(bundle.Set{c})
		return chain != nil && slices.Contains(chain[0].DNSNames, host) // A wildcard picks out no Service.
	})
}

// isCalledBySibling reports whether a related target calls a Service. A target is related if it has the same name or
// release, or covers exactly the same API groups. Having the same bundle is no evidence, since one CA may serve any number
// of applications.
func (f endpointFacts) isCalledBySibling(s workload.Service) bool {
	own := groupsOf(&f.target.Target, f.Fields)
	return slices.ContainsFunc(f.others, func(other *target.Target) bool {
		calling := slices.DeleteFunc(slices.Clone(other.Fields), func(field target.Field) bool { return field.Server.Service != s.Key })
		isSelf := other.UID == f.target.UID
		return len(calling) > 0 && !isSelf &&
			(other.Key == f.target.Key || f.hasDeployer(other.Deployer) ||
				len(own) > 0 && groupsOf(other, calling).Equal(own) && f.definesGroup(own))
	})
}

// definesGroup reports whether each of the groups has a CRD with a conversion webhook. Such a group belongs to one operator.
func (f endpointFacts) definesGroup(groups sets.Set[string]) bool {
	defined := sets.New[string]()
	for _, t := range append(slices.Clip(f.others), &f.target.Target) {
		if t.Kind.Name() == target.KindCustomResourceDefinition {
			defined = defined.Union(groupsOf(t, t.Fields))
		}
	}
	return defined.IsSuperset(groups)
}

// groupsOf returns the API groups that the given fields of a target cover.
func groupsOf(t *target.Target, fields []target.Field) sets.Set[string] {
	if t.Kind.Name() == target.KindCustomResourceDefinition {
		return sets.New(schema.ParseGroupResource(t.Key.Name).Group)
	}
	groups := sets.New[string]()
	for _, field := range fields {
		for _, rule := range ptr.Deref(field.Webhook, target.Webhook{}).Rules {
			groups.Insert(rule.APIGroups...)
		}
	}
	return groups
}

// servicePatch returns the patch that makes the endpoint's fields call another Service. The patch fails if the fields' Service
// has been changed meanwhile.
func (f endpointFacts) servicePatch(s workload.Service) finding.Command {
	var patch []patchOperation
	for _, field := range f.target.FieldsOf(f.Server) {
		service := path.Dir(field.Pointer) + "/service"
		patch = append(patch, patchOperation{"test", service + "/name", intstr.FromString(f.Server.Service.Name)},
			patchOperation{"replace", service + "/namespace", intstr.FromString(s.Key.Namespace)},
			patchOperation{"replace", service + "/name", intstr.FromString(s.Key.Name)})
		if len(s.Ports) == 1 && s.Ports[0] != f.Server.Port {
			patch = append(patch, patchOperation{"add", service + "/port", intstr.FromInt32(s.Ports[0])})
		}
	}
	return f.onTarget("patch", "--type=json", "-p", toJSON(patch))
}
