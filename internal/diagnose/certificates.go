package diagnose

import (
	"bytes"
	"crypto/x509"
	"fmt"
	"maps"
	"net/url"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/cainjector/cainjector/internal/finding"
	"github.com/cainjector/cainjector/internal/target"
	"github.com/cainjector/cainjector/internal/verify"
	"github.com/cainjector/cainjector/internal/workload"
	"github.com/cainjector/cainjector/pkg/sources"
)

func writeDue(f facts) *cause {
	if !f.PassesAfterWrite {
		return nil
	}
	return &cause{fix: finding.NewFix("It will pass once the CA is injected")}
}

// pinnedLeaf is for a bundle that the audit found to be a server's own certificate.
func pinnedLeaf(f facts) *cause {
	if !f.Finding.Is(finding.ServerUntrusted) || !slices.ContainsFunc(f.report.Bundles.Remarks, f.isOwnPinnedLeaf) {
		return nil
	}
	fix, possible := f.injectFix()
	if !possible {
		fix = finding.NewFix("Inject the CA that issued it")
	}
	return &cause{text: "has a renewed certificate, and the bundle is an earlier certificate of the server's in place of its CA", fix: fix}
}

// isOwnPinnedLeaf reports whether a remark of the audit says that the bundle of one of the result's fields is a leaf.
func (f facts) isOwnPinnedLeaf(remark *finding.Finding) bool {
	return isPinnedLeaf(remark) && (len(remark.Entries) == 0 || sets.New(remark.Entries...).HasAny(target.Entries(f.Fields)...))
}

// explainPinnedLeaf returns the audit's remarks. One on a pinned leaf gets the commands that end it, or goes if it has come true.
func (f facts) explainPinnedLeaf(remarks []*finding.Finding) (explained []*finding.Finding) {
	for _, remark := range remarks {
		if f.isOwnPinnedLeaf(remark) {
			if f.Finding.Is(finding.ServerUntrusted) {
				continue
			}
			if fix, possible := f.injectFix(); possible {
				remark = remark.FixedBy(fix)
			}
		}
		explained = append(explained, remark)
	}
	return explained
}

// wrongBundle needs the Pod's Secret to hold the CA. Otherwise the server may only be failing to send an intermediate.
func wrongBundle(f facts) *cause {
	fix, possible := f.injectFix()
	if !f.Finding.Is(finding.ServerUntrusted) || !possible {
		return nil
	}
	c := &cause{
		text: fmt.Sprintf("presents what %s holds, so the bundle is wrong: it is not that certificate's CA", f.presented().secret),
		fix:  finding.NewFix("No restart is needed").Then(fix),
	}
	if managers := f.target.Managers; f.target.Managed {
		c.evidence = []string{"The target is annotated, and does not get that Secret's CA"}
	} else if managers.Writer != "" {
		c.evidence = []string{fmt.Sprintf("%q wrote the bundle at %s", managers.Writer, verify.FormatTime(managers.Written))}
		if managers.WrittenByChart() {
			c.evidence[0] += ", so a chart probably makes a new CA on each render"
		}
	}
	return c
}

// caKey returns the key of a Secret that, as a bundle, would let the presented chain pass, or "".
func (f facts) caKey(secret *workload.Secret) string {
	held := secret.Certificates
	for _, key := range slices.Concat([]string{corev1.ServiceAccountRootCAKey}, slices.Sorted(maps.Keys(held))) {
		isLeaf := verify.PinnedLeaf(target.Field{Certificates: held[key]}) != nil
		if !isLeaf && verify.Judge(f.Endpoint.Chain, held[key], f.Server.Host(), f.now).Fault == nil {
			return key
		}
	}
	return ""
}

