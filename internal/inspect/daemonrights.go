package inspect

import (
	"context"
	"fmt"
	"slices"

	"k8s.io/apimachinery/pkg/types"

	"github.com/cainjector/cainjector/internal/cluster/kube"
	"github.com/cainjector/cainjector/internal/diagnosis/workload"
	"github.com/cainjector/cainjector/internal/finding"
	"github.com/cainjector/cainjector/internal/target"
	"github.com/cainjector/cainjector/internal/text"
	"github.com/cainjector/cainjector/pkg/sources"
)

// daemonRights asks what the daemon's ServiceAccount may read, since RBAC is part of the daemon's scope.
type daemonRights struct {
	// account is the daemon's ServiceAccount, or zero if that is not known.
	account types.NamespacedName
	reader  *workload.Reader
	answers kube.Once[scopedRight, bool]
	// err is the error of the first access review that failed. No further review is made, since each could wait for a
	// webhook's timeout.
	err error
}

type scopedRight struct {
	finding.Right
	key types.NamespacedName
}

// refusal returns the daemon's refusal if it is known that the daemon may not read an object. Otherwise it returns nil.
func (d *daemonRights) refusal(ctx context.Context, ref sources.Ref) error {
	// A ServiceAccount that may patch no target has lost its role, or has not got the role yet. Its rights then say nothing
	// about the scope.
	patches := func(kind *target.Kind) bool {
		return d.has(ctx, finding.RightTo("patch", kind.GroupResource()), types.NamespacedName{})
	}
	if d.account.Name == "" || !slices.ContainsFunc(target.BuiltinKinds(), patches) {
		return nil
	}
	for _, verb := range []string{"list", "get"} {
		covers := func(key types.NamespacedName) bool {
			return d.has(ctx, finding.RightTo(verb, ref.Resource.GroupResource), key)
		}
		scopes := []types.NamespacedName{{}, {Namespace: ref.Namespace}, {Namespace: ref.Namespace, Name: ref.Name}}
		if !slices.ContainsFunc(scopes, covers) && d.err == nil {
			return sources.Refuse(finding.SourceForbidden, "The injector's ServiceAccount %s may not read %s", d.account, ref).
				WithFix("Grant the ServiceAccount get, list and watch on %s. For a Secret, use the chart's secretAccess", ref)
		}
	}
	return nil
}

func (d *daemonRights) has(ctx context.Context, right finding.Right, key types.NamespacedName) bool {
	allowed, _ := d.answers.Do(scopedRight{right, key}, func() (allowed bool, _ error) {
		if d.err == nil {
			allowed, d.err = d.reader.May(ctx, d.account, right, key)
		}
		return allowed, nil
	})
	return allowed
}

// noteDaemonRights tells the user if the daemon's rights could not be reviewed.
func (e *evaluation) noteDaemonRights() {
	if err := e.recent.daemon.err; err != nil {
		e.Rights = append(e.Rights, kube.MissingRights(err)...)
		e.NotChecked = append(e.NotChecked,
			fmt.Sprintf("Whether the injector may read the sources is not known: %s.", text.ClipMiddle(err.Error(), maxErrorLength)))
	}
}
