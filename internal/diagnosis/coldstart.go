package diagnosis

import (
	"context"
	"slices"

	"github.com/cainjector/cainjector/internal/cluster/kube"
	"github.com/cainjector/cainjector/internal/diagnosis/cause"
	"github.com/cainjector/cainjector/internal/diagnosis/coldstart"
	"github.com/cainjector/cainjector/internal/diagnosis/workload"
	"github.com/cainjector/cainjector/internal/target"
)

// ReadColdStart reads what some webhook configurations need in order to start. If ctx ends, the analysis is not to be used.
func ReadColdStart(ctx context.Context, client *kube.Client, targets []*target.Target, depth coldstart.Depth,
) (*coldstart.Analysis, workload.Inventory) {
	var inventory workload.Inventory
	if request := coldstart.InventoryFor(targets, depth); request.All || len(request.Services)+len(request.Hosts) > 0 {
		inventory = (&workload.Reader{Client: client}).Inventory(ctx, request)
	}
	return coldstart.Analyze(targets, inventory, ctx.Done()), inventory
}

// addColdStart gives the cases one analysis, if any needs it.
func (c Checker) addColdStart(ctx context.Context, cases []cause.Case) {
	if !slices.ContainsFunc(cases, func(found cause.Case) bool {
		return found.NeedsColdStart() || (c.Investigate || c.Thorough) && slices.ContainsFunc(found.Target.Fields, coldstart.MayBlock)
	}) {
		c.ColdStarts.expire(c.Now())
		return
	}
	analysis := c.ColdStarts.get(ctx, cases, c.Now(), func() *coldstart.Analysis { return c.readColdStart(ctx, cases) })
	for i := range cases {
		cases[i].ColdStart = analysis
	}
}

// readColdStart goes by the cases' own configurations if the others cannot be listed.
func (c Checker) readColdStart(ctx context.Context, cases []cause.Case) *coldstart.Analysis {
	targets, err := c.List.All(ctx, target.AdmissionKinds())
	for i := 0; err != nil && i < len(cases); i++ {
		targets = append(targets, &cases[i].Target.Target)
	}
	depth := coldstart.Cycles
	if c.Investigate {
		depth = coldstart.Causes
	}
	analysis, _ := ReadColdStart(ctx, c.Prober.Client, targets, depth)
	return analysis
}
