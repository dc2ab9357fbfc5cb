package workload

import (
	"strings"

	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/cainjector/cainjector/internal/finding"
)

// Gaps says what could not be read.
type Gaps struct {
	MissingRights []finding.Right
	// Failed has the resources that could not be read for another reason, and OutOfScope the namespaces whose Secrets we may not read.
	Failed, OutOfScope []string
}

// Any reports whether there is a gap.
func (g Gaps) Any() bool {
	return len(g.MissingRights)+len(g.Failed)+len(g.OutOfScope) > 0
}

// String has a clause on each gap.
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

func (g *Gaps) add(other Gaps) {
	g.MissingRights = append(g.MissingRights, other.MissingRights...)
	g.Failed = sets.List(sets.New(g.Failed...).Insert(other.Failed...))
	g.OutOfScope = sets.List(sets.New(g.OutOfScope...).Insert(other.OutOfScope...))
}
