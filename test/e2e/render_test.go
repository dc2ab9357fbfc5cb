package e2e

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
	"testing/fstest"

	"github.com/google/go-cmp/cmp"
	appsv1 "k8s.io/api/apps/v1"
	"sigs.k8s.io/yaml"

	"github.com/cainjector/cainjector/test/internal/cluster"
)

// render runs helm template, which needs no control plane.
func render(t *testing.T, values string, args ...string) result {
	t.Helper()
	s := &suite{T: t, cluster: &cluster.Cluster{Dir: t.TempDir()}}
	return s.try("helm", append([]string{"template", "release", cluster.Path("deploy", "helm"), "--namespace=home", "--values", s.file("values.yaml", values)}, args...)...)
}

func TestChartRejectsBadValues(t *testing.T) {
	t.Parallel()
	for values, want := range map[string]string{
		"replicas: 2":                                      "replicas",
		"sources: {secrets: false}":                        "secrets",
		"replicaCount: -1":                                 "replicaCount",
		"image: {digest: abc}":                             "digest",
		"retain: 2d":                                       "retain",
		"{retain: until-unused, verifyInterval: 0}":        "needs a verifyInterval",
		"{restartStaleServers: always, verifyInterval: 0}": "needs a verifyInterval",
		"restartStaleServers: sometimes":                   "restartStaleServers",
		"exclude: [policy]":                                "exclude",
		"verifyInterval: 5":                                "verifyInterval",
		"distrust: [b46de39d2b27]":                         "distrust",
		"secretAccess: {level: named, secrets: ['{{ .Release.Name }}']}": `renders as "release"`,
		"metrics: {prometheusRule: {alertLabels: {Other: {a: b}}}}":      "Other",
		"retain: -1h":                                    "retain",
		"logging: {format: xml}":                         "format",
		"resources: {limits: {memory: 1GB}}":             "memory",
		"extraArgs: [workers]":                           "extraArgs",
		"metrics: {port: 9403}":                          "must differ",
		"secretAccess: {level: all}":                     "level",
		"secretAccess: {level: named}":                   "secretAccess.secrets must not be empty",
		"secretAccess: {level: named, secrets: [ca]}":    "secrets",
		"secretAccess: {namespaces: [a]}":                "no effect",
		"extraKinds: [{resource: a.b}]":                  "fields",
		"extraKinds: [{resource: '*', fields: [a]}]":     "resource",
		"extraKinds: [{resource: secrets, fields: [a]}]": "extraKinds[0]: secrets cannot be a kind",
		"sources: {secret: false, certificate: false, kubeconfig: false, configmap: false, clustertrustbundle: false}": "enable at least one",
	} {
		if r := render(t, values); r.status == 0 || !strings.Contains(r.stderr, want) {
			t.Errorf("%s gave status %d and %q, want a failure with %q", values, r.status, r.stderr, want)
		}
	}
}

