package cause

import (
	"slices"

	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/cainjector/cainjector/internal/diagnosis/workload"
	"github.com/cainjector/cainjector/internal/finding"
)

// isMissing reports whether a mount's Secret is required and missing, which keeps a new Pod from starting.
func isMissing(m workload.Mount) bool {
	return m.Missing && !m.Optional
}

// missingMounts foretells that a running Pod cannot be replaced, because a Secret that it mounts is missing. A Secret that
// the workload's template no longer mounts does not count.
func (f endpointFacts) missingMounts() (remarks []*finding.Finding) {
	if f.pod == nil {
		return nil
	}
	for _, mount := range f.pod.Mounts {
		isRequired := func(m workload.Mount) bool { return m.Name == mount.Name && !m.Optional }
		if !isMissing(mount) || f.owner() != nil && !slices.ContainsFunc(f.owner().Template.Mounts, isRequired) {
			continue
		}
		found := finding.New(finding.MountedSecretMissing, f.pod.Key.Namespace+"/"+mount.Name)
		remarks = append(remarks, f.withSecretRestored(found, f.pod, mount).
			WithConsequence("So no new Pod can start, and calls will fail once the Pods that run now are replaced"))
	}
	return remarks
}

// withSecretRestored gives a finding on a missing Secret the fix that brings the Secret back.
func (f endpointFacts) withSecretRestored(found *finding.Finding, pod *workload.Pod, mount workload.Mount) *finding.Finding {
	if mount.Issuance != nil {
		return f.explainIssuance(found, mount.Issuance)
	}
	// With several mounts, we cannot tell which Secret the server fills. The name is validated here because the API server
	// does not validate a volume's secretName, and the name must not be read as a flag.
	if !f.target.SelfManaged || len(pod.Mounts) > 1 || len(validation.IsDNS1123Subdomain(mount.Name)) > 0 {
		return found
	}
	return found.FixedBy(finding.NewFix("Create an empty Secret for the server to fill. The server then makes a new CA, "+
		"and calls fail until the kubelet has updated its Pods, which can take two minutes",
		finding.Kubectl("create", "secret", "generic", "-n", pod.Key.Namespace, mount.Name)))
}
