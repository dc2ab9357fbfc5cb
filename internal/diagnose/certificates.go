package diagnose

import (
	"bytes"
	"cmp"
	"crypto/x509"
	"fmt"
	"maps"
	"net/url"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/cainjector/cainjector/internal/finding"
	"github.com/cainjector/cainjector/internal/target"
	"github.com/cainjector/cainjector/internal/verify"
	"github.com/cainjector/cainjector/internal/workload"
	"github.com/cainjector/cainjector/pkg/sources"
)

// mounted is a certificate for the server's name, in a Secret that its Pod mounts.
type mounted struct {
	mount workload.Mount
	key   string
	chain verify.Chain
}

func (m *mounted) secret() string {
	return "Secret " + m.mount.Secret.Key.String()
}

// mountedCertificates returns only those that cover the name which the API server calls.
func (s situation) mountedCertificates() (found []mounted) {
	if s.pod == nil {
		return nil
	}
	for _, mount := range s.pod.Mounts {
		if mount.Secret == nil {
			continue
		}
		// A self-signed certificate is under ca.crt too, which sorts before the tls.crt that a server reads.
		for _, key := range slices.Backward(slices.Sorted(maps.Keys(mount.Secret.Certificates))) {
			if len(mount.Keys) > 0 && !slices.Contains(mount.Keys, key) {
				continue
			}
			if chain := verify.ParseChain(mount.Secret.Certificates[key]); chain != nil && verify.NameFinding(chain[0], s.Server.Host()) == nil {
				found = append(found, mounted{mount: mount, key: key, chain: chain})
				break
			}
		}
	}
	return found
}

// presented returns the mounted certificate that the Pod presents, or nil.
func (s situation) presented() *mounted {
	for _, m := range s.mountedCertificates() {
		if s.Endpoint.Chain != nil && m.chain[0].Equal(s.Endpoint.Chain[0]) {
			return &m
		}
	}
	return nil
}

// passes reports whether calls would pass if the server presented a chain.
func (s situation) passes(chain verify.Chain) bool {
	return !slices.ContainsFunc(s.subject.FieldsOf(s.Server), func(f target.Field) bool {
		return !f.IsUnused() && verify.JudgeField(chain, f, s.now).Finding != nil
	})
}

// unloaded returns a mounted certificate that passes, if the Pod presents none of those that it mounts.
func (s situation) unloaded() *mounted {
	if s.Endpoint.Chain == nil || s.presented() != nil || isMeshCertificate(s.Endpoint.Chain[0]) {
		return nil
	}
	for _, m := range s.mountedCertificates() {
		if s.passes(m.chain) {
			return &m
		}
	}
	return nil
}

func (s situation) notLoaded() *cause {
	m := s.unloaded()
	if m == nil || s.passes(s.Endpoint.Chain) {
		return nil
	}
	return &cause{s.notLoadedText(m), s.wayOutFirst(s.restartFix(m))}
}

func (s situation) notLoadedText(m *mounted) string {
	text := fmt.Sprintf("%s has not loaded %s, which it mounts and which holds a certificate that passes", s.Endpoint, m.secret())
	if m.mount.SubPath {
		text += ". The mount is by subPath, which is never updated"
	}
	return text
}

func (s situation) restartFix(m *mounted) (fix string) {
	switch w := s.owner(); {
	case w == nil && s.pod.Controller == "":
		fix = "Delete the Pod and create it again, since no workload owns it"
	case w == nil || w.OnDelete:
		fix = s.Endpoint.RestartAdvice()
	case w.Paused:
		fix = "Resume its rollouts with " + rollout("resume", w) + ", and restart it with " + rollout("restart", w)
	default:
		fix = "Restart it with " + rollout("restart", w)
	}
	if m.mount.SubPath {
		fix += ". For the next renewal, mount the Secret as a directory"
	}
	return fix
}

func rollout(verb string, w *workload.Workload) string {
	return kubectl("rollout %s -n %s %s", verb, w.Object.Namespace, w)
}

// explainStale returns the finding on an endpoint whose calls pass, if it has not loaded its certificate.
func (s situation) explainStale(m *mounted) *finding.Finding {
	switch {
	case s.presented() != nil:
		return nil // Whatever the source's Secret holds, this Pod is up to date with its own.
	case m == nil || s.Forecast.FailsAt.IsZero():
		return s.Stale
	}
	stale := verify.StaleFinding(s.Result, m.secret())
	stale.Cause = s.notLoadedText(m) + ". " + strings.Replace(stale.Cause, s.Endpoint.String(), "It", 1)
	return stale.WithFix("%s", s.restartFix(m))
}

// withRealFix returns the remarks, with the fix that the evidence supports in the one on this Pod keeping a retired CA.
func (s situation) withRealFix(remarks []*finding.Finding, unloaded *mounted) []*finding.Finding {
	for i, remark := range remarks {
		if remark.Reason != finding.RetiredCAInUse || s.Endpoint.Chain == nil || !strings.HasPrefix(remark.Cause, s.Endpoint.Presents()) {
			continue
		}
		if presented := s.presented(); presented != nil {
			remarks[i] = remark.WithFix("Reissue the certificate in %s", presented.secret())
		} else if unloaded != nil {
			remarks[i] = remark.WithFix("%s", s.restartFix(unloaded))
		}
	}
	return remarks
}

