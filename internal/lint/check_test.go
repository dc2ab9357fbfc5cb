package lint_test

import (
	"encoding/base64"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/cainjector/cainjector/internal/lint"
	"github.com/cainjector/cainjector/internal/lint/manifest"
	"github.com/cainjector/cainjector/internal/target"
	"github.com/cainjector/cainjector/test/pki"
)

// working is a manifest without mistakes, which each row changes. The cases in test/cases show each mistake, and these rows
// only resemble a mistake.
const working = `apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingWebhookConfiguration
metadata:
  name: hook
  annotations:
    cert-manager.io/inject-ca-from: shop/serving
webhooks:
- clientConfig:
    service: {namespace: shop, name: hook}
---
{apiVersion: v1, kind: Service, metadata: {name: hook, namespace: shop}, spec: {ports: [{port: 443, targetPort: 9443}]}}
---
{apiVersion: cert-manager.io/v1, kind: Certificate, metadata: {namespace: shop, name: serving}, spec: {secretName: tls, dnsNames: [hook.shop.svc]}}
`

func run(t *testing.T, namespace, text string) string {
	t.Helper()
	checker := lint.Checker{Kinds: target.BuiltinKinds(), Namespace: namespace, Now: time.Now()}
	objects, _, err := manifest.Read("f", strings.NewReader(text), checker.Needs)
	if err != nil {
		t.Fatal(err)
	}
	findings, err := checker.Run(t.Context(), objects)
	if err != nil {
		t.Fatal(err)
	}
	var found []string
	for _, f := range findings {
		found = append(found, fmt.Sprintf("%d %s %s", f.Line, f.Severity, f.Reason))
	}
	return strings.Join(found, ", ")
}

