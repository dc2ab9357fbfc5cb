package inspect

import (
	"context"
	"slices"

	"github.com/cainjector/cainjector/internal/diagnosis/cause"
	"github.com/cainjector/cainjector/internal/diagnosis/coldstart"
	"github.com/cainjector/cainjector/internal/diagnosis/workload"
	"github.com/cainjector/cainjector/internal/finding"
	"github.com/cainjector/cainjector/internal/inject/plan"
)

// explainMissingLeader adds to each pending write why no injector makes that write. If an injector is installed and scaled
// to 0, it also warns on the targets that are up to date.
func (e *evaluation) explainMissingLeader(ctx context.Context) {
	for n := range e.Targets {
		i := &e.Targets[n]
		if !e.Leaderless || i.State != plan.StateInjected && i.State != plan.StateOutOfDate {
			continue
		}
		injectors, _ := e.recent.injectors.Do(struct{}{}, func() (workload.Evidence, error) { return e.recent.reader.Injectors(ctx), nil })
		scaledToZero := cause.ScaledDownInjector(injectors)
		if scaledToZero != nil && i.State == plan.StateInjected && e.search == nil {
			i.add(scaledToZero.WithConsequence("So the next change of the CA will not reach the target"))
		}
		inject := finding.NewFix("Inject the CA yourself, without the daemon", finding.Command{"cainjector", "inject", i.Path()})
		i.amend(func(pending *finding.Finding) *finding.Finding {
			switch {
			case scaledToZero == nil:
				return pending.WithEvidence(cause.WhyNoLeader(injectors)...).FixedBy(inject)
			case len(i.awaitInjection) > 0 && slices.ContainsFunc(i.Decision.Target.Fields, coldstart.MayBlock):
				return pending.Because(scaledToZero.WithFixFirst(inject)) // The failing webhook may refuse the injector's Pods.
			}
			return pending.Because(scaledToZero)
		}, finding.WritePending)
	}
}
