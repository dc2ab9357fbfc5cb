package monitor

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"sync/atomic"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/klog/v2"

	"github.com/cainjector/cainjector/internal/cluster/targetclient"
	"github.com/cainjector/cainjector/internal/diagnosis/cause"
	"github.com/cainjector/cainjector/internal/diagnosis/workload"
	"github.com/cainjector/cainjector/internal/finding"
	"github.com/cainjector/cainjector/internal/inject/reconcile"
	"github.com/cainjector/cainjector/internal/inject/resolve"
	"github.com/cainjector/cainjector/internal/target"
	"github.com/cainjector/cainjector/pkg/bundle"
)

const (
	// restartPeriod is how often the restarter looks at the verifiers' findings, or at a rollout that it has started.
	restartPeriod = 2 * time.Second
	// restartRetry is the pause before the restarter reconsiders a restart that was due and was not made.
	restartRetry = time.Minute
	// endpointLag is how long after a rollout its old Pods may still be endpoints.
	endpointLag = 20 * time.Second
)

// restartResults maps each reason to its value of the result label of cainjector_restarts_total.
var restartResults = map[finding.Reason]string{
	finding.RestartStarted:     "started",
	finding.RestartSucceeded:   "succeeded",
	finding.RestartFailed:      "failed",
	finding.RestartUnconfirmed: "unknown",
}

// heldRestart is a restart that was due and was held back, with the inputs of that decision.
type heldRestart struct {
	hold  cause.Hold
	basis restartBasis
}

// restartBasis holds the inputs of the decision on a restart, so the decision needs repeating only when they change.
// Computing it takes no request.
type restartBasis struct {
	workloadVersion string
	stored          bundle.Fingerprint
	failing         bool
	// targetChanges counts the changes to all objects of the built-in kinds.
	targetChanges int64
}

// dueRestart is a Pod that a verifier has found stale for long enough.
type dueRestart struct {
	target resolve.ObjectID
	stalePod
}

// caller is a target that calls a workload, with the report of a check that was made just now.
type caller struct {
	target    *target.Target
	diagnosis cause.Diagnosis
}

// restartAPI is everything that a Restarter needs from the cluster.
type restartAPI interface {
	// restarted lists the workloads that the injector has ever restarted. get reads a workload again.
	restarted(ctx context.Context) ([]*workload.Workload, error)
	get(ctx context.Context, w *workload.Workload) (*workload.Workload, error)
	// callers checks every target that calls a workload, annotated or not.
	callers(ctx context.Context, w *workload.Workload) ([]caller, error)
	restart(ctx context.Context, pod cause.StalePod) error
}

// Restarter restarts the workloads of stale Pods, one at a time.
type Restarter struct {
	loop
	api       restartAPI
	verifiers []*Verifier
	events    reconcile.EventRecorder

	held          map[types.UID]heldRestart
	targetChanges atomic.Int64
	// restarts counts the restarts by their result.
	restarts *prometheus.CounterVec
}

// newRestarter returns a restarter for the stale Pods that the verifiers find.
func newRestarter(c Config, verifiers ...*Verifier) *Restarter {
	c.Checker.Thorough = true
	r := &Restarter{
		loop: loop{name: "restart", clock: c.Clock}, api: clusterRestarts{c.Checker, c.Gate}, verifiers: verifiers, events: c.Events,
	}
	r.restarts = prometheus.NewCounterVec(prometheus.CounterOpts{
		Name: "cainjector_restarts_total",
		Help: "Restarts of workloads whose Pods had not loaded their certificate.",
	}, []string{"result"})
	if c.Checker.Restarts.Annotated {
		r.interval = restartPeriod
		for _, result := range restartResults {
			r.restarts.WithLabelValues(result)
		}
	}
	return r
}

