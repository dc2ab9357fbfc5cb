package inspect

import (
	"context"
	"fmt"
	"path"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/cainjector/cainjector/internal/cluster/kube"
	"github.com/cainjector/cainjector/internal/diagnosis/probe"
	"github.com/cainjector/cainjector/internal/diagnosis/verify"
	"github.com/cainjector/cainjector/internal/finding"
	"github.com/cainjector/cainjector/internal/inject/plan"
	"github.com/cainjector/cainjector/internal/inject/reconcile"
	"github.com/cainjector/cainjector/internal/inject/resolve"
	"github.com/cainjector/cainjector/internal/target"
	"github.com/cainjector/cainjector/internal/text"
	"github.com/cainjector/cainjector/pkg/sources"
)

// maxErrorLength bounds what is repeated of the API server's messages.
const maxErrorLength = 400

// item is a target's status while that is being worked out.
type item struct {
	Status
	// decision has no target if there is none by that name, and nothing else if the target is unmanaged.
	decision reconcile.Decision
	// audit is that of an unmanaged target's bundles.
	audit verify.Audit
}

func refusedItem(kind string, key types.NamespacedName, problem *finding.Finding) item {
	return item{
		Status: Status{Kind: kind, Namespace: key.Namespace, Name: key.Name, State: plan.StateRefused, findings: Findings{Problem: problem}},
	}
}

// addRemarks files findings that decide nothing. The JSON promises to list a stale certificate among the notes.
func (f *Findings) addRemarks(remarks ...*finding.Finding) {
	for _, remark := range remarks {
		switch {
		case remark == nil:
		case finding.EffectOf(remark) <= finding.OutOfReach || remark.Is(finding.ServerCertificateStale):
			f.Notes = append(slices.Clip(f.Notes), remark)
		default:
			f.Warnings = append(slices.Clip(f.Warnings), remark)
		}
	}
}

// evaluation is one run of a Session.
type evaluation struct {
	*Session
	Result
	resolver  *resolve.Resolver
	items     []item
	issuances kube.Once[string, []string]
}

// evaluate adds an item for each target that the filters keep.
func (e *evaluation) evaluate(ctx context.Context, targets []*target.Target) error {
	// A cycle shows only once all its members have been resolved.
	visited := sets.New[resolve.ObjectID]()
	for _, t := range targets {
		if err := e.resolveUpstream(ctx, t, visited); err != nil {
			return err
		}
	}
	for _, t := range targets {
		item, err := e.newItem(ctx, t)
		switch {
		case err != nil:
			return err
		case !e.keeps(item):
		case t.Managed || e.search != nil:
			e.items = append(e.items, item)
		case e.config.Checker.Excluded.Has(t.Kind, t.Key.Name):
			e.Excluded++
		case e.config.Unmanaged:
			item.findings.Adopt = e.adopters.fix(ctx, t)
			e.items = append(e.items, item)
		case t.CallsServer():
			e.Unannotated++
		}
	}
	return nil
}

func (e *evaluation) newItem(ctx context.Context, t *target.Target) (item, error) {
	i := item{decision: reconcile.Decision{Target: t}}
	i.Kind, i.Namespace, i.Name, i.State = t.Kind.Name(), t.Key.Namespace, t.Key.Name, plan.StateUnmanaged
	if t.Managed {
		resolved, err := e.resolver.Resolve(ctx, e.sources, t, e.Time)
		if err != nil {
			return item{}, err
		}
		i.setDecision(reconcile.Decide(t, resolved, e.Time))
		if forbidden := e.sources.hidden(resolved); forbidden != nil && i.State == plan.StateRefused {
			i.State, i.findings.Problem = plan.StateUnknown, forbidden
		}
	} else if i.FieldManagers = t.Managers.Writers(); t.CallsServer() {
		i.audit = verify.AuditBundles(probe.ResolveBlankBundles(ctx, e.config.Client, t.Fields), e.Time)
	}

	if e.config.Unmanaged && !e.config.Verify && t.Unavailable != "" { // A check of servers makes it a problem.
		i.findings.addRemarks(finding.New(finding.APIServiceUnavailable).WithDetail(t.Unavailable))
	}
	return i, nil
}

func (i *item) setDecision(d reconcile.Decision) {
	ca, selected := d.Resolved.CA, d.Resolved.Selection
	i.decision, i.State, i.findings.Problem, i.CAExpiry = d, d.Plan.State, d.Plan.Finding, ca.Certificates.Expiry()
	i.findings.Warnings, i.findings.Notes = d.Resolved.Warnings, notes(d)
	if i.RetentionFrom = d.Resolved.RetentionFrom.String(); i.RetentionFrom != "" {
		i.Retention = d.Resolved.Policy.Retention.String()
	}
	i.findings.addRemarks(plan.EvictionWarning(d.Plan.Change))
	if selected.Source != nil {
		info := selected.Source.Info()
		i.Source = info.Name
		// An invalid reference could be anything, a pasted key included.
		if quoted := text.Quote(selected.Request.Value); !info.Switch && (strings.HasPrefix(quoted, `"`) || ca.Origin != "") {
			i.Reference = selected.Request.Value
		}
		if ca.Holder != nil && info.Annotation == sources.CertificateAnnotation {
			i.Secret = path.Join(ca.Holder.Ref.Namespace, ca.Holder.Ref.Name)
		}
	}
	if d.Plan.State != plan.StateOutOfDate || d.Plan.Finding != nil {
		return
	}
	cause := finding.Cause(finding.WritePending)
	if d.Plan.RemovesOtherPEM {
		cause = finding.OtherPEMHeld
	}
	i.findings.Problem = finding.New(cause, ca.Origin)
	if size := plan.Size(d.Target, d.Plan.Change); size > plan.DefaultEtcdLimit {
		i.findings.Problem = i.findings.Problem.WithEvidence(fmt.Sprintf("It would take %s, more than the %s that etcd takes by default",
			text.Bytes(size), text.Bytes(plan.DefaultEtcdLimit)))
	}
}

// keeps applies the filters that need a target's source to have been read.
func (e *evaluation) keeps(item item) bool {
	namespace, name, qualified := strings.Cut(item.Reference, "/")
	namespace, name = strings.TrimSpace(namespace), strings.TrimSpace(name)
	if e.config.Source != "" && e.config.Source != path.Join(namespace, name) && e.config.Source != item.Secret {
		return false
	}
	return e.config.Namespace == "" || e.config.Namespace == item.Namespace || qualified && e.config.Namespace == namespace ||
		slices.ContainsFunc(item.decision.Target.Fields, func(f target.Field) bool { return f.Server.Service.Namespace == e.config.Namespace })
}

// resolveUpstream resolves a target, and then the targets that its CA passes through, whether or not they were asked about.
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
