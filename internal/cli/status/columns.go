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
	"github.com/cainjector/cainjector/pkg/injector"
)

const (
	none = "<none>"
	// subjectsHeader is the only column whose cells have spaces. It comes last, so that awk can split the others.
	subjectsHeader = "SUBJECTS"
)

// column is one column of the table. No cell is empty.
type column struct {
	header string
	cell   func(s injector.Status, now time.Time) string
}

var (
	baseColumns = []column{
		{"KIND", func(s injector.Status, _ time.Time) string { return s.Kind }},
		{"NAME", func(s injector.Status, _ time.Time) string { return path.Join(s.Namespace, s.Name) }},
		{"SOURCE", sourceCell},
		{"STATE", func(s injector.Status, _ time.Time) string { return string(s.State) }},
		{"CAS", func(s injector.Status, _ time.Time) string { return strconv.Itoa(len(s.Certificates)) }},
		{"EXPIRES", func(s injector.Status, now time.Time) string { return timeLeft(s.CAExpiry, now, "expired") }},
	}
	verifyColumns = []column{{"SERVERS", serversCell}, {"FAILS-IN", failsInCell}}
	wideColumns   = []column{
		{"SECRET", func(s injector.Status, _ time.Time) string { return cmp.Or(s.Secret, "-") }},
		{"RETENTION", func(s injector.Status, _ time.Time) string { return cmp.Or(s.Retention, "-") }},
		{"SET-BY", retentionFromCell},
		{"FINGERPRINTS", certificatesCell(",", func(c injector.CertificateStatus) string { return string(c.Fingerprint) })},
		{"RETIRED", certificatesCell(",", func(c injector.CertificateStatus) string {
			if !c.Retired {
				return ""
			}
			return short(c)
		})},
	}
	subjectsColumn = column{subjectsHeader, certificatesCell("; ", func(c injector.CertificateStatus) string { return c.Subject })}
	callsColumn    = column{"FAILED-CALLS", callsCell}
	reviewColumn   = column{"REVIEW", reviewCell}
	reasonColumn   = column{"REASON", reasonCell}
)

// nameOf returns a target as status takes it.
func nameOf(s injector.Status) string {
	return path.Join(s.Kind, s.Namespace, s.Name)
}

func sourceCell(s injector.Status, _ time.Time) string {
	if len(s.FieldManagers) > 0 {
		return "manager:" + strings.Join(s.FieldManagers, ",")
	}
	if s.Reference == "" {
		return cmp.Or(s.Source, none)
	}
	return s.Source + ":" + s.Reference
}

// retentionFromCell writes "the target" and "Secret a/b" as one word each.
func retentionFromCell(s injector.Status, _ time.Time) string {
	return cmp.Or(strings.ReplaceAll(strings.ToLower(strings.TrimPrefix(s.RetentionFrom, "the ")), " ", ":"), "-")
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

func serversCell(s injector.Status, _ time.Time) string {
	if s.Verification == nil {
		return "-"
	}
	return fmt.Sprintf("%d/%d", s.Verification.Passed, s.Verification.Tried)
}

// certificatesCell returns the cell that joins what describe makes of each certificate, unless that is nothing.
func certificatesCell(separator string, describe func(injector.CertificateStatus) string) func(injector.Status, time.Time) string {
	return func(s injector.Status, _ time.Time) string {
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
func short(c injector.CertificateStatus) string {
	return fmt.Sprintf("%.12s", c.Fingerprint)
}

func failsInCell(s injector.Status, now time.Time) string {
	switch v := s.Verification; {
	case s.Class == inspect.Failing:
		return "failing"
	case s.Class == inspect.NotChecked:
		return "not-checked"
	case v == nil:
		return "-"
	case !v.OverdueFailsAt.IsZero() && (v.OverdueFailsAt.Sub(now) <= verify.ExpiryNotice || v.OverdueFailsAt.Equal(v.FailsAt)):
		return timeLeft(v.OverdueFailsAt, now, "now")
	case !v.FailsAt.IsZero() && v.FailsAt.Sub(now) <= verify.ExpiryNotice: // A short-lived certificate always ends within days.
		return "not-due"
	}
	return timeLeft(s.Verification.FailsAt, now, "now")
}

func callsCell(s injector.Status, _ time.Time) string {
	if len(s.Calls) == 0 {
		return "-"
	}
	var failed, total int64
	for _, count := range s.Calls {
		failed, total = failed+count.Failed, total+count.Total
	}
	return fmt.Sprintf("%d/%d", failed, total)
}

// reviewCell gives the longest that a review of ours took.
func reviewCell(s injector.Status, _ time.Time) string {
	if s.Verification == nil || s.Verification.ReviewSeconds == 0 {
		return "-"
	}
	return fmt.Sprintf("%gs", s.Verification.ReviewSeconds)
}

// reasonCell gives the reason of the gravest finding that is more than a note.
func reasonCell(s injector.Status, _ time.Time) string {
	if gravest := inspect.FindingsOf(s).Gravest(); finding.EffectOf(gravest) > finding.Note {
		return string(gravest.Reason)
	}
	return "-"
}