func TestChartRendersTheDeployment(t *testing.T) {
	t.Parallel()
	digest := "sha256:" + strings.Repeat("0", 64)
	// want is laid over the rendered Deployment, and must change nothing.
	for name, test := range map[string]struct{ values, want string }{
		"the defaults have probes, a memory limit for Go, and a lease of the release's own": {"", `
spec:
  template:
    spec:
      topologySpreadConstraints: null
      containers:
      - image: set-image-repository.invalid/cainjector:` + appVersion(t) + `
        args: ["--sources=certificate,clustertrustbundle,configmap,kubeconfig,secret",
          "--controllers=apiservice,customresourcedefinition,mutatingwebhookconfiguration,validatingwebhookconfiguration",
          --retain=until-expiry, --verify-interval=5m, --audit-interval=5m, --leader-election-namespace=home, --leader-election-id=release-cainjector,
          "--metrics-listen-address=:9402", "--health-probe-bind-address=:9403", --logging-format=text, --v=0]
        env: [{name: GOMEMLIMIT, valueFrom: {resourceFieldRef: {resource: limits.memory, divisor: "1"}}}, {name: POD_UID, valueFrom: {fieldRef: {fieldPath: metadata.uid}}}]
        ports: [{name: metrics, containerPort: 9402}, {name: probes, containerPort: 9403}]
        readinessProbe: {httpGet: {path: /readyz, port: probes}}
        livenessProbe: {httpGet: {path: /healthz, port: probes}}`},
		"a digest wins over a tag": {
			"image: {repository: example.com/c, tag: v9, digest: '" + digest + "'}",
			"spec: {template: {spec: {containers: [{image: 'example.com/c@" + digest + "'}]}}}",
		},
		"a numeric tag stays as it was written": {"image: {tag: 20261226}", "spec: {template: {spec: {containers: [{image: 'set-image-repository.invalid/cainjector:20261226'}]}}}"},
		"a parent's registry and pull secrets are honoured": {
			"{global: {imageRegistry: mirror.example.com, imagePullSecrets: [a, {name: b}]}, imagePullSecrets: [{name: b}], image: {repository: 'example.com:5000/team/c', tag: v9}}",
			"spec: {template: {spec: {imagePullSecrets: [{name: a}, {name: b}], containers: [{image: 'mirror.example.com/team/c:v9'}]}}}",
		},
		"the host's network brings its DNS policy, and no surge": {
			"{hostNetwork: true, namespaceOverride: away}",
			"{metadata: {namespace: away}, spec: {strategy: {rollingUpdate: {maxSurge: 0}}, template: {spec: {hostNetwork: true, dnsPolicy: ClusterFirstWithHostNet}}}}",
		},
		"both can be set": {"{hostNetwork: true, dnsPolicy: Default, strategy: {type: Recreate}}", "spec: {strategy: {type: Recreate}, template: {spec: {dnsPolicy: Default}}}"},
		"without a memory limit there is no GOMEMLIMIT": {
			"resources: {limits: null}",
			"spec: {template: {spec: {containers: [{env: [{name: POD_UID}]}]}}}",
		},
		"the user's GOMEMLIMIT is the only one": {
			"extraEnv: [{name: GOMEMLIMIT, value: 100MiB}]",
			"spec: {template: {spec: {containers: [{env: [{name: GOMEMLIMIT, value: 100MiB}, {name: POD_UID}]}]}}}",
		},
		"replicas are spread": {
			"replicaCount: 3",
			"spec: {replicas: 3, template: {spec: {topologySpreadConstraints: [{topologyKey: kubernetes.io/hostname}, {topologyKey: topology.kubernetes.io/zone}]}}}",
		},
		"the knobs reach the Pod, and text stays text": {`
imagePullSecrets: [{name: registry}]
tolerations: [{key: dedicated}]
priorityClassName: system-cluster-critical
commonLabels: {team: "yes", app.kubernetes.io/name: other}
podAnnotations: {note: "{{ .Release.Name }}: #1\nb: c"}
extraVolumes: [{name: tls, secret: {secretName: metrics}}]
extraVolumeMounts: [{name: tls, mountPath: /tls}]`, `
metadata: {labels: {team: "yes"}}
spec:
  template:
    metadata:
      labels: {team: "yes", app.kubernetes.io/name: cainjector}
      annotations: {note: "{{ .Release.Name }}: #1\nb: c"}
    spec:
      imagePullSecrets: [{name: registry}]
      tolerations: [{key: dedicated}]
      priorityClassName: system-cluster-critical
      volumes: [{name: tls, secret: {secretName: metrics}}]
      containers: [{volumeMounts: [{name: tls, mountPath: /tls}]}]`},
	} {
		r := render(t, test.values, "--show-only=templates/deployment.yaml")
		var got appsv1.Deployment
		if err := yaml.UnmarshalStrict([]byte(r.stdout), &got); err != nil || r.status != 0 {
			t.Fatalf("%s: %v %s", name, err, r.stderr)
		}
		want := got.DeepCopy()
		if err := yaml.UnmarshalStrict([]byte(test.want), want); err != nil {
			t.Fatalf("%s: %v", name, err)
		}
		if diff := cmp.Diff(want, &got); diff != "" {
			t.Errorf("%s (-want +got):\n%s", name, diff)
		}
	}
}

func TestChartRendersTheOtherObjects(t *testing.T) {
	t.Parallel()
	s := &suite{T: t}
	r := render(t, `
namespaceOverride: away
secretAccess: {level: named, secrets: ["{{ .Release.Name }}/tls.v1"]}
extraObjects: [{kind: A, metadata: {name: "{{ .Release.Name }}-a"}}, "kind: B"]
metrics:
  serviceMonitor: {enabled: true, namespace: monitoring}
  dashboard: {enabled: true}
  prometheusRule: {enabled: true, ruleLabels: {team: pki}, alertLabels: {CainjectorNoLeader: {severity: page}}, runbookBaseURL: "https://docs.example.com/"}
`)
	s.expectAll("the manifest", r.stdout+r.stderr, "namespace: release\n", `resourceNames: ["tls.v1"]`, "release-a", "kind: B", `namespace: "monitoring"`, `matchNames: ["away"]`,
		"grafana_dashboard", "Are calls failing?", `{"namespace":"away","severity":"page","team":"pki"}`, "https://docs.example.com/monitoring.md#cainjectornoleader")
	s.expectNone("the manifest", r.stdout, "home")
}

