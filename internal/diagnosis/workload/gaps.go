package workload

import (
	"path"
	"strings"

	"github.com/pkg/errors"
	appsv1 "k8s.io/api/apps/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/util/sets"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/cainjector/cainjector/internal/cluster/kube"
	"github.com/cainjector/cainjector/internal/finding"
)

// Gaps says what could not be read.
type Gaps struct {
	MissingRights []finding.Right
	// Failed has the resources that could not be read for a reason other than a missing right. OutOfScope has the namespaces
	// whose Secrets we may not read.
	Failed, OutOfScope []string
	// Owners is true if some Pod or its owner could not be read.
	Owners bool
}

// Any reports whether there is a gap.
func (g Gaps) Any() bool {
	return len(g.MissingRights)+len(g.Failed)+len(g.OutOfScope) > 0
}

// String returns a clause for each gap.
func (g Gaps) String() string {
	var clauses []string
	for _, right := range finding.RightNames(g.MissingRights) {
		clauses = append(clauses, "the right to "+right+" is missing")
	}
	for _, resource := range g.Failed {
		clauses = append(clauses, resource+" could not be read")
	}
	for _, namespace := range g.OutOfScope {
		clauses = append(clauses, "the Secrets of namespace "+namespace+" are out of scope")
	}
	return strings.Join(clauses, ", and ")
}

// record records a failed read as a gap, unless the object merely does not exist. It reports whether the read succeeded.
func (g *Gaps) record(err error) (succeeded bool) {
	if client.IgnoreNotFound(err) == nil {
		return err == nil
	}
	var failed kube.ReadError
	errors.As(err, &failed)
	resource := path.Join(failed.Right.Resource, failed.Right.Subresource)
	if apierrors.IsForbidden(err) {
		g.Add(Gaps{MissingRights: []finding.Right{failed.Right}})
	} else {
		g.Add(Gaps{Failed: []string{resource}})
	}
	g.Owners = g.Owners || resource == "pods" || failed.Right.Group == appsv1.GroupName
	return false
}

// Add merges the gaps of another read.
func (g *Gaps) Add(other Gaps) {
	g.MissingRights = append(g.MissingRights, other.MissingRights...)
	g.Failed = sets.List(sets.New(g.Failed...).Insert(other.Failed...))
	g.OutOfScope = sets.List(sets.New(g.OutOfScope...).Insert(other.OutOfScope...))
}
