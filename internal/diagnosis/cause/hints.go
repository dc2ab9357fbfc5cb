package cause

import (
	"net"
	"slices"

	"k8s.io/apimachinery/pkg/types"

	"github.com/cainjector/cainjector/internal/diagnosis/verify"
	"github.com/cainjector/cainjector/internal/diagnosis/workload"
	"github.com/cainjector/cainjector/internal/finding"
)

// withHint gives a finding its hint, if the object that the finding's action is on is known.
func (f endpointFacts) withHint(found *finding.Finding) *finding.Finding {
	if found == nil || found.Fix.Action == "" {
		return found
	}
	onCertificate := found.Needs(finding.Reissue) || found.Needs(finding.EditCertificate)
	switch pod := f.podToExamine(); {
	case found.Needs(finding.EditService) && f.Server.IsService():
		return found.WithEditHint(f.service())
	case found.Needs(finding.EditWorkload) && f.owner() != nil:
		return found.WithEditHint(f.owner().AsObject()).WithFixFirst(f.admitOwnPods())
	case onCertificate && f.issuance() != nil:
		return f.withCertificateHint(found, f.issuance().Certificate)
	case onCertificate && f.presented() != nil:
		return withSecretHint(found, f.presented().mount.Secret)
	case pod.Key.Name == "":
	case found.Needs(finding.ReadServerLog):
		return found.WithHint("To read the server's log", pod.Kubectl("logs", "--all-containers", "--tail=50"))
	case onCertificate, found.Needs(finding.EditWorkload):
		return found.WithHint("To see the Pod's arguments and volumes", pod.Kubectl("describe"))
	}
	return f.target.WithHint(found)
}

// podToExamine returns the endpoint's Pod. For a real call, which may have gone to any replica, it returns the first replica.
// The key is empty if the server is not known to be a Pod.
func (f endpointFacts) podToExamine() finding.Object {
	if f.Endpoint.Address == "" {
		if replicas := f.replicas(); len(replicas) > 0 {
			return replicas[0].pod.AsObject()
		}
	}
	return (&workload.Pod{Key: f.Endpoint.Pod}).AsObject()
}

// withSecretHint adds the hint for a presented certificate whose Secret is known, and whose Certificate was not read.
func withSecretHint(found *finding.Finding, secret *workload.Secret) *finding.Finding {
	if secret.IssuedFor != "" { // cert-manager would undo an edit of the Secret.
		c := workload.Certificate{Key: types.NamespacedName{Namespace: secret.Key.Namespace, Name: secret.IssuedFor}}
		return found.WithHint("To see the Certificate that the server's Secret was issued for", c.AsObject().Kubectl("describe"))
	}
	return found.WithEditHint(finding.Object{Noun: "server's Secret", Resource: "secret", Key: secret.Key, Deployer: secret.Deployer})
}

// withCertificateHint adds the command that corrects or renews the Certificate of a presented certificate. It offers neither
// unless the target will trust what the Certificate's issuer signs next.
func (f endpointFacts) withCertificateHint(found *finding.Finding, c workload.Certificate) *finding.Finding {
	switch host := f.Server.Host(); {
	case !f.trustsRenewal():
		return found.WithEvidence("The target may not trust the next certificate that cert-manager issues for Certificate "+c.Key.String()).
			WithHint("To see the Certificate's issuer", c.AsObject().Kubectl("describe"))
	case found.Needs(finding.Reissue):
		return found.WithHint("To have cert-manager issue the certificate again", finding.Renew(c.Key))
	case found.Is(finding.ServerNameMismatch) && net.ParseIP(host) == nil && !verify.Covers(c.DNSNames, host):
		patch := map[string]map[string][]string{"spec": {"dnsNames": append(slices.Clip(c.DNSNames), host)}}
		return found.FixedBy(finding.NewFix("Add "+host+" to the Certificate's dnsNames, and have the server load the new certificate",
			c.AsObject().Kubectl("patch", "--type=merge", "-p", toJSON(patch))))
	}
	return found.WithEditHint(c.AsObject())
}
