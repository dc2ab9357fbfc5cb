package cause

import (
	"bytes"
	"cmp"
	"crypto/x509"
	"fmt"
	"maps"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/cainjector/cainjector/internal/diagnosis/verify"
	"github.com/cainjector/cainjector/internal/diagnosis/workload"
	"github.com/cainjector/cainjector/internal/finding"
	"github.com/cainjector/cainjector/internal/target"
	"github.com/cainjector/cainjector/pkg/bundle"
	"github.com/cainjector/cainjector/pkg/sources"
)

func writeDue(f endpointFacts) *finding.Finding {
	if !f.AwaitsInjection {
		return nil
	}
	return &finding.Finding{Fix: finding.NewFix("Have the injector write the CA")}
}

// distrustedIssuer explains a server whose CA is in the source, and is kept out of the bundle because it is distrusted.
func distrustedIssuer(f endpointFacts) *finding.Finding {
	if !f.Finding.Is(finding.ServerUntrusted) || f.Endpoint.Chain == nil {
		return nil
	}
	for _, ca := range f.target.Distrusted {
		if issuer := (bundle.Set{ca}); verify.Judge(f.Endpoint.Chain, issuer, "", f.now).Fault == nil {
			return finding.New(finding.IssuerDistrusted, issuer.Describe())
		}
	}
	return nil
}

// unusableBundle adds the commands that inject a CA to a finding on a bundle with which no server could pass.
func unusableBundle(f endpointFacts) *finding.Finding {
	unusable := verify.BundleFinding(f.Fields[0], f.now)
	if f.target.Managed || unusable == nil || !f.Finding.Covers(unusable) {
		return nil
	}
	return f.withInjectFix(&finding.Finding{Fix: unusable.Fix})
}

// pinnedLeaf explains an untrusted server whose bundle is an earlier certificate of the server itself.
func pinnedLeaf(f endpointFacts) *finding.Finding {
	if !f.Finding.Is(finding.ServerUntrusted) || !slices.ContainsFunc(f.verdict.Remarks, f.isOwnPinnedLeaf) {
		return nil
	}
	return f.withInjectFix(finding.New(finding.PinnedLeafRenewed))
}

// isOwnPinnedLeaf reports whether a remark says that the bundle of one of the endpoint's fields is a leaf certificate.
func (f endpointFacts) isOwnPinnedLeaf(remark *finding.Finding) bool {
	return remark.Is(finding.BundlePinsLeaf) && (len(remark.Entries) == 0 || sets.New(remark.Entries...).HasAny(target.Entries(f.Fields)...))
}

// withInjectFix replaces a finding's fix by the commands that have the CA injected, if the Pod's Secret holds the CA.
func (f endpointFacts) withInjectFix(found *finding.Finding) *finding.Finding {
	if fix, possible := f.injectFix(); possible {
		return found.FixedBy(fix)
	}
	return found
}

// wrongBundle explains an untrusted server by a wrong bundle. It needs the Pod's Secret to hold the right CA. Otherwise the
// server may only be failing to send an intermediate.
func wrongBundle(f endpointFacts) *finding.Finding {
	fix, possible := f.injectFix()
	if !f.Finding.Is(finding.ServerUntrusted) || !possible {
		return nil
	}
	wrong := finding.New(finding.WrongBundle, f.presented().secret)
	wrong = wrong.FixedBy(wrong.Fix.Then(fix))
	if f.target.Managed {
		return wrong.Citing(finding.New(finding.OtherSecretMounted, f.presented().secret, cmp.Or(f.target.Secret, "another source")))
	}
	if managers := f.target.Managers; managers.Writer != "" {
		written := fmt.Sprintf("%q wrote the bundle at %s", managers.Writer, verify.FormatTime(managers.Written))
		if managers.WrittenByChart() {
			written += ", so a chart probably makes a new CA on each render"
		}
		return wrong.WithEvidence(written)
	}
	return wrong
}

// caKey returns the key of a Secret whose value, as the bundle, would let the presented chain pass. It returns "" if no key
// would.
func (f endpointFacts) caKey(secret *workload.Secret) string {
	held := secret.Certificates
	for _, key := range slices.Concat([]string{corev1.ServiceAccountRootCAKey}, slices.Sorted(maps.Keys(held))) {
		isLeaf := verify.PinnedLeaf(target.Field{Certificates: held[key]}) != nil
		if !isLeaf && verify.Judge(f.Endpoint.Chain, held[key], f.Server.Host(), f.now).Fault == nil {
			return key
		}
	}
	return ""
}

// injectFix returns the fix that has the target injected from the Secret whose certificate the Pod presents. possible is
// false unless that Secret holds the CA.
func (f endpointFacts) injectFix() (fix finding.Fix, possible bool) {
	presented := f.presented()
	if presented == nil {
		return fix, false
	}
	secret := presented.mount.Secret
	key := f.caKey(secret)
	if key == "" {
		return fix, false
	}

	fix.Text = "Make sure that an injector runs, and annotate the target so that the CA is injected"
	wanted := map[string]string{sources.SecretAnnotation: secret.Key.String()}
	if secret.IssuedFor != "" {
		wanted = map[string]string{sources.CertificateAnnotation: secret.Key.Namespace + "/" + secret.IssuedFor}
	} else if !secret.Consents {
		fix.Commands = append(fix.Commands,
			finding.Kubectl("annotate", "secret", "-n", secret.Key.Namespace, secret.Key.Name, "--overwrite", sources.ConsentAnnotation+"=true"))
		fix = fix.WithDeployerAdvice(secret.Deployer.WithoutConflict(), "Secret", "add the annotation "+sources.ConsentAnnotation+"=true")
	}
	if key != corev1.ServiceAccountRootCAKey {
		wanted[target.KeyAnnotation] = key
	}
	var changes []string
	for _, annotation := range []string{
		sources.SecretAnnotation, sources.CertificateAnnotation, sources.APIServerAnnotation,
		sources.ConfigMapAnnotation, sources.ClusterTrustBundleAnnotation, target.KeyAnnotation,
	} {
		_, set := f.target.Annotations[annotation]
		if wanted[annotation] != "" {
			changes = append(changes, annotation+"="+wanted[annotation])
		} else if set {
			changes = append(changes, annotation+"-")
		}
	}
	fix.Commands = append(fix.Commands, append(f.onTarget("annotate", "--overwrite"), changes...))
	return f.withTargetAdvice(fix, "annotate the target with "+strings.Join(changes, " ")+", and remove caBundle"), true
}

// caPerReplica explains replicas that each make their own CA. It returns nil unless every mounted Secret was read, since the
// evidence is that no Secret holds the presented certificate.
func caPerReplica(f endpointFacts) *finding.Finding {
	differs := func(other endpointFacts) bool {
		return other.Endpoint.Chain != nil && other.presented() == nil && !sameIssuer(f.Endpoint.Chain[0], other.Endpoint.Chain[0])
	}
	if !f.Finding.Is(finding.ServerUntrusted) || f.pod == nil || f.evidence.Gaps.Any() || f.presented() != nil ||
		!slices.ContainsFunc(f.replicas(), differs) {
		return nil
	}
	return finding.New(finding.CAPerReplica)
}

func sameIssuer(a, b *x509.Certificate) bool {
	return a.Equal(b) ||
		bytes.Equal(a.RawIssuer, b.RawIssuer) && bytes.Equal(a.AuthorityKeyId, b.AuthorityKeyId) && !verify.Signed(a, a) && !verify.Signed(b, b)
}