// run restarts the workloads that are due, until ctx ends. It first waits for any restart that an earlier leader began.
func (r *Restarter) run(ctx context.Context) {
	r.held = map[types.UID]heldRestart{}
	notBefore := map[types.UID]time.Time{}
	for resumed := false; r.pause(ctx, restartPeriod); {
		if !resumed {
			resumed = r.resume(ctx)
			if !resumed {
				r.pause(ctx, restartRetry)
			}
			continue
		}
		maps.DeleteFunc(notBefore, func(_ types.UID, t time.Time) bool { return !t.After(r.clock.Now()) })
		all := r.due()
		maps.DeleteFunc(r.held, func(uid types.UID, _ heldRestart) bool {
			return !slices.ContainsFunc(all, func(due dueRestart) bool { return due.Owner.Object.UID == uid })
		})
		for _, due := range all {
			if uid := due.Owner.Object.UID; notBefore[uid].IsZero() && r.held[uid].basis != r.basisOf(due) {
				notBefore[uid] = r.clock.Now().Add(restartRetry)
				// A patch whose response was lost may have begun a rollout, so after a failure the workloads are listed
				// again.
				resumed = r.attempt(ctx, due)
				break
			}
		}
	}
}

// pause waits for a period. It returns false if ctx has ended.
func (r *Restarter) pause(ctx context.Context, period time.Duration) bool {
	r.lastRound.Store(new(r.clock.Now()))
	r.sleepUntil(ctx, r.clock.Now().Add(period))
	return ctx.Err() == nil
}

// TargetChanged records a change to an object of a built-in kind, annotated or not. It does not block.
func (r *Restarter) TargetChanged() {
	r.targetChanges.Add(1)
}

func (r *Restarter) basisOf(due dueRestart) restartBasis {
	return restartBasis{due.Owner.Object.ResourceVersion, due.Stored, due.Failing, r.targetChanges.Load()}
}

// due returns one stale Pod for each workload that is due for a restart. The Pods whose calls fail come first, and then the
// Pods that have waited longest.
func (r *Restarter) due() (due []dueRestart) {
	for _, v := range r.verifiers {
		due = append(due, v.dueRestarts()...)
	}
	slices.SortFunc(due, func(a, b dueRestart) int {
		if a.Failing != b.Failing {
			return map[bool]int{true: -1, false: 1}[a.Failing]
		}
		return cmp.Or(a.since.Compare(b.since), cmp.Compare(a.Stored, b.Stored))
	})
	seen := sets.New[types.UID]()
	return slices.DeleteFunc(due, func(d dueRestart) bool {
		repeated := seen.Has(d.Owner.Object.UID)
		seen.Insert(d.Owner.Object.UID)
		return repeated
	})
}

// resume waits for the restarts that are under way. It returns false if it could not list the restarted workloads.
func (r *Restarter) resume(ctx context.Context) bool {
	all, err := r.api.restarted(ctx)
	if err != nil && ctx.Err() == nil {
		klog.FromContext(ctx).Error(err, "Cannot tell whether a restart is under way, so no restart begins; retrying")
	}
	for _, w := range all {
		if w.Restarting(r.clock.Now()) {
			r.awaitOutcome(ctx, w, cause.StalePod{})
		}
	}
	return err == nil
}

