package inspect

import (
	"context"
	"fmt"
	"path"
	"slices"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/cainjector/cainjector/internal/diagnosis/probe"
	"github.com/cainjector/cainjector/internal/diagnosis/verify"
	"github.com/cainjector/cainjector/internal/diagnosis/workload"
	"github.com/cainjector/cainjector/internal/finding"
	"github.com/cainjector/cainjector/internal/inject/plan"
	"github.com/cainjector/cainjector/internal/inject/reconcile"
	"github.com/cainjector/cainjector/internal/inject/resolve"
	"github.com/cainjector/cainjector/internal/target"
	"github.com/cainjector/cainjector/internal/text"
	"github.com/cainjector/cainjector/pkg/sources"
)

// maxErrorLength is the most that a finding quotes of an API server's error.
const maxErrorLength = 400

// TargetStatus is a target's status, with the decision and the findings that the status was made from.
type TargetStatus struct {
	Status
	Verdict Verdict `json:"-"`
	// Decision has a nil Target if no target has the name. For an unmanaged target it has only the Target.
	Decision reconcile.Decision `json:"-"`

	// findings collects the findings until they are judged. checked is true once found includes the findings on the servers.
	findings []*finding.Finding
	checked  bool
	// onServers are the findings that Verification reports as the problems of its servers.
	onServers []*finding.Finding
	// awaitInjection are the findings in onServers whose calls fail only because the bundle has not been injected.
	awaitInjection []*finding.Finding
}

// Path returns the target's name in the form that the commands take.
func (i TargetStatus) Path() string {
	return path.Join(i.Kind, i.Namespace, i.Name)
}

func refusedTarget(kind string, key types.NamespacedName, problem *finding.Finding) TargetStatus {
	if problem.Needs(finding.EditTarget) {
		problem = problem.WithEditHint(finding.Object{Noun: "target", Resource: kind, Key: key})
	}
	status := Status{Kind: kind, Namespace: key.Namespace, Name: key.Name, State: plan.StateRefused}
	return TargetStatus{Status: status, findings: []*finding.Finding{problem}}
}

// add adds findings, each with its hint. It skips nil findings.
func (i *TargetStatus) add(findings ...*finding.Finding) {
	added := slices.DeleteFunc(slices.Clone(findings), func(f *finding.Finding) bool { return f == nil })
	if i.Decision.Target != nil {
		for n, f := range added {
			added[n] = i.Decision.WithHint(f)
		}
	}
	i.findings = slices.Concat(i.findings, added)
}

// amend replaces each finding that has one of the reasons by the result of change.
func (i *TargetStatus) amend(change func(*finding.Finding) *finding.Finding, reasons ...finding.Reason) {
	for n, f := range i.findings {
		if f.Is(reasons...) {
			i.findings[n] = change(f)
			if slices.Contains(i.onServers, f) {
				i.onServers = append(i.onServers, i.findings[n])
			}
			if slices.Contains(i.awaitInjection, f) {
				i.awaitInjection = append(i.awaitInjection, i.findings[n])
			}
		}
	}
}

// evaluation is one run of an Inspector.
type evaluation struct {
	*Inspector
	Inspection
	resolver *resolve.Resolver
	// gaps says what could not be read about the servers that pass.
	gaps workload.Gaps
	// started is when the run began, by this machine's clock.
	started time.Time
}

// evaluate resolves and plans each target, and adds the targets that the filters keep.
func (e *evaluation) evaluate(ctx context.Context, targets []*target.Target) error {
	// A cycle shows only once all its members have been resolved.
	visited := sets.New[resolve.ObjectID]()
	for _, t := range targets {
		if err := e.resolveUpstream(ctx, t, visited); err != nil {
			return err
		}
	}
	for _, t := range targets {
		item, err := e.newTargetStatus(ctx, t)
		switch {
		case err != nil:
			return err
		case !e.keeps(item):
		case t.Managed || e.search != nil:
			e.Targets = append(e.Targets, item)
		case e.servers.checker.Excluded.Has(t.Kind, t.Key.Name):
			e.Excluded++
		case e.config.Unmanaged:
			item.add(e.adoption(ctx, t))
			e.Targets = append(e.Targets, item)
		case t.CallsServer():
			e.Unannotated++
		}
	}
	return nil
}

func (e *evaluation) newTargetStatus(ctx context.Context, t *target.Target) (TargetStatus, error) {
	i := TargetStatus{Decision: reconcile.Decision{Target: t}}
	i.Kind, i.Namespace, i.Name, i.State = t.Kind.Name(), t.Key.Namespace, t.Key.Name, plan.StateUnmanaged
	if t.Managed {
		resolved, err := e.resolver.Resolve(ctx, e.sources, t, e.Time)
		if err != nil {
			return TargetStatus{}, err
		}
		i.setDecision(reconcile.Decide(t, resolved, e.Time), e.sources.forbiddenRead(resolved))
		if len(t.Fields) > 0 && len(t.Managers.Applied) > 0 && !e.NoDaemon {
			i.add(finding.New(finding.CertManagerOwnership))
		}
	} else {
		i.FieldManagers, i.CAExpiry = t.Managers.Writers(), verify.BundleExpiry(t.Fields)
	}

	if e.config.Unmanaged && !e.config.Verify && t.Unavailable != "" { // A check of servers would report this as a problem.
		i.add(finding.New(finding.APIServiceUnavailable).WithDetail(t.Unavailable))
	}
	return i, nil
}

