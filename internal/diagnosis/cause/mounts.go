package cause

import (
	"slices"

	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/cainjector/cainjector/internal/diagnosis/workload"
	"github.com/cainjector/cainjector/internal/finding"
)

// isMissing reports whether a mount keeps a new Pod from starting.
func isMissing(m workload.Mount) bool {
	return m.Missing && !m.Optional
}

// missingMounts foretells that a Pod which runs will have no successor. A Secret that its workload has stopped using does not count.
func (f facts) missingMounts() (remarks []*finding.Finding) {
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

// withSecretRestored returns a finding on a Secret that does not exist, with what brings that Secret back.
func (f facts) withSecretRestored(found *finding.Finding, pod *workload.Pod, mount workload.Mount) *finding.Finding {
	if mount.Issuance != nil {
		return f.explainIssuance(found, mount.Issuance)
	}
	// With several mounts, there is no telling which of them the server fills.
	// Nothing validates the name in a volume, which must not pass for a flag.
	if !f.target.SelfManaged || len(pod.Mounts) > 1 || len(validation.IsDNS1123Subdomain(mount.Name)) > 0 {
		return found
	}
	return found.FixedBy(finding.NewFix("Create the Secret empty, so that the server fills it. The server then makes a new CA, "+
		"and calls fail until the kubelet has updated its Pods, which can take two minutes",
		finding.Kubectl("create", "secret", "generic", "-n", pod.Key.Namespace, mount.Name)))
}
