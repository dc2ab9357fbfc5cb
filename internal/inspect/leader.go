package inspect

import (
	"context"
	"path"
	"slices"
	"time"

	"github.com/cainjector/cainjector/internal/diagnosis/cause"
	"github.com/cainjector/cainjector/internal/diagnosis/workload"
	"github.com/cainjector/cainjector/internal/finding"
)

// SetLeaderless tells a session whether it is known that no injector leads, so that no write that is due will be made.
func SetLeaderless(s *Session, leaderless bool) {
	s.leaderless = leaderless
}

func injectFix(i item) finding.Fix {
	return finding.NewFix(
		"No injector leads, so write it from here",
		finding.Command{"cainjector", "inject", path.Join(i.Kind, i.Namespace, i.Name)},
	)
}

// withInjectFix returns a report in which the servers that only wait for a write have the command that makes it.
func (e *evaluation) withInjectFix(i item, report cause.Report) cause.Report {
	report.Results = slices.Clone(report.Results)
	for n, r := range report.Results {
		if e.leaderless && r.PassesAfterWrite {
			report.Results[n].Finding = r.Finding.FixedBy(injectFix(i))
		}
	}
	return report
}

// explainMissingLeader says, of each write that is due, why no injector makes it.
func (e *evaluation) explainMissingLeader(ctx context.Context) {
	for n, i := range e.items {
		if !e.leaderless || !i.findings.Problem.Is(finding.WritePending) {
			continue
		}
		if time.Since(e.noLeaderRead) >= passingPeriod {
			reader := &workload.Reader{Client: e.config.Client, SecretsIn: func(string) bool { return false }}
			e.noLeader, e.noLeaderRead = cause.WhyNoLeader(reader.Injectors(ctx)), time.Now()
		}
		e.items[n].findings.Problem = i.findings.Problem.WithEvidence(e.noLeader...).FixedBy(injectFix(i))
	}
}
