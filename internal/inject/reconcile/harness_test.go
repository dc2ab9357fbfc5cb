package reconcile

import (
	"context"
	"encoding/json"
	"slices"
	"strconv"
	"testing"
	"time"

	"github.com/go-logr/logr"
	"github.com/pkg/errors"
	jsonpatch "gopkg.in/evanphx/json-patch.v4"
	admissionv1 "k8s.io/api/admissionregistration/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/rest"
	"k8s.io/klog/v2"
	clocktesting "k8s.io/utils/clock/testing"
	runtimereconcile "sigs.k8s.io/controller-runtime/pkg/reconcile"

	"github.com/cainjector/cainjector/internal/cluster/targetclient"
	"github.com/cainjector/cainjector/internal/finding"
	"github.com/cainjector/cainjector/internal/inject/plan"
	"github.com/cainjector/cainjector/internal/inject/resolve"
	"github.com/cainjector/cainjector/internal/target"
	"github.com/cainjector/cainjector/pkg/bundle"
	"github.com/cainjector/cainjector/pkg/sources"
	"github.com/cainjector/cainjector/test/pki"
)

var epoch = time.Date(2030, 1, 1, 0, 0, 0, 0, time.UTC)

func newCA(name string) *pki.Pair {
	return pki.NewCABetween(name, epoch.Add(-time.Hour), epoch.AddDate(1, 0, 0))
}

// stubSource serves one ConfigMap, as a watch or as a live read.
type stubSource struct {
	pem   string
	err   error
	reads int
	// confirmed is when the watch last delivered an event. live is the source that answers its live reads.
	confirmed time.Time
	live      *stubSource
}

func (s *stubSource) Get(_ context.Context, ref sources.Ref) (*sources.Object, error) {
	s.reads++
	if s.err != nil {
		return nil, s.err
	}
	return &sources.Object{Ref: ref, Data: map[string]bundle.Contents{"ca.crt": bundle.Parse([]byte(s.pem))}}, nil
}

func (s *stubSource) Confirmed(_ sources.Ref, since time.Time) bool {
	return !s.confirmed.Before(since)
}
func (s *stubSource) Live() sources.Getter { return s.live }

func (*stubSource) Changed() time.Time { return time.Time{} }
func (*stubSource) Sweep()             {}
func (*stubSource) ReleaseAll()        {}
func (*stubSource) Close()             {}

// harness runs the real reconciler for one webhook configuration on a fake clock, to test when it acts.
// It stands in for the cache, the client and the work queue. What the API server does is tested in test/e2e.
type harness struct {
	*testing.T
	clock         *clocktesting.FakeClock
	reconciler    *Reconciler
	gate, addGate *LeaderGate
	watched, live stubSource

	object *admissionv1.ValidatingWebhookConfiguration
	// next is when the target is due to be reconciled.
	next time.Time
	// seen is when the object last changed.
	seen        time.Time
	leaseLapsed bool
	// fail, if set, is the error that each patch gets. afterPatch, if set, acts as another writer.
	fail       error
	afterPatch func()
	// rivalStopped is when the Lease of cert-manager's injector ended.
	rivalStopped time.Time
	// reject, if set, is given each patch, and the patch fails with the error that reject returns.
	reject func(patch []byte) error

	// patches, relists and events record what was sent, by the time since the epoch.
	patches, relists []time.Duration
	events           []sentEvent
}

type sentEvent struct {
	at              time.Duration
	reason, message string
}

func newHarness(t *testing.T, options resolve.Config, ca *pki.Pair) *harness {
	t.Helper()
	h := &harness{T: t, clock: clocktesting.NewFakeClock(epoch), gate: &LeaderGate{}, addGate: &LeaderGate{}}
	h.object = &admissionv1.ValidatingWebhookConfiguration{
		ObjectMeta: metav1.ObjectMeta{Name: "target", ResourceVersion: "1", Annotations: map[string]string{sources.ConfigMapAnnotation: "pki/ca"}},
		Webhooks:   make([]admissionv1.ValidatingWebhook, 1),
	}
	options.Sources = sources.Builtin(&rest.Config{}, nil)
	h.reconciler = New(Config{
		Dependencies: Dependencies{
			Resolver: resolve.New(options), Verifier: h, Gate: h.gate, AddGate: h.addGate, Tracker: NewWriteTracker(h.clock), Events: h, Metrics: NewMetrics(nil),
			RivalStopped: func(context.Context) time.Time { return h.rivalStopped },
			Clock:        h.clock, ResyncPeriod: time.Hour, ReleaseOwnership: []string{target.KindCustomResourceDefinition},
		},
		Kind: target.BuiltinKinds()[1], Cache: h, Client: func() Client { return h },
		NewReader: func(types.NamespacedName) SourceReader { return &h.watched },
	})
	h.watched.live = &h.live
	h.gate.Begin(t.Context(), func() bool { return !h.leaseLapsed })
	h.store(ca.PEM())
	return h
}

