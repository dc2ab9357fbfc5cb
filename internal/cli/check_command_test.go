package cli

import (
	"bytes"
	"os"
	"strings"
	"testing"
	"testing/fstest"
)

func TestCheckCommand(t *testing.T) {
	t.Chdir(t.TempDir())
	const hook = "apiVersion: admissionregistration.k8s.io/v1\nkind: MutatingWebhookConfiguration\nwebhooks: [{clientConfig: {service: {namespace: a, name: b}}}]\n"
	if err := os.CopyFS(".", fstest.MapFS{
		"good/bare.yml":      {Data: []byte(hook)},
		"good/.git/x.yaml":   {Data: []byte("\t:")},
		"good/README.md":     {Data: []byte("\t:")},
		"bad/a,b.yaml":       {Data: []byte(hook + "metadata: {name: \"100%\\n::x\", annotations: {cert-manager.io/inject-ca-from: b}}")},
		"chart/webhook.yaml": {Data: []byte("a: {{ .Values.a }}")},
	}); err != nil {
		t.Fatal(err)
	}
	for _, c := range []struct {
		line, want string
		status     int
	}{
		{"good", "Checked 1 object: 0 errors, 1 warning.", 0},
		{"good --strict", "good/bare.yml:3: warning (BundleEmpty)", 1},
		{"bad -o json", `"reason": "InvalidReference"`, 1},
		{"bad -o github", `::error file=bad/a%2Cb.yaml,line=4,title=InvalidReference::MutatingWebhookConfiguration 100%25\n::x: `, 1},
		{"good chart", "error: chart/webhook.yaml:1: this is a Helm template", 2},
		{"absent", "absent: no such file", 2},
		{"", "name a file", 2},
	} {
		var output bytes.Buffer
		if status := Run(t.Context(), strings.Fields("check "+c.line), &output, &output); status != c.status || !strings.Contains(output.String(), c.want) {
			t.Errorf("%s exited with %d and printed:\n%s", c.line, status, &output)
		}
	}
}