func (s situation) wrongBundle() *cause {
	if !is(s.Result, finding.ServerUntrusted) || s.Finding.Fix == verify.FixedByInjection {
		return nil
	}
	m := s.presented()
	fix := s.injectFix(m)
	if s.pinned != nil {
		return &cause{"The bundle is an earlier certificate of the server's, and not its CA, so it stopped matching at a renewal",
			cmp.Or(fix, injectTheCA)}
	}
	if fix == "" {
		return nil // The server may only be failing to send an intermediate.
	}
	text := fmt.Sprintf("The bundle is wrong: the Pod presents what %s holds, and the bundle is not its CA", m.secret())
	if managers := s.subject.Managers; s.subject.Managed {
		text += ". The target is annotated, and does not get that Secret's CA"
	} else if managers.Writer != "" {
		text += fmt.Sprintf(". %q wrote it at %s", managers.Writer, verify.FormatTime(managers.Written))
		if strings.Contains(managers.Writer, "helm") || strings.Contains(managers.Writer, "argocd") {
			text += ", so a chart probably makes a new CA on each render"
		}
	}
	return &cause{text, fix + ". No restart is needed"}
}

const injectTheCA = "Inject the CA that issued it"

// pinnedRemark gives the audit's warning on a bundle that is a leaf the commands that end it.
func (s situation) pinnedRemark() *finding.Finding {
	if s.pinned != nil && s.Finding == nil {
		warning := verify.PinnedLeafWarning(*s.pinned).WithFix("%s", cmp.Or(s.injectFix(s.presented()), injectTheCA))
		return finding.InEntries(warning, target.Entries(s.Fields))
	}
	return nil
}

// caKey returns the key of the Secret that, as a bundle, would let the presented chain pass, or "".
func (s situation) caKey(m *mounted) string {
	held := m.mount.Secret.Certificates
	for _, key := range slices.Concat([]string{corev1.ServiceAccountRootCAKey}, slices.Sorted(maps.Keys(held))) {
		isLeaf := verify.PinnedLeaf(target.Field{Certificates: held[key]}) != nil
		if !isLeaf && verify.Judge(s.Endpoint.Chain, held[key], s.Server.Host(), s.now).Finding == nil {
			return key
		}
	}
	return ""
}

// injectFix returns the commands that have the target injected from a Secret, or "" if that would not help. m may be nil.
func (s situation) injectFix(m *mounted) string {
	if m == nil || s.caKey(m) == "" {
		return ""
	}
	secret, fix := m.mount.Secret, "With an injector running, have the CA injected with "
	wanted := map[string]string{sources.SecretAnnotation: secret.Key.String()}
	if secret.IssuedFor != "" {
		wanted = map[string]string{sources.CertificateAnnotation: secret.Key.Namespace + "/" + secret.IssuedFor}
	} else if !secret.Consents {
		fix += kubectl("annotate secret -n %s %s --overwrite %s=true", secret.Key.Namespace, secret.Key.Name, sources.ConsentAnnotation) + " and "
	}
	if key := s.caKey(m); key != corev1.ServiceAccountRootCAKey {
		wanted[target.KeyAnnotation] = key
	}
	var changes []string
	for _, key := range []string{
		sources.SecretAnnotation, sources.CertificateAnnotation, sources.APIServerAnnotation,
		sources.ConfigMapAnnotation, sources.ClusterTrustBundleAnnotation, target.KeyAnnotation,
	} {
		if _, set := s.subject.Annotations[key]; wanted[key] != "" {
			changes = append(changes, key+"="+wanted[key])
		} else if set {
			changes = append(changes, key+"-")
		}
	}
	return fix + kubectl("annotate %s --overwrite %s", s.targetName(), strings.Join(changes, " "))
}

// ownCAs needs every Secret to have been read, since it rests on none of them holding what is presented.
func (s situation) ownCAs() *cause {
	if !is(s.Result, finding.ServerUntrusted) || s.pod == nil || len(s.evidence.Unread) > 0 || s.presented() != nil {
		return nil
	}
	leaf := s.Endpoint.Chain[0]
	if !slices.ContainsFunc(s.replicas(), func(other situation) bool {
		return other.Endpoint.Chain != nil && other.presented() == nil && !sameIssuer(leaf, other.Endpoint.Chain[0])
	}) {
		return nil
	}
	return &cause{
		s.Endpoint.String() + " makes its own CA: the replicas present certificates from different CAs, and mount none of them",
		"Give all the replicas one Secret, and inject its CA",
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

func (s situation) meshSidecar() *cause {
	if s.Endpoint.Chain == nil || !isMeshCertificate(s.Endpoint.Chain[0]) {
		return nil
	}
	c := &cause{
		"A service mesh's sidecar answers in place of the server: the certificate has a SPIFFE URI and no DNS name",
		"Exclude port " + s.Endpoint.Port() + " from the mesh",
	}
	if w := s.owner(); w != nil {
		for _, container := range s.pod.Containers {
			if key := meshAnnotations[container]; key != "" {
				ports := strings.TrimPrefix(s.pod.InboundPorts[key]+","+s.Endpoint.Port(), ",")
				metadata := metav1.ObjectMeta{Annotations: map[string]string{key: ports}}
				patch := map[string]map[string]map[string]metav1.ObjectMeta{"spec": {"template": {"metadata": metadata}}}
				c.fix += " with " + kubectl("patch -n %s %s -p %s", w.Object.Namespace, w, quotedJSON(patch))
			}
		}
	}
	return c
}