// store replaces the CA in the source.
func (h *harness) store(pem string) {
	h.watched.pem, h.live.pem, h.next = pem, pem, h.clock.Now()
	h.watched.confirmed = h.clock.Now()
}

// update changes the target.
func (h *harness) update(change func()) {
	change()
	version, _ := strconv.Atoi(h.object.ResourceVersion)
	h.object.ResourceVersion, h.seen, h.next = strconv.Itoa(version+1), h.clock.Now(), h.clock.Now()
}

func (h *harness) setBundle(pem string) {
	h.update(func() { h.object.Webhooks[0].ClientConfig.CABundle = []byte(pem) })
}

// run reconciles whenever the work queue would, until the clock has advanced by a duration.
func (h *harness) run(total time.Duration) {
	h.Helper()
	end := h.clock.Now().Add(total)
	for steps := 0; !h.next.After(end); steps++ {
		if steps > 100_000 {
			h.Fatal("the target is reconciled without a pause")
		}
		h.clock.SetTime(h.next)
		h.next = end.Add(1000 * time.Hour)
		result, err := h.reconciler.Reconcile(klog.NewContext(h.Context(), logr.Discard()), runtimereconcile.Request{NamespacedName: types.NamespacedName{Name: "target"}})
		if err != nil {
			h.Fatal(err)
		}
		if result.RequeueAfter > 0 {
			h.next = plan.Earliest(h.next, h.clock.Now().Add(result.RequeueAfter))
		}
	}
	h.clock.SetTime(end)
}

func (h *harness) expectBundle(want ...*pki.Pair) {
	h.Helper()
	subjects := func(pem []byte) (names []string) {
		for _, c := range bundle.Parse(pem).Certificates {
			names = append(names, c.Subject)
		}
		return names
	}
	if got, want := subjects(h.object.Webhooks[0].ClientConfig.CABundle), subjects([]byte(pki.Bundle(want...))); !slices.Equal(got, want) {
		h.Fatalf("at %s the bundle holds %v, want %v", h.clock.Since(epoch), got, want)
	}
}

func (h *harness) summary() *Summary {
	return h.reconciler.states.snapshot()[types.NamespacedName{Name: "target"}].summary.Load()
}

func (h *harness) expectState(state plan.State, why finding.Reason) {
	h.Helper()
	if s := h.summary(); s.state != state || s.reason != why {
		h.Fatalf("at %s the target is %s (%s), want %s (%s)", h.clock.Since(epoch), s.state, s.reason, state, why)
	}
}

// eventTimes returns when the Events of a reason were sent.
func (h *harness) eventTimes(why finding.Reason) (times []time.Duration) {
	for _, event := range h.events {
		if event.reason == string(why) {
			times = append(times, event.at)
		}
	}
	return times
}

func (h *harness) Event(_ runtime.Object, _, why, message string) {
	h.events = append(h.events, sentEvent{at: h.clock.Since(epoch), reason: why, message: message})
}

func (h *harness) Get(types.NamespacedName) *target.Target {
	if h.object == nil {
		return nil
	}
	t := h.reconciler.Resolver.Target(h.reconciler.Kind, h.object.DeepCopy())
	t.Seen = h.seen
	return t
}

// Swap has nothing to replace, since Get builds a new target each time.

func (h *harness) Relist() bool {
	h.relists = append(h.relists, h.clock.Since(epoch))
	return true
}

func (*harness) Reference(*target.Target) *corev1.ObjectReference {
	return nil
}

func (*harness) ReadRevision(context.Context, types.NamespacedName) (*targetclient.Revision, error) {
	return nil, errors.New("a webhook configuration is never read")
}

func (h *harness) Patch(_ context.Context, _ types.NamespacedName, body []byte) (metav1.Object, error) {
	h.patches = append(h.patches, h.clock.Since(epoch))
	if h.fail != nil {
		return nil, h.fail
	}
	if h.reject != nil && h.reject(body) != nil {
		return nil, h.reject(body)
	}
	check := func(err error) {
		if err != nil {
			h.Fatal(err)
		}
	}
	patch, err := jsonpatch.DecodePatch(body)
	check(err)
	document, err := json.Marshal(h.object)
	check(err)
	document, err = patch.Apply(document)
	check(err)
	h.update(func() {
		h.object = &admissionv1.ValidatingWebhookConfiguration{}
		check(json.Unmarshal(document, h.object))
	})
	reply := h.object.DeepCopy()
	if h.afterPatch != nil {
		h.afterPatch()
	}
	return reply, nil
}

func (*harness) Track(resolve.ObjectID, Decision)                     {}
func (*harness) Forget(resolve.ObjectID)                              {}
func (*harness) Findings(resolve.ObjectID) ServerFindings             { return ServerFindings{} }
func (*harness) Unused(resolve.ObjectID, Decision) bundle.Set         { return nil }
func (*harness) ConfirmUnused(context.Context, resolve.ObjectID) bool { return false }
