package diagnosis

import (
	"context"
	"slices"

	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/cainjector/cainjector/internal/cluster/kube"
	"github.com/cainjector/cainjector/internal/diagnosis/cause"
	"github.com/cainjector/cainjector/internal/diagnosis/coldstart"
	"github.com/cainjector/cainjector/internal/diagnosis/workload"
	"github.com/cainjector/cainjector/internal/target"
)

// ReadColdStart reads what some webhook configurations need in order to start, or with all, the whole cluster.
func ReadColdStart(ctx context.Context, client *kube.Client, targets []*target.Target, all bool) (*coldstart.Analysis, workload.Inventory) {
	served := sets.New[types.NamespacedName]()
	for _, t := range targets {
		for _, f := range t.Fields {
			if service := coldstart.ServiceOf(f); service.Name != "" && coldstart.MayBlock(f) {
				served.Insert(service)
			}
		}
	}
	var inventory workload.Inventory
	if all || len(served) > 0 {
		inventory = (&workload.Reader{Client: client}).Inventory(ctx, served.UnsortedList(), all)
	}
	return coldstart.Analyze(targets, inventory), inventory
}

// addColdStart gives the cases one analysis, if any needs it. If the configurations cannot be listed, it goes by the cases' own.
func (c Checker) addColdStart(ctx context.Context, cases []cause.Case) {
	if !slices.ContainsFunc(cases, func(found cause.Case) bool {
		return found.NeedsColdStart() || (c.Investigate || c.Thorough) && slices.ContainsFunc(found.Target.Fields, coldstart.MayBlock)
	}) {
		return
	}
	targets, err := c.List.All(ctx, target.AdmissionKinds())
	for i := 0; err != nil && i < len(cases); i++ {
		targets = append(targets, &cases[i].Target.Target)
	}
	analysis, _ := ReadColdStart(ctx, c.Prober.Client, targets, false)
	for i := range cases {
		cases[i].ColdStart = analysis
	}
}
