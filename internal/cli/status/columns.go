package status

import (
	"cmp"
	"fmt"
	"path"
	"strconv"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/util/duration"

	"github.com/cainjector/cainjector/internal/diagnosis/verify"
	"github.com/cainjector/cainjector/internal/finding"
	"github.com/cainjector/cainjector/internal/inspect"
	"github.com/cainjector/cainjector/internal/target"
)

const (
	none = "<none>"
	// subjectsHeader is the only column whose cells have spaces. It comes last, so that awk can split the other columns.
	subjectsHeader = "SUBJECTS"
)

// column is one column of the table. No cell is empty.
type column struct {
	header string
	cell   func(s inspect.TargetStatus, now time.Time) string
}

// The default table has these columns.
var (
	targetColumn   = column{"TARGET", targetCell}
	verdictColumn  = column{"VERDICT", verdictCell}
	stateColumn    = column{"STATE", func(s inspect.TargetStatus, _ time.Time) string { return string(s.State) }}
	serversColumn  = column{"SERVERS", serversCell}
	foretoldColumn = column{"FAILS-IN", func(s inspect.TargetStatus, now time.Time) string { return timeLeft(s.Verdict.FailsAt, now, "now") }}
	reasonColumn   = column{"REASON", reasonCell}
)

// Scripts split the rows of --no-headers and -o wide by position, so add any new column after these columns.
var (
	baseColumns = []column{
		{"KIND", func(s inspect.TargetStatus, _ time.Time) string { return s.Kind }},
		{"NAME", func(s inspect.TargetStatus, _ time.Time) string { return path.Join(s.Namespace, s.Name) }},
		{"SOURCE", sourceCell},
		stateColumn,
		{"CAS", func(s inspect.TargetStatus, _ time.Time) string { return strconv.Itoa(len(s.Certificates)) }},
		{"EXPIRES", func(s inspect.TargetStatus, now time.Time) string { return timeLeft(s.CAExpiry, now, "expired") }},
	}
	verifyColumns = []column{serversColumn, {"FAILS-IN", failsInCell}}
	wideColumns   = []column{
		{"SECRET", func(s inspect.TargetStatus, _ time.Time) string { return cmp.Or(s.Secret, "-") }},
		{"RETENTION", func(s inspect.TargetStatus, _ time.Time) string { return cmp.Or(s.Retention, "-") }},
		{"SET-BY", retentionFromCell},
		{"FINGERPRINTS", certificatesCell(",", func(c inspect.CertificateStatus) string { return string(c.Fingerprint) })},
		{"RETIRED", certificatesCell(",", func(c inspect.CertificateStatus) string {
			if !c.Retired {
				return ""
			}
			return short(c)
		})},
	}
	subjectsColumn = column{subjectsHeader, certificatesCell("; ", func(c inspect.CertificateStatus) string { return c.Subject })}
	callColumns    = []column{{"FAILED-CALLS", callsCell}, {"REVIEW", reviewCell}, {"CALLED", calledCell}}
)

// targetCell names a target as the commands take it, with the short name of a built-in kind.
func targetCell(s inspect.TargetStatus, _ time.Time) string {
	for _, builtin := range target.BuiltinKinds() {
		if builtin.Name() == s.Kind {
			return builtin.ShortName() + "/" + s.Name
		}
	}
	return s.Path()
}

// verdictCell gives the target's class. A target that was deleted during a watch has no class, and gets its state.
func verdictCell(s inspect.TargetStatus, _ time.Time) string {
	return cmp.Or(string(s.Class), string(s.State))
}

func sourceCell(s inspect.TargetStatus, _ time.Time) string {
	if len(s.FieldManagers) > 0 {
		return "manager:" + strings.Join(s.FieldManagers, ",")
	}
	if s.Reference == "" {
		return cmp.Or(s.Source, none)
	}
	return s.Source + ":" + s.Reference
}

