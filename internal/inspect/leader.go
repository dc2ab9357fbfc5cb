package inspect

import (
	"context"
	"slices"

	"github.com/cainjector/cainjector/internal/diagnosis/cause"
	"github.com/cainjector/cainjector/internal/finding"
)

func injectFix(i Item) finding.Fix {
	return finding.NewFix("No injector leads, so write it from here", finding.Command{"cainjector", "inject", i.Path()})
}

// withInjectFix returns a report in which the servers that only wait for a write have the command that makes it.
func (e *evaluation) withInjectFix(i Item, report cause.Report) cause.Report {
	report.Results = slices.Clone(report.Results)
	for n, r := range report.Results {
		if e.Leaderless && r.PassesAfterWrite {
			report.Results[n].Finding = r.Finding.FixedBy(injectFix(i))
		}
	}
	return report
}

// explainMissingLeader says, of each write that is due, why no injector makes it.
func (e *evaluation) explainMissingLeader(ctx context.Context) {
	for n := 0; e.Leaderless && n < len(e.Items); n++ {
		e.Items[n].amend(func(pending *finding.Finding) *finding.Finding {
			why, _ := e.recent.noLeader.Do(struct{}{}, func() ([]string, error) { return cause.WhyNoLeader(e.recent.reader.Injectors(ctx)), nil })
			return pending.WithEvidence(why...).FixedBy(injectFix(e.Items[n]))
		}, finding.WritePending)
	}
}