// injectFix has the target injected from the Secret whose certificate the Pod presents. It reports whether that holds the CA.
func (f facts) injectFix() (fix finding.Fix, possible bool) {
	presented := f.presented()
	if presented == nil {
		return fix, false
	}
	secret := presented.mount.Secret
	key := f.caKey(secret)
	if key == "" {
		return fix, false
	}

	fix.Text = "With an injector running, have the CA injected"
	wanted := map[string]string{sources.SecretAnnotation: secret.Key.String()}
	if secret.IssuedFor != "" {
		wanted = map[string]string{sources.CertificateAnnotation: secret.Key.Namespace + "/" + secret.IssuedFor}
	} else if !secret.Consents {
		fix.Commands = append(fix.Commands,
			finding.Kubectl("annotate", "secret", "-n", secret.Key.Namespace, secret.Key.Name, "--overwrite", sources.ConsentAnnotation+"=true"))
	}
	if key != corev1.ServiceAccountRootCAKey {
		wanted[target.KeyAnnotation] = key
	}
	annotate := f.onTarget("annotate", "--overwrite")
	for _, annotation := range []string{
		sources.SecretAnnotation, sources.CertificateAnnotation, sources.APIServerAnnotation,
		sources.ConfigMapAnnotation, sources.ClusterTrustBundleAnnotation, target.KeyAnnotation,
	} {
		if _, set := f.target.Annotations[annotation]; wanted[annotation] != "" {
			annotate = append(annotate, annotation+"="+wanted[annotation])
		} else if set {
			annotate = append(annotate, annotation+"-")
		}
	}
	fix.Commands = append(fix.Commands, annotate)
	return fix, true
}

// ownCAs needs every Secret to have been read, since it rests on none of them holding what is presented.
func ownCAs(f facts) *cause {
	if !f.Finding.Is(finding.ServerUntrusted) || f.pod == nil || len(f.evidence.Unread) > 0 || f.presented() != nil {
		return nil
	}
	if !slices.ContainsFunc(f.replicas(), func(other facts) bool {
		return other.Endpoint.Chain != nil && other.presented() == nil && !sameIssuer(f.Endpoint.Chain[0], other.Endpoint.Chain[0])
	}) {
		return nil
	}
	return &cause{
		text: "makes its own CA: the replicas present certificates from different CAs, and mount none of them",
		fix:  finding.NewFix("Give all the replicas one Secret, and inject its CA"),
	}
}

func sameIssuer(a, b *x509.Certificate) bool {
	return a.Equal(b) ||
		bytes.Equal(a.RawIssuer, b.RawIssuer) && bytes.Equal(a.AuthorityKeyId, b.AuthorityKeyId) && !verify.Signed(a, a) && !verify.Signed(b, b)
}

func isMeshCertificate(c *x509.Certificate) bool {
	return len(c.DNSNames) == 0 && slices.ContainsFunc(c.URIs, func(uri *url.URL) bool { return uri.Scheme == "spiffe" })
}

// meshAnnotations has, for the name of each mesh's sidecar, the annotation that lets inbound ports bypass it.
var meshAnnotations = map[string]string{
	"istio-proxy":   "traffic.sidecar.istio.io/excludeInboundPorts",
	"linkerd-proxy": "config.linkerd.io/skip-inbound-ports",
}

func meshSidecar(f facts) *cause {
	if f.Endpoint.Chain == nil || !isMeshCertificate(f.Endpoint.Chain[0]) {
		return nil
	}
	c := &cause{
		text:     "has a service mesh's sidecar, which answers in place of the server",
		evidence: []string{"The certificate has a SPIFFE URI and no DNS name"},
		fix:      finding.NewFix("Exclude port " + f.Endpoint.Port() + " from the mesh"),
	}
	if w := f.owner(); w != nil {
		for _, container := range f.pod.Containers {
			if key := meshAnnotations[container]; key != "" {
				ports := strings.TrimPrefix(f.pod.InboundPorts[key]+","+f.Endpoint.Port(), ",")
				metadata := metav1.ObjectMeta{Annotations: map[string]string{key: ports}}
				patch := map[string]map[string]map[string]metav1.ObjectMeta{"spec": {"template": {"metadata": metadata}}}
				c.fix.Commands = append(c.fix.Commands, onWorkload("patch", w, "-p", toJSON(patch)))
			}
		}
	}
	return c
}