func TestCheck(t *testing.T) {
	const (
		reference  = "inject-ca-from: shop/serving"
		fromSecret = "inject-ca-from-secret: shop/ca"
		consent    = `annotations: {cert-manager.io/allow-direct-injection: "true"}`
	)
	secret := func(metadata, rest string) string {
		return "---\n{apiVersion: v1, kind: Secret, metadata: {namespace: shop, name: ca, " + metadata + "}, " + rest + "}\n"
	}
	ca := pki.NewCA("ca").PEM()
	ownBundle := "- clientConfig:\n    caBundle: " + base64.StdEncoding.EncodeToString([]byte(ca))
	type edits = []string

	for name, c := range map[string]struct {
		edits                 edits
		more, namespace, want string
	}{
		"a source in another chart":          {edits: edits{"shop/serving", "pki/root"}},
		"a Service in another chart":         {edits: edits{"name: hook, namespace: shop", "name: other, namespace: shop"}},
		"objects without a namespace":        {edits: edits{"name: hook, namespace: shop", "name: hook", "namespace: shop, name: serving", "name: serving"}},
		"a wildcard":                         {edits: edits{"[hook.shop.svc]", "['*.shop.svc']"}},
		"a CA's Certificate":                 {edits: edits{"dnsNames: [hook.shop.svc]", "isCA: true"}},
		"another Certificate for the server": {edits: edits{"[hook.shop.svc]", "[client]"}, more: "---\n{apiVersion: cert-manager.io/v1, kind: Certificate, spec: {dnsNames: [hook.shop.svc]}}"},
		"an ExternalName Service":            {edits: edits{"ports: [{port: 443, targetPort: 9443}]", "type: ExternalName"}},
		"Knative's Service":                  {edits: edits{"apiVersion: v1, kind: Service", "apiVersion: serving.knative.dev/v1, kind: Service", "443,", "80,"}},
		"a Secret for an operator to fill":   {edits: edits{reference, fromSecret}, more: secret(consent, "data: {ca.crt: ''}")},
		"a Secret with its CA":               {edits: edits{reference, fromSecret}, more: secret(consent, fmt.Sprintf("stringData: {ca.crt: %q}", ca))},
		"consent in a secretTemplate":        {edits: edits{reference, "inject-ca-from-secret: shop/tls", "secretName: tls", "secretName: tls, secretTemplate: {" + consent + "}"}},
		"an empty caBundle":                  {edits: edits{"- clientConfig:", "- clientConfig:\n    caBundle: ''"}},
		"the API server's CA":                {edits: edits{reference, "inject-apiserver-ca: 'true'"}},
		"the retired prefix too":             {edits: edits{reference, reference + "\n    certmanager.k8s.io/" + reference}},
		"OpenShift's injector":               {edits: edits{"cert-manager.io/" + reference, "service.beta.openshift.io/inject-cabundle: 'true'"}},
		"a CRD without conversion":           {more: "---\n{apiVersion: apiextensions.k8s.io/v1, kind: CustomResourceDefinition, metadata: {annotations: {cert-manager.io/inject-ca-from: $(A)/$(B)}}}"},

		"no namespace in the reference": {edits: edits{"shop/serving", "serving"}, want: "6 error InvalidReference"},
		"a variable":                    {edits: edits{"shop/serving", "CERTIFICATE_NAMESPACE/CERTIFICATE_NAME"}, want: "6 error InvalidReference"},
		"none, and no bundle":           {edits: edits{"shop/serving", "none"}, want: "6 error InvalidReference"},
		"a variable, with a bundle":     {edits: edits{"shop/serving", "$(A)/$(B)", "- clientConfig:", ownBundle}, want: "6 error InvalidReference, 9 warning BundleInManifest"},
		"an unknown key":                {edits: edits{"ca-from", "ca-form"}, want: "6 error UnknownAnnotation"},
		"base64 twice":                  {edits: edits{reference, fromSecret}, more: secret(consent, "stringData: {ca.crt: "+base64.StdEncoding.EncodeToString([]byte(ca))+"}"), want: "6 error InvalidCA"},
		"a Service in another one":      {edits: edits{"name: hook, namespace: shop", "name: hook"}, namespace: "other", want: "9 error WrongNamespace"},
		"a bundle that cannot fit": {edits: edits{reference, fromSecret, "webhooks:", "webhooks:" + strings.Repeat("\n- {clientConfig: {}}", 5000)},
			more: secret(consent, fmt.Sprintf("stringData: {ca.crt: %q}", ca)), want: "6 error BundleTooLarge"},
		"none, and no Service": {want: "15 error TargetUnsuitable, 15 warning BundleInManifest", more: "---\n{apiVersion: apiregistration.k8s.io/v1, kind: APIService, " +
			"metadata: {annotations: {cert-manager.io/inject-ca-from: none}}, spec: {caBundle: " + base64.StdEncoding.EncodeToString([]byte(ca)) + "}}"},
		"insecureSkipTLSVerify": {want: "15 error TargetUnsuitable", more: "---\n{apiVersion: apiregistration.k8s.io/v1, kind: APIService, " +
			"metadata: {annotations: {cert-manager.io/inject-ca-from: shop/serving}}, spec: {insecureSkipTLSVerify: true, service: {namespace: shop, name: hook}}}"},

		"a placeholder":       {edits: edits{"- clientConfig:", "- clientConfig:\n    caBundle: Cg=="}, want: "9 warning BundleInManifest"},
		"a retention in days": {edits: edits{reference, reference + "\n    cainjector.dev/retain: 2d"}, want: "7 warning InvalidRetention"},
	} {
		if got := run(t, c.namespace, strings.NewReplacer(c.edits...).Replace(working)+c.more); got != c.want {
			t.Errorf("%s: got %q, want %q", name, got, c.want)
		}
	}
}

