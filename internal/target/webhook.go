package target

import (
	"fmt"
	"net/url"
	"path"
	"strings"
	"time"

	admissionv1 "k8s.io/api/admissionregistration/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/utils/ptr"

	"github.com/cainjector/cainjector/internal/finding"
	"github.com/cainjector/cainjector/internal/text"
)

// defaultTimeout is the default timeout of an admission webhook. conversionTimeout is the fixed timeout of a conversion
// webhook.
const defaultTimeout, conversionTimeout = 10 * time.Second, 30 * time.Second

// Webhook says when and how the API server calls an admission or conversion webhook. It is immutable.
type Webhook struct {
	// Name is the name of the entry in a webhook configuration. It is empty for a conversion webhook.
	Name string
	// Path is where reviews are sent. It is escaped as in a URL.
	Path    string
	Timeout time.Duration
	// Unused is true for an entry with no rules, and for the conversion of a CRD that has one version.
	Unused bool

	// These fields are set only for an admission webhook.
	Mutating                          bool
	SideEffects                       admissionv1.SideEffectClass
	Rules                             []admissionv1.RuleWithOperations
	NamespaceSelector, ObjectSelector *metav1.LabelSelector
	MatchConditions                   []admissionv1.MatchCondition

	// Conversion is nil for an admission webhook.
	Conversion *Conversion
}

// Conversion describes the objects that a CRD's webhook converts.
type Conversion struct {
	// ObjectKind is the kind and the group of the objects, as in Widget.example.com.
	ObjectKind string
	// Served lists the versions with served: true, and Stored lists the CRD's status.storedVersions. Storage is the version
	// with storage: true.
	Served, Stored []string
	Storage        string
}

func nilIfEmpty(selector *metav1.LabelSelector) *metav1.LabelSelector {
	if selector == nil || len(selector.MatchLabels)+len(selector.MatchExpressions) == 0 {
		return nil
	}
	return selector
}

// conversionWebhook reads the conversion settings of a CRD.
func conversionWebhook(crd, config map[string]any) *Webhook {
	w := &Webhook{Path: pathOf(config), Timeout: conversionTimeout, Conversion: &Conversion{}}
	group, _, _ := unstructured.NestedString(crd, "spec", "group")
	kind, _, _ := unstructured.NestedString(crd, "spec", "names", "kind")
	w.Conversion.ObjectKind = schema.GroupKind{Group: group, Kind: kind}.String()
	found, _, _ := unstructured.NestedFieldNoCopy(crd, "spec", "versions")
	versions, _ := found.([]any)
	w.Unused = len(versions) == 1
	for _, item := range versions {
		version, _ := item.(map[string]any)
		name := fmt.Sprint(version["name"])
		if version["served"] == true {
			w.Conversion.Served = append(w.Conversion.Served, name)
		}
		if version["storage"] == true {
			w.Conversion.Storage = name
		}
	}
	w.Conversion.Stored, _, _ = unstructured.NestedStringSlice(crd, "status", "storedVersions")
	return w
}

// pathOf returns the path of a client configuration.
func pathOf(config map[string]any) string {
	servicePath, _, _ := unstructured.NestedString(config, "service", "path")
	address, _, _ := unstructured.NestedString(config, "url")
	return cleanPath(servicePath, address)
}

// cleanPath returns the path of the URL address, or else the given path of a Service. It cleans the path as the API server's
// client does, which drops a final slash.
func cleanPath(given, address string) string {
	if parsed, err := url.Parse(address); err == nil && address != "" {
		given = parsed.Path
	}
	return (&url.URL{Path: path.Join("/", given)}).EscapedPath()
}

// Entry returns the name of the field's entry in a webhook configuration, or "".
func (f Field) Entry() string {
	if f.Webhook == nil {
		return ""
	}
	return f.Webhook.Name
}

// HasServer reports whether the field authenticates a server.
func (f Field) HasServer() bool {
	return f.Server != Server{} && !f.Server.IsAPIServer()
}

// IsCalled reports whether the API server ever calls a server with the field's bundle.
func (f Field) IsCalled() bool {
	return f.HasServer() && (f.Webhook == nil || !f.Webhook.Unused)
}

// APIService returns the name of the APIService through which the API server calls the field's webhook. It returns "" for a
// webhook that is called directly.
func (f Field) APIService() string {
	if !f.Server.IsAPIServer() || f.Webhook == nil || f.Webhook.Unused {
		return ""
	}
	if parts := strings.Split(f.Webhook.Path, "/"); len(parts) > 3 && parts[1] == "apis" {
		return parts[3] + "." + parts[2]
	}
	return ""
}

// TakesDryRun reports whether the webhook has promised that a review with dryRun changes nothing.
func (w *Webhook) TakesDryRun() bool {
	return w.Conversion != nil || w.SideEffects == admissionv1.SideEffectClassNone || w.SideEffects == admissionv1.SideEffectClassNoneOnDryRun
}

// Entries returns the names of the fields' entries in a webhook configuration.
func Entries(fields []Field) (names []string) {
	for _, f := range fields {
		if f.Entry() != "" {
			names = append(names, f.Entry())
		}
	}
	return names
}

// FieldFinding is a finding, with the fields that it applies to.
type FieldFinding struct {
	*finding.Finding
	Fields []Field
}

// FindInEach calls judge on each field, and returns the distinct findings in order, each with its fields. It skips nil
// findings.
func FindInEach(fields []Field, judge func(Field) []*finding.Finding) (found []FieldFinding) {
	index := map[finding.ID]int{}
	for _, f := range fields {
		for _, problem := range judge(f) {
			if problem == nil {
				continue
			}
			id := problem.ID()
			if _, known := index[id]; !known {
				index[id], found = len(found), append(found, FieldFinding{Finding: problem})
			}
			found[index[id]].Fields = append(found[index[id]].Fields, f)
		}
	}
	return found
}

// TimeoutPatch returns the strategic merge patch that doubles an admission webhook's timeout, up to the limit of 30 s. The
// patch is "" if the timeout is at that limit already.
func (w *Webhook) TimeoutPatch() (patch string, timeout time.Duration) {
	timeout = min(2*w.Timeout, conversionTimeout)
	if timeout == w.Timeout {
		return "", timeout
	}
	return fmt.Sprintf(`{"webhooks":[{"name":%q,"timeoutSeconds":%d}]}`, w.Name, int(timeout.Seconds())), timeout
}

// DescribeResources lists the resources that the rules of the fields' webhooks match, for use in a sentence.
func DescribeResources(fields []Field) string {
	names := sets.New[string]()
	for _, f := range fields {
		for _, rule := range ptr.Deref(f.Webhook, Webhook{}).Rules {
			names.Insert(rule.Resources...)
		}
	}
	if names.HasAny("*", "*/*") {
		return "all resources of their groups"
	}
	return text.List(sets.List(names))
}