func TestChartRendersWhatChecksAndRevocationNeed(t *testing.T) {
	t.Parallel()
	s, fingerprint := &suite{T: t}, strings.Repeat("ab", 32)
	verifying := []string{`"services"`, `"endpointslices"`, "namespaceSelector: {}"}

	on := render(t, "{networkPolicy: {enabled: true}, auditInterval: 1h, distrust: ["+fingerprint+"]}")
	s.expectAll("the manifest", on.stdout+on.stderr, append(verifying, "--audit-interval=1h", "--distrust="+fingerprint)...)
	off := render(t, "{networkPolicy: {enabled: true}, verifyInterval: 0s, auditInterval: 0s}")
	s.expectAll("the manifest", off.stdout+off.stderr, "kind: NetworkPolicy")
	s.expectNone("the manifest", off.stdout, append(verifying, "--audit-interval", "--distrust")...)
}

func TestChartGrantsTheProxyAndRestartsOnlyIfAsked(t *testing.T) {
	t.Parallel()
	s := &suite{T: t}
	asked := []string{"pods/proxy", "verbs: [get, list, patch]", "--restart-stale-servers=annotated", "--restart-delay=10m", "--verify-through-apiserver", "--exclude=vwc/a-*"}
	on := render(t, "{verifyThroughAPIServer: true, restartStaleServers: annotated, exclude: [vwc/a-*]}")
	s.expectAll("the manifest", on.stdout+on.stderr, asked...)
	off := render(t, "")
	s.expectAll("the manifest", off.stdout+off.stderr, `"pods"`, `"namespaces"`, `"replicasets"`, `"deployments"`)
	s.expectNone("the manifest", off.stdout, append(asked, ":status")...)

	role := render(t, "{rbac: {statusRole: true}, controllers: {apiservice: false}}", "--show-only=templates/statusrole.yaml")
	s.expectAll("the role", role.stdout+role.stderr, "apiservices", "pods/portforward", "pods/proxy", "/metrics")
	s.expectNone("the role", role.stdout, "patch", "watch", "aggregate-to-view")
	view := render(t, "{rbac: {viewRole: true}, extraKinds: [{resource: vaults.example.com, fields: [a]}]}", "--show-only=templates/viewrole.yaml")
	s.expectAll("the role", view.stdout+view.stderr, `aggregate-to-view: "true"`, "apiservices", "events")
	s.expectNone("the role", view.stdout, "secrets", "pods/", "vaults", "create", "patch", "clusterroles")
}

func TestChartAsADependency(t *testing.T) {
	t.Parallel()
	s, parent := &suite{T: t, cluster: &cluster.Cluster{}}, t.TempDir()
	s.must(os.CopyFS(filepath.Join(parent, "charts", "cainjector"), os.DirFS(cluster.Path("deploy", "helm"))))
	s.must(os.CopyFS(parent, fstest.MapFS{
		"Chart.yaml": {Data: []byte("{apiVersion: v2, name: parent, version: 1.0.0, dependencies: [{name: cainjector, version: '*', alias: caInjector}]}")},
		// cert-manager's chart has a template of this name.
		"templates/_other.tpl": {Data: []byte(`{{ define "cainjector.fullname" }}theirs{{ end }}`)},
	}))
	rendered := s.run("helm", "template", "release", parent)
	s.expectAll("the manifest", rendered, `name: "release-cainjector"`)
	s.expectNone("the manifest", rendered, "release-caInjector", "theirs")
}

func appVersion(t *testing.T) string {
	t.Helper()
	var chart struct{ AppVersion string }
	data, err := os.ReadFile(cluster.Path("deploy", "helm", "Chart.yaml"))
	if err == nil {
		err = yaml.Unmarshal(data, &chart)
	}
	if err != nil {
		t.Fatal(err)
	}
	return chart.AppVersion
}

func TestUnstampedVersionFollowsTheChart(t *testing.T) {
	t.Parallel()
	s := &suite{T: t}
	s.expectAll("--version", s.execute(binary(), nil, "--version").stdout, "cainjector "+appVersion(t)+"-dev ")
}