// auditBundles judges the bundles of the unmanaged targets, unless a check of their servers has done so.
func (e *evaluation) auditBundles(ctx context.Context) {
	for n, i := range e.Targets {
		if t := i.Decision.Target; i.State == plan.StateUnmanaged && !i.checked && t.CallsServer() {
			fields := probe.ResolveBlankBundles(ctx, e.config.Client, t.Fields)
			e.Targets[n].add(verify.AuditBundles(fields, t.Managers.WrittenByController(), e.Time)...)
		}
	}
}

// setDecision sets the target's state and findings from a decision. forbidden is the finding for a source that the user may
// not read, or nil.
func (i *TargetStatus) setDecision(d reconcile.Decision, forbidden *finding.Finding) {
	ca, selected := d.Resolved.CA, d.Resolved.Selection
	i.Decision, i.State, i.CAExpiry = d, d.Plan.State, ca.Certificates.Expiry()
	switch {
	case forbidden != nil && i.State == plan.StateRefused:
		i.State = plan.StateUnknown
		i.add(forbidden.WithEffect(finding.Unknown))
	case i.State == plan.StateOutOfDate && d.Plan.Finding == nil:
		i.add(writePending(d))
	case i.State == plan.StateOutOfDate || i.State == plan.StateRefused:
		i.add(d.Plan.Finding.WithEffect(finding.Refused))
	default:
		i.add(d.Plan.Finding.WithEffect(finding.Unknown))
	}
	for _, warning := range d.Resolved.Warnings {
		i.add(warning.WithEffect(finding.Warning))
	}
	i.add(append(notes(d), plan.EvictionWarning(d.Plan.Change))...)

	i.RetentionFrom = d.Resolved.RetentionFrom.String()
	if i.RetentionFrom != "" {
		i.Retention = d.Resolved.Policy.Retention.String()
	}
	if selected.Source != nil {
		info := selected.Source.Info()
		i.Source = info.Name
		// An invalid reference could be anything, a pasted key included.
		if !info.Switch && (text.IsQuotable(selected.Request.Value) || ca.Origin != "") {
			i.Reference = selected.Request.Value
		}
		if ca.Holder != nil && info.Annotation == sources.CertificateAnnotation {
			i.Secret = path.Join(ca.Holder.Ref.Namespace, ca.Holder.Ref.Name)
		}
	}
}

func writePending(d reconcile.Decision) *finding.Finding {
	pending := finding.New(finding.WritePending, d.Resolved.CA.Origin)
	if d.Plan.RemovesOtherPEM {
		pending = finding.New(finding.OtherPEMHeld, d.Resolved.CA.Origin)
	}
	if size := plan.Size(d.Target, d.Plan.Change); size > plan.DefaultEtcdLimit {
		return pending.WithEvidence(fmt.Sprintf("The target would take %s, more than the %s that etcd accepts by default",
			text.Bytes(size), text.Bytes(plan.DefaultEtcdLimit)))
	}
	return pending
}

// keeps reports whether a target passes the filters that need its source to have been read.
func (e *evaluation) keeps(item TargetStatus) bool {
	namespace, name, qualified := strings.Cut(item.Reference, "/")
	namespace, name = strings.TrimSpace(namespace), strings.TrimSpace(name)
	if e.config.Source != "" && e.config.Source != path.Join(namespace, name) && e.config.Source != item.Secret {
		return false
	}
	return e.config.Namespace == "" || e.config.Namespace == item.Namespace || qualified && e.config.Namespace == namespace ||
		slices.ContainsFunc(item.Decision.Target.Fields, func(f target.Field) bool { return f.Server.Service.Namespace == e.config.Namespace })
}

// resolveUpstream resolves a target, and then the targets that its CA passes through, whether or not the query asks about
// those targets.
func (e *evaluation) resolveUpstream(ctx context.Context, t *target.Target, visited sets.Set[resolve.ObjectID]) error {
	for t != nil && t.Managed {
		visited.Insert(resolve.TargetID(t))
		resolved, err := e.resolver.Resolve(ctx, e.sources, t, e.Time)
		if err != nil || resolved.CA.Holder == nil || len(e.config.Targets) == 0 && e.config.Selector == nil {
			return err
		}
		id := resolve.SourceID(resolved.CA.Holder.Ref)
		kind := slices.IndexFunc(e.config.Kinds, func(k *target.Kind) bool { return k.GroupResource() == id.Resource })
		if kind < 0 || visited.Has(id) {
			return nil
		}
		visited.Insert(id)
		view, err := e.mirror(Ref{Kind: e.config.Kinds[kind], Key: id.Key}).View(ctx)
		if err != nil {
			return err
		}
		t = view.Items[id.Key].Target
	}
	return nil
}
