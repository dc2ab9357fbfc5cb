package cli

import (
	"bytes"
	"cmp"
	"encoding/base64"
	"fmt"
	"io/fs"
	"os"
	"strings"
	"testing"
	"testing/fstest"

	"github.com/cainjector/cainjector/test/pki"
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
		{"good --strict --accept=BundleEmpty", "Checked 1 object: 0 errors, 0 warnings, 1 accepted finding.", 0},
		{"good --strict --accept=BundleEmpty:mwc/other", "0 errors, 1 warning.", 1},
		{"good bad --accept=InvalidReference:mwc/100* -o json", `"accepted": 1`, 0},
		{"good --accept=Empty", `--accept: "Empty" is not the reason`, 2},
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

func TestCheckNeverPassesWhatItDidNotRead(t *testing.T) {
	t.Chdir(t.TempDir())
	const (
		hook     = "apiVersion: admissionregistration.k8s.io/v1\nkind: MutatingWebhookConfiguration\nwebhooks:\n"
		badProxy = "{apiVersion: example.com/v1, kind: Octopus, metadata: {annotations: {cert-manager.io/inject-ca-from: b}}, spec: {}}\n"
		declared = "kinds: [{resource: octopi.example.com, fields: [spec.caBundle]"
	)
	entry := func(name, bundle string) string {
		return fmt.Sprintf("- {name: %s, clientConfig: {caBundle: %q, service: {namespace: a, name: b}}}\n", name, bundle)
	}
	ca := pki.NewCA("ca").PEM()
	link := func(to string) *fstest.MapFile { return &fstest.MapFile{Data: []byte(to), Mode: fs.ModeSymlink} }
	if err := os.CopyFS(".", fstest.MapFS{
		"real/hook.yaml":         {Data: []byte(hook + entry("good", base64.StdEncoding.EncodeToString([]byte(ca))) + entry("bare", ""))},
		"linked/dir":             link("../real"),
		"linked/loop":            link("."),
		"noisy/hook.yaml":        {Data: []byte(hook)},
		"noisy/tsconfig.json":    {Data: []byte("{\n// a: comment\n\"a\": 1}")},
		"noisy/._hook.yaml":      {Data: []byte("\x00\x05\x16\x07")},
		"noisy/.#hook.yaml":      link("someone@host.1"),
		"broken/hook.yaml":       {Data: []byte(hook + "\t:")},
		"chart/hook.yaml":        {Data: []byte(hook)},
		"chart/templates/a.yaml": {Data: []byte("a: {{ .Values.a }}")},
		"empty.yaml":             {Data: []byte("---\n# Source: nothing\n")},
		"pem.yaml":               {Data: []byte(hook + entry("a", ca))},
		"octopus.yaml":           {Data: []byte(badProxy)},
		"crd.yaml":               {Data: []byte("{apiVersion: apiextensions.k8s.io/v1, kind: CustomResourceDefinition, spec: {group: example.com, names: {kind: Octopus, plural: octopi}}}")},
		"plural.yaml":            {Data: []byte(declared + "}]")},
		"kind.yaml":              {Data: []byte(declared + ", kind: Octopus}]")},
	}); err != nil {
		t.Fatal(err)
	}
	for _, c := range []struct {
		line, want string
		status     int
	}{
		{"linked", "is empty, and no public CA signs certificates for a Service's name [webhook bare]", 0},
		{"noisy", "Skipped 3 files", 0},
		{"noisy/tsconfig.json", "not valid", 2},
		{"broken", "not valid", 2},
		{"--ignore=templates chart", "Checked 1 object", 0},
		{"empty.yaml", "is empty", 2},
		{"pem.yaml", "needs base64", 0},
		{"--extra-kinds=plural.yaml octopus.yaml crd.yaml", "InvalidReference", 1},
		{"--extra-kinds=kind.yaml octopus.yaml", "InvalidReference", 1},
	} {
		var output bytes.Buffer
		if status := Run(t.Context(), strings.Fields("check "+c.line), &output, &output); status != c.status || !strings.Contains(output.String(), c.want) {
			t.Errorf("%s exited with %d and printed:\n%s", c.line, status, &output)
		}
	}
}

func TestCheckLeavesOutWhatKustomizeHasYetToBuild(t *testing.T) {
	const (
		// check reports an error if it reads this placeholder as an object.
		placeholder = "apiVersion: admissionregistration.k8s.io/v1\nkind: MutatingWebhookConfiguration\n" +
			"metadata: {annotations: {cert-manager.io/inject-ca-from: NAMESPACE/NAME}}\nwebhooks: [{clientConfig: {}}]\n"
		leftOut = "Left out 1 file that kustomize changes or uses as patches. `kustomize build DIRECTORY | cainjector check -` gives the full check"
	)
	for name, c := range map[string]struct {
		// overlay is the kustomization in default, and base is the one beside base/hook.yaml.
		overlay, base, args, want string
		status                    int
	}{
		"no object at all":              {base: "{apiVersion: kustomize.config.k8s.io/v1beta1, kind: Kustomization, patches: [{path: hook.yaml}]}", want: "Checked 0 objects"},
		"a patch":                       {base: "patches: [{path: hook.yaml}]", want: leftOut + ", for base."},
		"a strategic merge patch":       {base: "patchesStrategicMerge: [hook.yaml]", want: leftOut},
		"a JSON patch":                  {base: "patchesJson6902: [{path: ./hook.yaml}]", want: leftOut},
		"a patch that is not in use":    {base: "resources: []\npatches:\n#- path: hook.yaml\n", want: leftOut},
		"a patch from elsewhere":        {overlay: "patches: [{path: ../base/hook.yaml}]", want: leftOut + ", for default."},
		"a base":                        {overlay: "{namePrefix: a-, resources: [../base]}", base: "resources: [hook.yaml]", want: leftOut + ", for default."},
		"bases that include each other": {overlay: "{namespace: a, resources: [../base]}", base: "resources: [hook.yaml, ../default]", want: leftOut},
		"a file that is named":          {base: "{namespace: a, resources: [hook.yaml]}", args: "base/hook.yaml", want: leftOut},
		"for GitHub":                    {base: "patches: [{path: hook.yaml}]", args: "-o github .", want: "::notice::Left out 1 file"},
		"a list that changes nothing":   {overlay: "{resources: [../base], images: [{name: a}]}", base: "resources: [hook.yaml]", want: "InvalidReference", status: 1},
		"a file that is not listed":     {base: "{namespace: a, resources: [other.yaml]}", want: "InvalidReference", status: 1},
		"Flux's Kustomization":          {base: "{apiVersion: kustomize.toolkit.fluxcd.io/v1, kind: Kustomization, patches: [{path: hook.yaml}]}", want: "InvalidReference", status: 1},
		"a kustomization that is torn":  {base: "apiVersion: kustomize.config.k8s.io/v1beta1\npatches: [{path: hook.yaml}", want: "base/kustomization.yaml", status: 2},
	} {
		t.Run(name, func(t *testing.T) {
			t.Chdir(t.TempDir())
			if err := os.CopyFS(".", fstest.MapFS{
				"base/hook.yaml": {Data: []byte(placeholder)}, "base/kustomization.yaml": {Data: []byte(c.base)}, "default/Kustomization": {Data: []byte(c.overlay)},
			}); err != nil {
				t.Fatal(err)
			}
			var output bytes.Buffer
			status := Run(t.Context(), strings.Fields("check --strict "+cmp.Or(c.args, ".")), &output, &output)
			if status != c.status || !strings.Contains(output.String(), c.want) {
				t.Errorf("it exited with %d and printed:\n%s", status, &output)
			}
		})
	}
}
