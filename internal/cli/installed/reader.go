// Package installed finds the injectors of a cluster by their Leases and their Deployments. The status and inject commands
// use it, so that they plan as the daemon would.
//
// An object that a tenant could have written may stop a write or a proof, and is never used to allow either.
package installed

import (
	"context"
	"maps"
	"slices"

	"github.com/pkg/errors"
	"github.com/spf13/pflag"
	appsv1 "k8s.io/api/apps/v1"
	coordinationv1 "k8s.io/api/coordination/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/types"

	"github.com/cainjector/cainjector/internal/cluster/kube"
	"github.com/cainjector/cainjector/internal/cluster/watch"
	"github.com/cainjector/cainjector/internal/finding"
	"github.com/cainjector/cainjector/internal/lease"
)

// noInjector is the value of --settings-from that leaves a command with its own flags.
const noInjector = "none"

// Flags let the user say which injector to believe, where the cluster leaves that in doubt.
type Flags struct {
	trustedNamespaces, ignored []string
	settingsFrom               string
}

// AddTo adds the flags to a flag set.
func (f *Flags) AddTo(fs *pflag.FlagSet) {
	fs.StringSliceVar(&f.trustedNamespaces, "lease-namespace", nil,
		"Trust the injectors' Leases and Deployments in these namespaces, without confirming them.")
	fs.StringSliceVar(&f.ignored, "ignore-lease-namespace", nil, "Disregard the unconfirmed Leases and Deployments in these namespaces.")
	fs.StringVar(&f.settingsFrom, "settings-from", "",
		"Use the settings of the injector whose Lease or Deployment is NAMESPACE/NAME. With none, use no injector's settings. "+
			"Revocations always count.")
}

// Chooses reports whether the user has said whose settings to use.
func (f *Flags) Chooses() bool {
	return f.settingsFrom != ""
}

// NamesNamespaces reports whether the user has given --lease-namespace.
func (f *Flags) NamesNamespaces() bool {
	return len(f.trustedNamespaces) > 0
}

// Reader finds the injectors, any number of times.
type Reader struct {
	Flags
	client      *kube.Client
	leases      lister[coordinationv1.Lease]
	deployments lister[appsv1.Deployment]

	hasInjectorIn kube.Once[string, bool]
	// described caches each Deployment at the generation that was last read. A daemon, too, reads its files only when it
	// starts.
	described map[types.UID]deployment
}

// NewReader returns a reader without making a request. If follow is true, the reader watches what it has listed.
func NewReader(client *kube.Client, flags Flags, follow bool) *Reader {
	r := &Reader{
		Flags: flags, client: client, described: map[types.UID]deployment{},
		leases:      lister[coordinationv1.Lease]{right: lease.ListRight, mirrors: lease.Mirrors(client)},
		deployments: lister[appsv1.Deployment]{right: deploymentsRight, mirrors: []*watch.Mirror[appsv1.Deployment]{deploymentMirror(client)}},
	}
	if !follow {
		r.leases.unfollow()
		r.deployments.unfollow()
	}
	return r
}

// SkipLeases makes the reader use only the Deployments.
func (r *Reader) SkipLeases() {
	r.leases.mirrors, r.leases.allowed = nil, new(true)
}

// Read returns what the Leases and the Deployments say now.
func (r *Reader) Read(ctx context.Context) (Injectors, error) {
	leases, leasesRead, err := r.leases.list(ctx, r.client)
	if err != nil {
		return Injectors{}, errors.Wrap(err, "listing Leases")
	}
	deployments, deploymentsRead, err := r.deployments.list(ctx, r.client)
	if err != nil {
		return Injectors{}, errors.Wrap(err, "listing Deployments")
	}
	var states []lease.State
	var all []Record
	for _, l := range leases {
		state := lease.StateOf(l, r.client.Now())
		states, all = append(states, state), append(all, leaseRecord(state))
	}
	for _, d := range deployments {
		all = append(all, r.describe(ctx, &d).record(states))
	}
	slices.SortFunc(all, compare)

	found := Injectors{flags: r.Flags, LeasesUnread: !leasesRead, DeploymentsUnread: !deploymentsRead}
	for _, record := range all {
		switch trusted, answered, err := r.trusts(ctx, record.Key.Namespace); {
		case err != nil:
			return Injectors{}, err
		case trusted:
			found.Confirmed = append(found.Confirmed, record)
		case !slices.Contains(r.ignored, record.Key.Namespace):
			found.Unconfirmed, found.RBACUnread = append(found.Unconfirmed, record), found.RBACUnread || !answered
		}
	}
	return found, nil
}

// Reset ends the watches, so that the next read is made afresh.
func (r *Reader) Reset() {
	r.leases.stop()
	r.deployments.stop()
	r.hasInjectorIn = kube.Once[string, bool]{}
	clear(r.described)
}

// lister lists the objects of one resource, if the user may.
type lister[T any] struct {
	right   finding.Right
	mirrors []*watch.Mirror[T]
	// allowed is nil until the access review has been made.
	allowed *bool
}

func (l *lister[T]) list(ctx context.Context, client *kube.Client) (items []T, allowed bool, _ error) {
	if l.allowed == nil {
		l.allowed = new(client.MayTry(ctx, l.right, ""))
	}
	if !*l.allowed {
		return nil, false, nil
	}
	for _, m := range l.mirrors {
		view, err := m.View(ctx)
		if apierrors.IsForbidden(err) {
			return nil, false, nil
		} else if err != nil {
			return nil, false, err
		}
		items = slices.AppendSeq(items, maps.Values(view.Items))
	}
	return items, true, nil
}

func (l *lister[T]) unfollow() {
	for _, m := range l.mirrors {
		m.Request = nil
	}
}

func (l *lister[T]) stop() {
	for _, m := range l.mirrors {
		m.Stop()
	}
}
