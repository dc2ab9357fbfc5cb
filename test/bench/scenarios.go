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
	// args are more flags for cainjector.
	args []string
	// steps follow the start and the rotation of every source, and come before the restart.
	steps []step
	// once runs only one round. It suits a scenario that measures only memory, which differs little between rounds.
	once bool
	// only, if set, replaces all the steps.
	only []step
}

// shape counts the annotated targets and their sources, of which half are Certificates.
type shape struct {
	webhooks, crds, apiServices, configMaps, sources int
	// roots is the number of certificates in each source besides its CA. entries is the number of webhooks in each
	// configuration beyond two.
	roots, entries int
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
	byName     = "wide, watched by name"
	tenfold    = "wide, ten times the sources"
	wideAmid   = "wide among large's unrelated objects"
	watching   = "large, under status -w"
	heavy      = "heavy"
	fanOut     = "fan-out"
	oversized  = "oversized"
	verifying  = "200 servers"
	sound      = "200 sound servers"
	silent     = "500 servers, 50 silent"
	coldStart  = "200 webhooks, 5,000 workloads"
	cycles     = "45 cycles, 5,000 workloads"
	manyCycles = "45 cycles, 50,000 workloads"
	faults     = "200 webhooks that are down"
	asCharted  = "large, with the chart's flags"
	manyCRDs   = "1,000 CRDs"
	small      = "small"
	tenth      = "large, a tenth of the unrelated Secrets and Certificates"
	large      = "large"
	paged      = "large, streaming lists off"
	applied    = "large, last-applied on every CRD"
	pagedHeavy = "large, both"
)

var (
	largeShape     = shape{webhooks: 140, crds: 40, apiServices: 20, sources: 20}
	wideShape      = shape{webhooks: 1000, sources: 1000}
	largeClutter   = clutter{secrets: 20_000, certificates: 2000, crds: 300}
	appliedClutter = clutter{secrets: 20_000, certificates: 2000, crds: 300, lastApplied: true}
	largeSteps     = []step{(*trial).rotateOne, (*trial).churn}
	// chartFlags are the flags whose defaults in the chart differ from the binary's.
	chartFlags  = []string{"--verify-interval=5m", "--audit-interval=5m"}
	noStreaming = []string{"KUBE_FEATURE_WatchListClient=false"}

	alone    = []contender{ours}
	binaries = []contender{ours, peer}
	everyone = []contender{ours, peer, floor}
)

// scenarios share a control plane, so each scenario's clutter includes the clutter of the scenarios before it.
var scenarios = []scenario{
	{name: wide, shape: wideShape, contenders: everyone},
	{name: byName, once: true, shape: wideShape, contenders: alone, args: []string{"--source-watch=by-name"},
		only: []step{(*trial).start, (*trial).weighWatches}},
	{name: heavy, shape: shape{webhooks: 100, sources: 2, roots: 299}, contenders: binaries},
	{name: fanOut, shape: shape{configMaps: 500, sources: 1, roots: 299}, contenders: alone,
		steps: []step{(*trial).rotateAmidAll, (*trial).status}},
	{name: oversized, shape: shape{webhooks: 4, entries: 48, sources: 1, roots: 1450}, contenders: alone, only: []step{(*trial).restart}},
	{name: verifying, contenders: alone, only: []step{(*trial).verifyInDaemon}},
	{name: sound, contenders: alone, only: []step{(*trial).statusWhenSound}},
	{name: silent, contenders: alone, only: []step{(*trial).verifyInStatus}},
	{name: coldStart, once: true, contenders: alone, only: []step{(*trial).preflightOnChain}},
	{name: cycles, once: true, contenders: alone, only: []step{preflightOnCycles(5000)}},
	{name: manyCycles, once: true, contenders: alone, only: []step{preflightOnCycles(50_000)}},
	{name: faults, once: true, contenders: alone, only: []step{(*trial).idleAmidFaults}},
	{name: tenfold, shape: shape{webhooks: 10_000, sources: 10_000}, contenders: []contender{ours, floor},
		steps: []step{(*trial).rotateInStep}},
	{name: small, shape: shape{webhooks: 14, crds: 4, apiServices: 2, sources: 4},
		clutter: clutter{secrets: 2000, certificates: 200, crds: 30}, contenders: binaries},
	{name: tenth, once: true, shape: largeShape, clutter: clutter{secrets: 2000, certificates: 200, crds: 300}, contenders: alone,
		steps: largeSteps},
	{name: large, shape: largeShape, clutter: largeClutter, contenders: everyone, steps: largeSteps},
	{name: asCharted, once: true, shape: largeShape, clutter: largeClutter, contenders: alone, args: chartFlags},
	{name: watching, once: true, shape: largeShape, clutter: largeClutter, contenders: alone,
		only: []step{(*trial).start, (*trial).watchStatus}},
	{name: wideAmid, once: true, shape: wideShape, clutter: largeClutter, contenders: binaries, steps: []step{(*trial).churn}},
	{name: paged, once: true, shape: largeShape, clutter: largeClutter, contenders: binaries, env: noStreaming},
	{name: applied, once: true, shape: largeShape, clutter: appliedClutter, contenders: binaries},
	{name: pagedHeavy, once: true, shape: largeShape, clutter: appliedClutter, contenders: binaries, env: noStreaming},
	{name: manyCRDs, once: true, clutter: clutter{secrets: 20_000, certificates: 2000, crds: 1000, lastApplied: true}, contenders: alone,
		only: []step{(*trial).audit}},
}
