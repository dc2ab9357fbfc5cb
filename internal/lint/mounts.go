package lint

import (
	"regexp"
	"slices"

	"github.com/cainjector/cainjector/internal/diagnosis/workload"
	"github.com/cainjector/cainjector/internal/finding"
	"github.com/cainjector/cainjector/internal/lint/manifest"
	"github.com/cainjector/cainjector/internal/target"
	"github.com/cainjector/cainjector/pkg/sources"
)

// checkMounts finds a server that mounts another Secret in place of the Secret of the Certificate that its target names.
func (c *targetCheck) checkMounts(t *target.Target, source sources.Ref, pointer string) {
	leaf := c.input.certificatesBehind(source).leaf
	for _, f := range t.Fields {
		if leaf == nil || !f.Server.IsService() {
			continue
		}
		w, own := c.input.service(f.Server.Service).selected(), textAt(leaf, "spec", "secretName")
		if w == nil || slices.ContainsFunc(w.Template.Mounts, func(m workload.Mount) bool {
			return m.Name == own || hasVariable(m.Name) || c.input.mayShareCA(leaf, m.Name, f.Server.Service.Namespace)
		}) {
			continue
		}
		for _, mount := range w.Template.Mounts {
			if c.input.certificateFor(mount.Name, f.Server.Service.Namespace) != nil || servingPath.MatchString(mount.Path) {
				c.reportIn(f, pointer, finding.New(finding.OtherSecretMounted, "Secret "+mount.Name, "Secret "+own+" of "+describe(leaf)))
				break
			}
		}
	}
}

// servingPath matches the mount paths from which servers usually read their certificate.
var servingPath = regexp.MustCompile(`(?i)\b(tls|certs?|certificates?)\b`)

// certificateFor returns the Certificate that is issued into a Secret, or nil.
func (in *input) certificateFor(secret, namespace string) *manifest.Object {
	for _, o := range in.byName[objectName{secretKind, secret}].within(namespace) {
		if o.GetKind() == certificateKind.Kind {
			return o
		}
	}
	return nil
}

// mayShareCA reports whether a Secret may have the same CA as a Certificate. That is so if the Secret is issued for another
// Certificate, and the input does not show that their CAs differ.
func (in *input) mayShareCA(certificate *manifest.Object, secret, namespace string) bool {
	other := in.certificateFor(secret, namespace)
	if other == nil {
		return false
	}
	selfSigned := func(o *manifest.Object) bool { return in.issuerWith("selfSigned", o, namespace) != nil }
	a, b := in.caSecretOf(certificate, namespace), in.caSecretOf(other, namespace)
	return !selfSigned(certificate) && !selfSigned(other) && (a == b || a == "" || b == "")
}

// caSecretOf returns the name of the Secret of a Certificate's CA issuer, or "".
func (in *input) caSecretOf(certificate *manifest.Object, namespace string) string {
	if issuer := in.issuerWith("ca", certificate, namespace); issuer != nil {
		return textAt(issuer, "spec", "ca", "secretName")
	}
	return ""
}