func TestCommonMistakes(t *testing.T) {
	const (
		certificate = "---\n{apiVersion: cert-manager.io/v1, kind: Certificate, metadata: {namespace: shop, name: other}, spec: {dnsNames: [hook.shop.svc]}}\n"
		fromACME    = "secretName: tls, issuerRef: {kind: ClusterIssuer, name: public}"
		allPods     = "- rules: [{operations: [CREATE], apiGroups: [''], apiVersions: [v1], resources: [pods]}]\n  clientConfig:"
		namespace   = "---\n{apiVersion: v1, kind: Namespace, metadata: {name: shop}}\n"
		deployment  = "---\n{apiVersion: apps/v1, kind: Deployment, metadata: {namespace: shop, name: d}, spec: {template: {metadata: {labels: {app: hook}}}}}\n"
	)
	type edits = []string
	guarding := func(more string) edits {
		return edits{"- clientConfig:", strings.Replace(allPods, "- ", "- "+more+"\n  ", 1), "spec: {ports", "spec: {selector: {app: hook}, ports"}
	}
	guardingOther := func(resource string) edits {
		changed := guarding("name: a")
		changed[1] = strings.Replace(changed[1], "[pods]", "["+resource+"]", 1)
		return changed
	}
	selecting := func(app string) edits { return edits{"spec: {ports", "spec: {selector: {app: " + app + "}, ports"} }
	server := func(secret string) string {
		return strings.Replace(deployment, "{app: hook}}", "{app: hook}}, spec: {volumes: [{name: v, secret: {secretName: "+secret+"}}], "+
			"containers: [{name: c, ports: [{name: https, containerPort: 9443}], volumeMounts: [{name: v, mountPath: /etc/certs}]}]}", 1)
	}
	const optOut = "namespaceSelector: {matchExpressions: [{key: skip, operator: DoesNotExist}]}"
	for name, c := range map[string]struct {
		edits      edits
		more, want string
	}{
		"isCA: yes":                   {edits: edits{"dnsNames: [hook.shop.svc]", "isCA: yes"}},
		"a variable for the port":     {edits: edits{"name: hook}", "name: hook, port: '${PORT}'}", "port: 443", "port: 8443"}, want: "9 warning UnfilledVariable"},
		"an unquoted one":             {edits: edits{"name: hook}", "name: hook, port: ${PORT}}"}, want: "9 warning UnfilledVariable"},
		"one for the namespace":       {edits: edits{"{namespace: shop, name: hook}", "{namespace: '${NS}', name: hook}"}, want: "9 warning UnfilledVariable"},
		"a nameSuffix":                {edits: edits{"name: serving", "name: serving-v2", "  name: hook", "  name: hook-v2", "[hook.shop.svc]", "[]"}, want: "6 error CertificateRenamed"},
		"an unrelated longer name":    {edits: edits{"name: serving", "name: prod-serving", "[hook.shop.svc]", "[other]"}},
		"beside a server's":           {edits: edits{"secretName: tls", "secretName: tls, usages: [client auth]"}, more: certificate},
		"no extended usage":           {edits: edits{"secretName: tls", "secretName: tls, usages: [digital signature]"}},
		"an issuer in another chart":  {edits: edits{"secretName: tls", fromACME}},
		"Pods in another chart":       {edits: selecting("other"), more: deployment},
		"a port's name":               {edits: append(selecting("hook"), "9443", "https"), more: server("tls")},
		"its own Pods":                {edits: guarding("name: a"), want: "9 warning BlocksOwnPods"},
		"failing open":                {edits: guarding("failurePolicy: Ignore")},
		"matchConditions":             {edits: guarding("matchConditions: [{name: a, expression: 'has(object.spec)'}]")},
		"ones that are decided":       {edits: guarding("matchConditions: [{name: a, expression: 'has(object.spec)'}]"), more: deployment, want: "9 error BlocksOwnPods"},
		"a Namespace that is unknown": {edits: guarding(optOut)},
		"a Namespace that matches":    {edits: guarding(optOut), more: namespace, want: "9 warning BlocksOwnPods"},
		"Pods that are unknown":       {edits: guarding("objectSelector: {matchLabels: {app: hook}}")},
		"new Nodes":                   {edits: guardingOther("nodes"), more: deployment, want: "9 error BlocksNodes"},
		"its Pods' tokens":            {edits: guardingOther("serviceaccounts/token"), more: deployment, want: "9 error BlocksOwnPods"},
		"tokens that are turned off": {edits: guardingOther("serviceaccounts/token"),
			more: deployment + "---\n{apiVersion: v1, kind: ServiceAccount, metadata: {name: default}, automountServiceAccountToken: false}"},
		"its own cluster IP": {more: deployment, want: "9 error BlocksOwnPods",
			edits: append(edits{"service: {namespace: shop, name: hook}", "url: https://203.0.113.9", "[hook.shop.svc]", "[]", "spec: {ports", "spec: {clusterIP: 203.0.113.9, selector: {app: hook}, ports"}, guarding("name: a")...)},
		"Pods that match": {edits: guarding("objectSelector: {matchLabels: {app: hook}}"), more: deployment, want: "9 error BlocksOwnPods"},
	} {
		t.Run(name, func(t *testing.T) {
			if got := run(t, "", strings.NewReplacer(c.edits...).Replace(working)+c.more); got != c.want {
				t.Errorf("got %q, want %q", got, c.want)
			}
		})
	}
}

