package status

import (
	"fmt"
	"strings"

	"github.com/cainjector/cainjector/internal/diagnosis/verify"
	"github.com/cainjector/cainjector/internal/inspect"
	"github.com/cainjector/cainjector/internal/text"
)

// summary returns the last line of the page.
func (r statusReport) summary() string {
	var sentences []string
	switch {
	case len(r.Trusting) > 0:
		sentences = r.proofSummary()
	case len(r.Targets) == 0 && r.unlisted:
		sentences = []string{"No target could be checked."}
	case len(r.Targets) == 0 && r.Filters != nil:
		sentences = []string{"No target matches."}
	case len(r.Targets) == 0 && r.audited:
		sentences = []string{"No targets found."}
	case len(r.Targets) == 0:
		sentences = []string{"No annotated targets found."}
	default:
		sentences = []string{text.Count(len(r.Targets), "target") + ": " + r.tally() + "."}
	}
	if unlisted := r.Excluded - r.count(func(s inspect.TargetStatus) bool { return s.Class == inspect.Excluded }); unlisted > 0 {
		sentences = append(sentences, fmt.Sprintf("--exclude left out %s.", text.Count(unlisted, "target")))
	}
	if r.Accepted > 0 {
		sentences = append(sentences, fmt.Sprintf("--accept left out %s.", text.Count(r.Accepted, "finding")))
	}
	if uncalled := r.uncalled(); uncalled > 0 && r.called && len(r.Trusting) == 0 {
		sentences = append(sentences, fmt.Sprintf("No real call reached the handler of %s.", text.Count(uncalled, "webhook")))
	}
	if left := r.leftOut(); len(left) > 0 && len(r.Trusting) == 0 {
		sentences = append(sentences, "Left out: "+strings.Join(left, "; ")+".")
	}
	return strings.Join(sentences, " ")
}

// uncalled counts the webhooks that no real call has reached, among the targets that do not fail.
func (r statusReport) uncalled() (n int) {
	for _, s := range r.Targets {
		for _, call := range s.Calls {
			if call.Result == verify.NotCalled && !s.CallsFail() && s.Class != inspect.Accepted {
				n++
			}
		}
	}
	return n
}

// leftOut lists what the flags kept from being checked.
func (r statusReport) leftOut() (left []string) {
	if r.Unannotated > 0 {
		left = append(left, text.Count(r.Unannotated, "unannotated target")+", which --all adds")
	} else if !r.audited && !r.verified {
		left = append(left, "unannotated targets, which --all adds")
	}
	if !r.verified {
		left = append(left, "the servers, which --verify checks")
	} else if !r.called {
		left = append(left, "the real calls, which --call makes")
	}
	return left
}

// classNames has the words for each class in the summary.
var classNames = map[inspect.Class]string{
	inspect.Failing: "failing", inspect.WillFail: "will fail", inspect.NotInjected: "not injected", inspect.NotChecked: "not checked",
	inspect.Accepted: "accepted", inspect.InOrder: "in order", inspect.Excluded: "excluded", inspect.Trusting: "trusting",
}

func (r statusReport) tally() string {
	var parts []string
	for _, class := range inspect.Classes {
		if n := r.count(func(s inspect.TargetStatus) bool { return s.Class == class }); n > 0 {
			parts = append(parts, fmt.Sprint(n, " ", classNames[class]))
		}
	}
	return strings.Join(parts, ", ")
}
