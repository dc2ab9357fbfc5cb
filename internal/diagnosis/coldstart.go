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

// ReadColdStart reads what the servers of some webhook configurations need in order to start, and analyses that. The
// analysis is incomplete if ctx has ended.
func ReadColdStart(
	ctx context.Context, client *kube.Client, targets []*target.Target, depth coldstart.Depth,
) (*coldstart.Analysis, workload.Inventory) {
	var inventory workload.Inventory
	if request := coldstart.InventoryFor(targets, depth); request.All || len(request.Services)+len(request.Hosts) > 0 {
		inventory = (&workload.Reader{Client: client}).Inventory(ctx, request)
	}
	return coldstart.Analyze(targets, inventory, ctx.Done()), inventory
}

// addColdStart gives all the cases the same analysis of a cold start, if any case needs the analysis.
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

// readColdStart analyses all webhook configurations. If they cannot be listed, it analyses only the cases' own
// configurations.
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
