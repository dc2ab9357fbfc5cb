package resolve

import (
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"

	"github.com/cainjector/cainjector/internal/finding"
	"github.com/cainjector/cainjector/internal/inject/plan"
	"github.com/cainjector/cainjector/pkg/sources"
)

func TestARenameLosesNoValueAndChangesNoSource(t *testing.T) {
	type annotations = map[string]string
	const secret = sources.SecretAnnotation
	for name, c := range map[string]struct {
		annotations annotations
		renamedTo   string
	}{
		"a typo":                        {annotations{secret: "a/b", "cainjector.dev/retian": "1h"}, "cainjector.dev~1retain"},
		"a typo in the only source":     {annotations{secret + "s": "a/b"}, "cert-manager.io~1inject-ca-from-secret"},
		"the retired prefix":            {annotations{"certmanager.k8s.io/inject-ca-from": "a/b"}, "cert-manager.io~1inject-ca-from"},
		"another word":                  {annotations{secret: "a/b", "cainjector.dev/reload": "true"}, ""},
		"a typo beside the real key":    {annotations{secret: "a/b", "cainjector.dev/retian": "0s", RetainAnnotation: "1h"}, ""},
		"a typo beside another source":  {annotations{sources.CertificateAnnotation: "a/b", secret + "s": "a/c"}, ""},
		"the retired prefix, and a key": {annotations{"certmanager.k8s.io/inject-all": "true"}, ""},
	} {
		fix := mistakesIn(c.annotations)[0].Fix
		switch {
		case c.renamedTo == "" && (len(fix.Commands) > 0 || fix.Hint.Command == nil):
			t.Errorf("%s: got %s, want only a hint", name, fix)
		case c.renamedTo != "" && !strings.Contains(fix.String(), `"path":"/metadata/annotations/`+c.renamedTo+`"`):
			t.Errorf("%s: got %s, want a rename to %s", name, fix, c.renamedTo)
		}
	}
}

// The ignored annotation may be the right one, so it must be neither removed nor overwritten.
func TestNoCommandTouchesAnIgnoredSourceWhileTheSelectedSourceIsRefused(t *testing.T) {
	annotations := map[string]string{sources.SecretAnnotation: "a/b", sources.CertificateAnnotation: "a/c"}
	refused := plan.Source{Finding: finding.FromError(sources.Refuse(sources.ReasonWrongAnnotation, "It is a Certificate"))}
	r := Resolution{Selection: parser.parse(annotations), Source: refused, Warnings: mistakesIn(annotations)}.
		withAnnotationCommands(annotatedTarget(annotations))
	for _, f := range []*finding.Finding{r.Finding, r.Warnings[0]} {
		if len(f.Fix.Commands) > 0 || !f.Needs(finding.EditTarget) {
			t.Errorf("%s has the fix %+v, want only an edit of the target", f.Reason, f.Fix)
		}
	}
}

func TestTheHintForASourcesData(t *testing.T) {
	ref, _ := sources.ParseRef(&sources.Resource{GroupResource: corev1.Resource("secrets"), Kind: "Secret"}, "", "shop/ca")
	for certificate, want := range map[string]string{
		"":      "kubectl edit -n shop secrets/ca",
		"root":  "cmctl renew -n shop root",
		"--all": "kubectl edit -n shop secrets/ca",
	} {
		holder := &sources.Object{Ref: ref, Annotations: map[string]string{sources.CertificateNameAnnotation: certificate}}
		r := Resolution{Source: plan.Source{CA: sources.CA{Holder: holder}}}
		if got := r.WithHint(annotatedTarget(nil), finding.New(finding.PrivateKeyInSource, ref)).Fix.Hint.Command.String(); got != want {
			t.Errorf("the Certificate %q gives %s, want %s", certificate, got, want)
		}
	}
}
