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

	"github.com/cainjector/cainjector/internal/diagnose"
	"github.com/cainjector/cainjector/internal/finding"
	"github.com/cainjector/cainjector/internal/plan"
	"github.com/cainjector/cainjector/internal/reconcile"
	"github.com/cainjector/cainjector/internal/resolve"
	"github.com/cainjector/cainjector/internal/target"
	"github.com/cainjector/cainjector/internal/text"
	"github.com/cainjector/cainjector/internal/verify"
	"github.com/cainjector/cainjector/pkg/sources"
)

// maxErrorLength bounds what is repeated of the API server's messages.
const maxErrorLength = 400

// Item is how one target stands. Package injector describes the fields, in its Status.
type Item struct {
	Kind string
	Key  types.NamespacedName
	// Decision has no target if there is none by that name, and nothing else if the target is unmanaged.
	Decision                  reconcile.Decision
	State                     plan.State
	Finding                   *finding.Finding
	Warnings, Notes, Trusting []*finding.Finding
	Source, Reference, Secret string
	Adopt                     string
	CAExpiry                  time.Time

	// Servers is nil unless they were checked.
	Servers *diagnose.Report
	Calls   []Calls
}

// addRemarks files findings that decide nothing. A stale certificate has been a note in every release.
func (i *Item) addRemarks(remarks ...*finding.Finding) {
	for _, remark := range remarks {
		switch {
		case remark == nil:
		case finding.EffectOf(remark) == finding.Note || remark.Reason == finding.ServerCertificateStale:
			i.Notes = append(slices.Clip(i.Notes), remark)
		default:
			i.Warnings = append(slices.Clip(i.Warnings), remark)
		}
	}
}

// look is the state of one Look.
type look struct {
	*Session
	Result
	resolver *resolve.Resolver
}

// evaluate adds an item for each target that the filters keep.
func (l *look) evaluate(ctx context.Context, targets []*target.Target) error {
	// A cycle shows only once all its members have been resolved.
	visited := sets.New[resolve.ObjectID]()
	for _, t := range targets {
		if err := l.resolveUpstream(ctx, t, visited); err != nil {
			return err
		}
	}
	for _, t := range targets {
		item, err := l.item(ctx, t)
		switch {
		case err != nil:
			return err
		case !l.keeps(item):
		case t.Managed || l.search != nil:
			l.Items = append(l.Items, item)
		case l.Checker.Excluded.Has(t.Kind, t.Key.Name):
			l.Excluded++
		case l.Unmanaged:
			item.Adopt = l.adopters.command(ctx, t)
			l.Items = append(l.Items, item)
		case t.CallsServer():
			l.Unannotated++
		}
	}
	return nil
}

func (l *look) item(ctx context.Context, t *target.Target) (Item, error) {
	item := Item{Kind: t.Kind.Name(), Key: t.Key, Decision: reconcile.Decision{Target: t}, State: plan.StateUnmanaged}
	if t.Managed {
		resolved, err := l.resolver.Resolve(ctx, l.sources, t, l.Now)
		if err != nil {
			return Item{}, err
		}
		item.setDecision(reconcile.Decide(t, resolved, l.Now))
		if forbidden := l.sources.hidden(resolved); forbidden != nil && item.State == plan.StateRefused {
			item.State, item.Finding = plan.StateUnknown, forbidden
		}
	} else if t.CallsServer() {
		audit := verify.AuditBundles(verify.AsRead(ctx, l.Client, t.Fields), l.Now)
		item.Finding, item.CAExpiry = audit.Finding, audit.Expiry
		item.addRemarks(audit.Remarks...)
	}
	if l.Unmanaged && !l.Verify && t.Unavailable != "" { // A check of servers makes it a problem.
		item.addRemarks(finding.New(finding.APIServiceUnavailable, "The APIService is not Available: %s",
			text.ClipMiddle(t.Unavailable, maxErrorLength)).
			WithFix("Check its Service and Pods. Meanwhile discovery is incomplete, and namespaces cannot finish deleting"))
	}
	return item, nil
}

func (i *Item) setDecision(d reconcile.Decision) {
	ca, selected := d.Resolved.CA, d.Resolved.Selection
	i.Decision, i.State, i.Finding, i.CAExpiry = d, d.Plan.State, d.Plan.Finding, ca.Certificates.Expiry()
	i.Warnings, i.Notes = d.Resolved.Warnings, notes(d)
	i.addRemarks(plan.EvictionWarning(d.Plan.Change))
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
	cause := "The target is not up to date with " + ca.Origin
	if d.Plan.RemovesOtherPEM {
		cause += ", and holds PEM that is not a certificate"
	}
	if size := plan.Size(d.Target, d.Plan.Change); size > plan.DefaultEtcdLimit {
		cause += fmt.Sprintf(". It would take %s, more than the %s that etcd takes by default",
			text.Bytes(size), text.Bytes(plan.DefaultEtcdLimit))
	}
	i.Finding = finding.New(finding.WritePending, "%s", cause).
		WithFix("If this lasts, check that the injector is running and leads, and read the target's Events")
}

// keeps applies the filters that need a target's source to have been read.
func (l *look) keeps(item Item) bool {
	namespace, name, qualified := strings.Cut(item.Reference, "/")
	namespace, name = strings.TrimSpace(namespace), strings.TrimSpace(name)
	if l.Source != "" && l.Source != path.Join(namespace, name) && l.Source != item.Secret {
		return false
	}
	return l.Namespace == "" || l.Namespace == item.Key.Namespace || qualified && l.Namespace == namespace ||
		slices.ContainsFunc(item.Decision.Target.Fields, func(f target.Field) bool { return f.Server.Service.Namespace == l.Namespace })
}

// resolveUpstream resolves a target, and then the targets that its CA passes through, whether or not they were asked about.
func (l *look) resolveUpstream(ctx context.Context, t *target.Target, visited sets.Set[resolve.ObjectID]) error {
	for t != nil && t.Managed {
		visited.Insert(resolve.TargetID(t))
		resolved, err := l.resolver.Resolve(ctx, l.sources, t, l.Now)
		if err != nil || resolved.CA.Holder == nil || len(l.Targets) == 0 && l.Selector == nil {
			return err
		}
		id := resolve.SourceID(resolved.CA.Holder.Ref)
		kind := slices.IndexFunc(l.Kinds, func(k *target.Kind) bool { return k.GroupResource() == id.Resource })
		if kind < 0 || visited.Has(id) {
			return nil
		}
		visited.Insert(id)
		view, err := l.mirror(Ref{Kind: l.Kinds[kind], Key: id.Key}).View(ctx)
		if err != nil {
			return err
		}
		t = view.Items[id.Key].Target
	}
	return nil
}