// retentionFromCell gives the origin of the retention as one word.
func retentionFromCell(s inspect.TargetStatus, _ time.Time) string {
	switch origin := s.Decision.Resolved.RetentionFrom; {
	case origin.Flag:
		return "--retain"
	case origin.Target:
		return "target"
	case origin.Holder != nil:
		return strings.ToLower(origin.Holder.Resource.Kind) + ":" + path.Join(origin.Holder.Namespace, origin.Holder.Name)
	}
	return "-"
}

func timeLeft(end, now time.Time, over string) string {
	switch {
	case end.IsZero():
		return "-"
	case end.After(now):
		return duration.HumanDuration(end.Sub(now))
	}
	return over
}

// serversCell gives how many endpoints passed, of how many were tried. The failed call of an APIService does not count as an
// endpoint.
func serversCell(s inspect.TargetStatus, _ time.Time) string {
	if s.Verification == nil {
		return "-"
	}
	tried := s.Verification.Tried
	for _, server := range s.Verification.Servers {
		if s.Kind == target.KindAPIService && server.Address == "" && tried > 1 {
			tried--
		}
	}
	return fmt.Sprintf("%d/%d", s.Verification.Passed, tried)
}

// certificatesCell returns a cell that joins the descriptions of the target's certificates. It skips empty descriptions.
func certificatesCell(separator string, describe func(inspect.CertificateStatus) string) func(inspect.TargetStatus, time.Time) string {
	return func(s inspect.TargetStatus, _ time.Time) string {
		var parts []string
		for _, c := range s.Certificates {
			if part := describe(c); part != "" {
				parts = append(parts, part)
			}
		}
		return cmp.Or(strings.Join(parts, separator), none)
	}
}

// short returns enough of a fingerprint to tell certificates apart.
func short(c inspect.CertificateStatus) string {
	return fmt.Sprintf("%.12s", c.Fingerprint)
}

func failsInCell(s inspect.TargetStatus, now time.Time) string {
	switch v := s.Verification; {
	case s.Class == inspect.Failing:
		return "failing"
	case !s.Verdict.FailsAt.IsZero():
		return timeLeft(s.Verdict.FailsAt, now, "now")
	case s.Class == inspect.NotChecked:
		return "not-checked"
	case v == nil, s.Class == inspect.Accepted:
		return "-"
	case !v.FailsAt.IsZero() && v.FailsAt.Sub(now) <= verify.ExpiryNotice: // A short-lived certificate always ends within days.
		return "not-due"
	}
	return timeLeft(s.Verification.FailsAt, now, "now")
}

// calledCell gives how many webhooks passed a real call, of how many could be called.
func calledCell(s inspect.TargetStatus, _ time.Time) string {
	results := map[verify.CallResult]int{}
	for _, call := range s.Calls {
		results[call.Result]++
	}
	return share(int64(results[verify.CallPassed]), int64(len(s.Calls)-results[verify.Unused]))
}

func callsCell(s inspect.TargetStatus, _ time.Time) string {
	var failed, total int64
	for _, count := range s.Calls {
		failed, total = failed+count.Failed, total+count.Total
	}
	return share(failed, total)
}

func share(part, whole int64) string {
	if whole == 0 {
		return "-"
	}
	return fmt.Sprintf("%d/%d", part, whole)
}

// reviewCell gives the longest that a real call took.
func reviewCell(s inspect.TargetStatus, _ time.Time) string {
	if s.Verification == nil || s.Verification.ReviewSeconds == 0 {
		return "-"
	}
	return fmt.Sprintf("%gs", s.Verification.ReviewSeconds)
}

// reasonCell gives the reason of the most urgent finding that is more than a note.
func reasonCell(s inspect.TargetStatus, _ time.Time) string {
	gravest := s.Verdict.First(func(f *finding.Finding) bool { return f.Effect > finding.Note && f.Effect != finding.Excluded })
	if gravest != nil {
		return string(gravest.Reason)
	}
	return "-"
}
