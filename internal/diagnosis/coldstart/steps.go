package coldstart

import (
	"slices"
	"strings"

	certificatesv1 "k8s.io/api/certificates/v1"
	coordinationv1 "k8s.io/api/coordination/v1"
	corev1 "k8s.io/api/core/v1"
	discoveryv1 "k8s.io/api/discovery/v1"
	storagev1 "k8s.io/api/storage/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apiserver/pkg/admission"

	"github.com/cainjector/cainjector/internal/diagnosis/match"
	"github.com/cainjector/cainjector/internal/target"
)

// step is a write that passes through admission, on the way from a stopped cluster to a ready Pod.
type step struct {
	match.Action
	// why describes a webhook that guards the step, as in "which guards the creation of its Pods".
	why string
	// when is newNodes for a step that only a new Node takes.
	when assumption
}

var (
	core, discovery, coordination = corev1.SchemeGroupVersion, discoveryv1.SchemeGroupVersion, coordinationv1.SchemeGroupVersion
	storage, certificates         = storagev1.SchemeGroupVersion, certificatesv1.SchemeGroupVersion
)

// The steps are the writes in the audit log of a cold start, without the writes that nothing waits for, such as a workload's status.
var (
	createPod   = newStep(admission.Create, core, "pods", "Pod", "the creation of its Pods")
	bindPod     = newStep(admission.Create, core, "pods/binding", "Binding", "the binding of its Pods to nodes")
	reportPod   = newStep(admission.Update, core, "pods/status", "Pod", "the status of its Pods")
	deletePod   = newStep(admission.Delete, core, "pods", "Pod", "the deletion of its old Pods")
	issueToken  = newStep(admission.Create, core, "serviceaccounts/token", "TokenRequest", "the ServiceAccount tokens of its Pods")
	chargeQuota = newStep(admission.Update, core, "resourcequotas/status", "ResourceQuota", "the charging of its Pods to a quota")

	createSlice     = newStep(admission.Create, discovery, "endpointslices", "EndpointSlice", "the creation of its Service's EndpointSlices")
	updateSlice     = newStep(admission.Update, discovery, "endpointslices", "EndpointSlice", "its Service's EndpointSlices")
	updateEndpoints = newStep(admission.Update, core, "endpoints", "Endpoints", "its Service's Endpoints")

	renewLease           = newStep(admission.Update, coordination, "leases", "Lease", "the Lease of the scheduler or the controller manager")
	issueControllerToken = newStep(admission.Create, core, "serviceaccounts/token", "TokenRequest", "the tokens of Kubernetes' controllers")

	createNode    = nodeStep(admission.Create, core, "nodes", "Node", "the registration of a new Node")
	untaintNode   = nodeStep(admission.Update, core, "nodes", "Node", "the removal of a new Node's not-ready taint")
	reportNode    = nodeStep(admission.Update, core, "nodes/status", "Node", "the status by which a new Node becomes ready")
	createCSINode = nodeStep(admission.Create, storage, "csinodes", "CSINode", "the CSINode that a new Node needs in order to be ready")
	createCSR     = nodeStep(admission.Create, certificates, csrs, csrKind, "a new Node's request for a certificate")
	approveCSR    = nodeStep(admission.Update, certificates, csrs+"/approval", csrKind, "the approval of a new Node's certificate")
	signCSR       = nodeStep(admission.Update, certificates, csrs+"/status", csrKind, "the signing of a new Node's certificate")

	createNodeLease = nodeStep(admission.Create, coordination, "leases", "Lease", "the creation of a new Node's Lease")
	renewNodeLease  = nodeStep(admission.Update, coordination, "leases", "Lease", "the Leases of the Nodes")

	// joinSteps are the steps of a new Node that have no namespace.
	joinSteps = []*step{createNode, untaintNode, reportNode, createCSINode, createCSR, approveCSR, signCSR}
	allSteps  = append([]*step{
		createPod, bindPod, reportPod, deletePod, issueToken, chargeQuota, createSlice, updateSlice, updateEndpoints,
		renewLease, issueControllerToken, createNodeLease, renewNodeLease,
	}, joinSteps...)
)

const csrs, csrKind = "certificatesigningrequests", "CertificateSigningRequest"

// newStep returns a namespaced step. resource may include a subresource, as in a webhook's rule.
func newStep(operation admission.Operation, api schema.GroupVersion, resource, kind, description string) *step {
	resource, subresource, _ := strings.Cut(resource, "/")
	return &step{why: "which guards " + description, Action: match.Action{
		Operation: operation, Resource: api.WithResource(resource), Subresource: subresource, Kind: kind, Namespaced: true,
	}}
}

func nodeStep(operation admission.Operation, api schema.GroupVersion, resource, kind, description string) *step {
	s := newStep(operation, api, resource, kind, description)
	s.when, s.Namespaced = newNodes, api == coordination
	return s
}

// isAdmissionWebhook reports whether a field is an entry of a webhook configuration that the API server ever calls.
func isAdmissionWebhook(f target.Field) bool {
	return f.Webhook != nil && f.Webhook.Conversion == nil && f.IsCalled()
}

// failsClosed reports whether a field is an admission webhook that refuses requests while its server is down.
func failsClosed(f target.Field) bool {
	return isAdmissionWebhook(f) && !f.FailsOpen
}

// blocksAny reports whether a field's webhook fails closed, and has a rule on any of the steps.
func blocksAny(f target.Field, steps ...*step) bool {
	return failsClosed(f) && slices.ContainsFunc(steps, func(s *step) bool { return match.Rules(f.Webhook, &s.Action) })
}

// MayBlock reports whether a field's webhook fails closed, and has a rule that some workload could have to wait for.
func MayBlock(f target.Field) bool {
	return blocksAny(f, allSteps...)
}
