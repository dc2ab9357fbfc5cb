package main

// contender is who does the injecting.
type contender string

const (
	ours contender = "cainjector"
	peer contender = "cert-manager"
	// floor is a bare client that only sends the patches.
	floor contender = "floor"
)

// scenario is a state of the cluster, and what is measured in it.
type scenario struct {
	name string
	shape
	clutter    clutter
	contenders []contender
	env        []string
	// steps follow the start and the rotation of every source, and come before the restart.
	steps []step
}

// shape counts the annotated targets and their sources, of which half are Certificates.
type shape struct {
	webhooks, crds, apiServices, sources int
}

// clutter counts the objects that no target refers to.
type clutter struct {
	secrets, certificates, crds int
	// lastApplied gives every CRD, the targets too, the annotation that kubectl apply leaves.
	lastApplied bool
}

// The names of the scenarios.
const (
	wide       = "wide"
	small      = "small"
	tenth      = "large, a tenth of the unrelated Secrets and Certificates"
	large      = "large"
	paged      = "large, streaming lists off"
	applied    = "large, last-applied on every CRD"
	pagedHeavy = "large, both"
)

var (
	largeShape     = shape{webhooks: 140, crds: 40, apiServices: 20, sources: 20}
	largeClutter   = clutter{secrets: 20_000, certificates: 2000, crds: 300}
	appliedClutter = clutter{secrets: 20_000, certificates: 2000, crds: 300, lastApplied: true}
	largeSteps     = []step{(*trial).rotateOne, (*trial).churn}
	noStreaming    = []string{"KUBE_FEATURE_WatchListClient=false"}

	binaries = []contender{ours, peer}
	everyone = []contender{ours, peer, floor}
)

// scenarios share a control plane, so each one's clutter includes that of the ones before it.
var scenarios = []scenario{
	{name: wide, shape: shape{webhooks: 1000, sources: 1000}, contenders: everyone, steps: []step{(*trial).weighWatches}},
	{name: small, shape: shape{webhooks: 14, crds: 4, apiServices: 2, sources: 4}, clutter: clutter{secrets: 2000, certificates: 200, crds: 30}, contenders: binaries},
	{name: tenth, shape: largeShape, clutter: clutter{secrets: 2000, certificates: 200, crds: 300}, contenders: []contender{ours}, steps: largeSteps},
	{name: large, shape: largeShape, clutter: largeClutter, contenders: everyone, steps: largeSteps},
	{name: paged, shape: largeShape, clutter: largeClutter, contenders: binaries, env: noStreaming},
	{name: applied, shape: largeShape, clutter: appliedClutter, contenders: binaries},
	{name: pagedHeavy, shape: largeShape, clutter: appliedClutter, contenders: binaries, env: noStreaming},
}