// attempt checks every target that calls a workload afresh. If the Pod is still stale and nothing holds the restart back, it
// restarts the workload and waits for the outcome. It returns false if the patch failed.
func (r *Restarter) attempt(ctx context.Context, due dueRestart) bool {
	logger := klog.FromContext(ctx).WithValues("workload", due.Owner.Object.Namespace+"/"+due.Owner.String())
	basis := r.basisOf(due)
	callers, err := r.api.callers(ctx, due.Owner)
	pod, stillStale := confirmStale(due, callers)
	if err != nil {
		logger.Error(err, "Cannot check the targets of a stale workload; retrying")
		pod, stillStale = due.StalePod, ctx.Err() == nil
		pod.Hold = cause.HoldUnread
	}
	switch uid := due.Owner.Object.UID; {
	case !stillStale:
		r.recheck(callers)
		return true
	case pod.Hold != "":
		if pod.Hold != r.held[uid].hold {
			r.announce(ctx, due.Owner, callers, finding.New(finding.RestartHeld, pod.Pod, pod.Secret, pod.Hold))
		}
		if pod.Hold == cause.HoldUnread { // No change of the basis would show that the read works again, so retry.
			basis = restartBasis{}
		}
		r.held[uid] = heldRestart{hold: pod.Hold, basis: basis}
		return true
	}

	if err := r.api.restart(ctx, pod); err != nil {
		logger.Error(err, "Cannot restart a stale workload; retrying")
		return false
	}
	r.announce(ctx, pod.Owner, callers, finding.New(finding.RestartStarted, pod.Owner.Describe(), pod.Pod, pod.Stored, pod.Secret))
	r.awaitOutcome(ctx, pod.Owner, pod)
	return true
}

// confirmStale returns the stale Pod as the fresh check found it. It returns false unless the Pod still presents the same stale
// certificate.
func confirmStale(due dueRestart, callers []caller) (cause.StalePod, bool) {
	for _, c := range callers {
		for _, pod := range c.diagnosis.Stale {
			if resolve.TargetID(c.target) == due.target && pod.Pod == due.Pod && pod.Presented == due.Presented {
				return pod, true
			}
		}
	}
	return cause.StalePod{}, false
}

// awaitOutcome waits until a restart has finished or has passed its deadline, and reports the outcome.
func (r *Restarter) awaitOutcome(ctx context.Context, w *workload.Workload, stale cause.StalePod) {
	for restarting := true; restarting; {
		if !r.pause(ctx, restartPeriod) {
			return
		}
		if latest, err := r.api.get(ctx, w); apierrors.IsNotFound(err) {
			return
		} else if err == nil {
			w, restarting = latest, latest.Restarting(r.clock.Now())
		}
	}
	for deadline := r.clock.Now().Add(endpointLag); ; {
		callers, _ := r.api.callers(ctx, w) // If this fails, the outcome is reported as unknown.
		var seen []cause.Presentation
		for _, c := range callers {
			seen = append(seen, c.diagnosis.Workloads[w.Object.UID]...)
		}
		outcome := cause.RestartOutcome(w, stale, seen)
		if outcome.Is(finding.RestartSucceeded) || ctx.Err() == nil && r.clock.Now().After(deadline) {
			r.announce(ctx, w, callers, outcome)
			r.recheck(callers)
			return
		}
		if !r.pause(ctx, endpointLag/4) {
			return
		}
	}
}

// announce logs a finding, and sends it as an Event on the workload and on the annotated targets that call the workload.
func (r *Restarter) announce(ctx context.Context, w *workload.Workload, callers []caller, problem *finding.Finding) {
	if result, counted := restartResults[problem.Reason]; counted {
		r.restarts.WithLabelValues(result).Inc()
	}
	eventType := corev1.EventTypeNormal
	if finding.EffectOf(problem) == finding.Note {
		klog.FromContext(ctx).Info(problem.String(), "reason", problem.Reason)
	} else {
		eventType = corev1.EventTypeWarning
		klog.FromContext(ctx).Error(nil, problem.String(), "reason", problem.Reason)
	}
	r.events.Event(&w.Object, eventType, string(problem.Reason), problem.String())
	for _, c := range callers {
		if c.target.Managed {
			r.events.Event(targetclient.Reference(*c.target.Kind.ServedAt(), c.target), eventType, string(problem.Reason), problem.String())
		}
	}
}

// recheck schedules an early check of the callers, so that the verifiers' findings catch up with the restarter's fresh
// check.
func (r *Restarter) recheck(callers []caller) {
	for _, v := range r.verifiers {
		for _, c := range callers {
			v.update(resolve.TargetID(c.target), v.schedule)
		}
	}
}
