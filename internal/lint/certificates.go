package lint

import (
	"cmp"
	"path"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/cainjector/cainjector/internal/diagnosis/verify"
	"github.com/cainjector/cainjector/internal/finding"
	"github.com/cainjector/cainjector/internal/inject/resolve"
	"github.com/cainjector/cainjector/internal/lint/manifest"
	"github.com/cainjector/cainjector/internal/target"
	"github.com/cainjector/cainjector/pkg/sources"
)

// coverage lists the input's Certificates for one host.
type coverage struct {
	// covering are the Certificates that have the host among their dnsNames, by name or by wildcard. forServers is true if
	// the usages of any of them allow a server.
	covering   []*manifest.Object
	forServers bool
}

func (in *input) coverageOf(host string) coverage {
	return memo(&in.coverage, host, func() (c coverage) {
		_, domain, _ := strings.Cut(host, ".")
		for _, name := range []string{host, "*." + domain} {
			if verify.Covers([]string{name}, host) {
				c.covering = append(c.covering, in.byDNSName[name]...)
			}
		}
		c.forServers = slices.ContainsFunc(c.covering, func(o *manifest.Object) bool {
			usages := sets.New(textsAt(o, "spec", "usages")...)
			return !usages.Has("client auth") || usages.HasAny("server auth", "any")
		})
		return c
	})
}

// certificateSummary summarizes the Certificates behind a source.
type certificateSummary struct {
	// leaf is a Certificate that is not a CA, or nil. A CA's own Certificate says nothing about the server's certificate.
	leaf *manifest.Object
	// acmeIssuer is set if each of the Certificates has an ACME issuer.
	acmeIssuer *manifest.Object
}

func (in *input) certificatesBehind(source sources.Ref) *certificateSummary {
	return memo(&in.certificates, source, func() *certificateSummary {
		summary, allACME := &certificateSummary{}, true
		for _, o := range in.namesakes(source).within(source.Namespace) {
			if o.GetKind() != certificateKind.Kind {
				continue
			}
			if isCA, _, _ := unstructured.NestedBool(o.Object, "spec", "isCA"); !isCA {
				summary.leaf = cmp.Or(summary.leaf, o)
			}
			if allACME {
				summary.acmeIssuer = in.issuerWith("acme", o, source.Namespace)
				allACME = summary.acmeIssuer != nil
			}
		}
		return summary
	})
}

// issuerWith returns a Certificate's issuer if the input shows that the issuer has the given type, such as acme. Otherwise
// it returns nil.
func (in *input) issuerWith(issuerType string, certificate *manifest.Object, namespace string) *manifest.Object {
	ref := textMap(certificate, "spec", "issuerRef")
	kind := schema.GroupKind{Group: cmp.Or(ref["group"], issuerKind.Group), Kind: cmp.Or(ref["kind"], issuerKind.Kind)}
	issuers := in.byName[objectName{kind, ref["name"]}].within(namespace)
	if len(issuers) == 0 || slices.ContainsFunc(issuers, func(o *manifest.Object) bool {
		_, found, _ := unstructured.NestedFieldNoCopy(o.Object, "spec", issuerType)
		return !found
	}) {
		return nil
	}
	return issuers[0]
}

// checkCertificate compares the Services that a target calls with the Certificate that it is injected from.
func (c *targetCheck) checkCertificate(t *target.Target, source sources.Ref, pointer string) {
	summary := c.input.certificatesBehind(source)
	if key := t.Annotations[resolve.KeyAnnotation]; summary.acmeIssuer != nil && (key == "" || key == corev1.ServiceAccountRootCAKey) {
		c.report(pointer, finding.New(finding.ACMEIssuer, describe(summary.acmeIssuer)))
	}
	for _, f := range t.Fields {
		if summary.leaf == nil || !f.Server.IsService() || hasVariable(f.Server.Host()) {
			continue
		}
		// The server may use another Certificate from the same CA.
		switch host, covered := f.Server.Host(), c.input.coverageOf(f.Server.Host()); {
		case covered.forServers:
		case len(covered.covering) > 0:
			c.reportIn(f, pointer, finding.New(finding.UsagesLackServerAuth, describe(covered.covering[0])))
		default:
			c.reportUncovered(f, summary.leaf, host, pointer)
		}
	}
}

// reportUncovered reports a host that no Certificate covers. It blames the Service's name in the target if the input has no
// Service of that name, and has a Service that the Certificate covers.
func (c *targetCheck) reportUncovered(f target.Field, certificate *manifest.Object, host, pointer string) {
	called, mismatch := f.Server.Service, finding.New(finding.CertificateNameMismatch, describe(certificate), host)
	if c.input.byName[objectName{serviceKind, called.Name}].first == nil {
		mismatch = mismatch.WithFix("Correct the name of the Service if it is wrong, and otherwise add %s to the Certificate's dnsNames", host)
		for _, dnsName := range textsAt(certificate, "spec", "dnsNames") {
			name, inNamespace := strings.CutSuffix(dnsName, "."+called.Namespace+".svc")
			if meant := c.input.byName[objectName{serviceKind, name}]; inNamespace && meant.has(called.Namespace) {
				c.reportIn(f, path.Dir(f.Pointer)+"/service/name", finding.New(finding.ServiceMisnamed, called, describe(meant.first), name))
				return
			}
		}
	}
	c.reportIn(f, pointer, mismatch)
}

// maxRenameCandidates is the most Certificates that are compared with a missing Certificate.
const maxRenameCandidates = 100

// renamedCertificate returns the Certificate that a missing Certificate has become through a name prefix or suffix, or nil.
// The evidence is that the target's own name has the same prefix or suffix, or that the Certificate covers the host that the
// target calls.
func (in *input) renamedCertificate(t *target.Target, missing sources.Ref) *manifest.Object {
	if missing.Resource.Kind != certificateKind.Kind {
		return nil
	}
	own := t.Key.Name[:min(len(t.Key.Name), validation.DNS1123SubdomainMaxLength)]
	for i := range own {
		if own[i] != '-' {
			continue
		}
		for _, name := range []string{own[:i+1] + missing.Name, missing.Name + own[i:]} {
			if found := in.byName[objectName{certificateKind, name}]; found.has(missing.Namespace) {
				return found.first
			}
		}
	}
	covering := in.coverageOf(t.Fields[0].Server.Host()).covering
	for _, o := range covering[:min(len(covering), maxRenameCandidates)] {
		if strings.Contains(o.GetName(), missing.Name) {
			return o
		}
	}
	return nil
}

// misspeltCertificate returns a Certificate in the same namespace whose name differs from the missing Certificate's by a few
// characters, or nil.
func (in *input) misspeltCertificate(missing sources.Ref) *manifest.Object {
	beside := slices.Concat(in.certificatesIn[""], in.certificatesIn[missing.Namespace])
	for _, o := range beside[:min(len(beside), maxRenameCandidates)] {
		if missing.Resource.Kind == certificateKind.Kind && finding.IsTypo(missing.Name, o.GetName()) {
			return o
		}
	}
	return nil
}