func TestARoleThatMayFillTheBundle(t *testing.T) {
	const (
		rbac  = "---\n{apiVersion: rbac.authorization.k8s.io/v1, "
		rules = "rules: [{apiGroups: [admissionregistration.k8s.io], resources: [validatingwebhookconfigurations], verbs: [get, update]}]"
		input = "{apiVersion: admissionregistration.k8s.io/v1, kind: ValidatingWebhookConfiguration, metadata: {name: hook}, " +
			"webhooks: [{clientConfig: {service: {namespace: shop, name: hook}}}]}\n" +
			rbac + "kind: ClusterRole, metadata: {name: writer}, " + rules + "}\n" +
			rbac + "kind: ClusterRoleBinding, roleRef: {name: writer}, subjects: [{kind: ServiceAccount, namespace: shop, name: server}]}\n"
		injector = "---\n{apiVersion: apps/v1, kind: Deployment, metadata: {namespace: shop}, spec: {template: {spec: {serviceAccountName: server}, " +
			"metadata: {labels: {app.kubernetes.io/name: cainjector, app.kubernetes.io/component: injector}}}}}"
		empty = "1 warning BundleEmpty"
	)
	type edits = []string
	for name, c := range map[string]struct {
		edits      edits
		more, want string
	}{
		"beside the server":    {},
		"with a placeholder":   {edits: edits{"clientConfig: {", "clientConfig: {caBundle: Cg==, "}},
		"with wildcards":       {edits: edits{"[get, update]", "['*']", "[validatingwebhookconfigurations]", "['*']"}},
		"cluster-admin":        {edits: edits{"roleRef: {name: writer}", "roleRef: {name: cluster-admin}"}},
		"by name, from afar":   {edits: edits{"verbs:", "resourceNames: [hook], verbs:", "shop, name: server", "other, name: server"}},
		"through aggregation":  {edits: edits{rules, "aggregationRule: {clusterRoleSelectors: [{matchLabels: {a: b}}]}"}, more: rbac + "kind: ClusterRole, metadata: {labels: {a: b}}, " + rules + "}"},
		"that only reads":      {edits: edits{"[get, update]", "[get, list]"}, want: empty},
		"for another name":     {edits: edits{"verbs:", "resourceNames: [other], verbs:"}, want: empty},
		"for another kind":     {edits: edits{"[validating", "[mutating"}, want: empty},
		"that is not bound":    {edits: edits{"roleRef: {name: writer}", "roleRef: {name: other}"}, want: empty},
		"in another namespace": {edits: edits{"shop, name: server", "argocd, name: server"}, want: empty},
		"of an injector":       {more: injector, want: empty},
	} {
		if got := run(t, "", strings.NewReplacer(c.edits...).Replace(input)+c.more); got != c.want {
			t.Errorf("a role %s: got %q, want %q", name, got, c.want)
		}
	}
}
