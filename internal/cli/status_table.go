package cli

import (
	"bufio"
	"cmp"
	"fmt"
	"io"
	"path"
	"strconv"
	"strings"
	"text/tabwriter"
	"time"

	"github.com/pkg/errors"
	"k8s.io/apimachinery/pkg/util/duration"

	"github.com/cainjector/cainjector/internal/reason"
	"github.com/cainjector/cainjector/internal/text"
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
		{subjectsHeader, certificatesCell("; ", func(c injector.CertificateStatus) string { return c.Subject })},
	}
)

// printTable says which injector leads, prints a row for each target, and then all that there is to say about each.
func printTable(w io.Writer, r report, columns []column, now time.Time) error {
	buffered := bufio.NewWriter(w) // It keeps the first error.
	if r.Injectors != nil {
		printLine(buffered, describeLeaders(r.Injectors, now))
	}
	switch {
	case len(r.Targets) > 0:
		_ = printRows(buffered, r, columns, true, now)
	case len(r.Errors) > 0:
		printLine(buffered, "Nothing was found, but not every kind could be listed.")
	case len(r.Trusting) > 0:
		printLine(buffered, "No object trusts it.")
	default:
		printLine(buffered, "No annotated targets found.")
	}
	for _, s := range r.Targets {
		if lines := details(s); len(lines) > 0 {
			printLine(buffered)
			printLine(buffered, nameOf(s))
			for _, line := range lines {
				printLine(buffered, "  "+line)
			}
		}
	}
	return errors.WithStack(buffered.Flush())
}

func printRows(w io.Writer, r report, columns []column, header bool, now time.Time) error {
	table := tabwriter.NewWriter(w, 0, 0, 3, ' ', 0)
	cells := make([]string, len(columns))
	if header {
		for i, c := range columns {
			cells[i] = c.header
		}
		printLine(table, cells...)
	}
	for _, s := range r.Targets {
		for i, c := range columns {
			if cells[i] = c.cell(s, now); c.header != subjectsHeader {
				cells[i] = strings.ReplaceAll(cells[i], " ", `\x20`)
			}
		}
		printLine(table, cells...)
	}
	return errors.WithStack(table.Flush())
}

// nameOf returns a target as status takes it.
func nameOf(s injector.Status) string {
	return path.Join(s.Kind, s.Namespace, s.Name)
}

// printLine escapes its cells: names, references and subjects are other people's text.
func printLine(w io.Writer, cells ...string) {
	printable := make([]string, len(cells))
	for i, cell := range cells {
		printable[i] = text.Printable(cell)
	}
	fmt.Fprintln(w, strings.Join(printable, "\t"))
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

func failsInCell(s injector.Status, now time.Time) string {
	problems := serverProblems(s)
	switch {
	case s.Verification == nil:
		return "-"
	case len(problems) == 0:
		return timeLeft(s.Verification.FailsAt, now, "now")
	case reason.EffectOf(problems...) == reason.CallsFail:
		return "failing"
	}
	return "unknown"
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

func details(s injector.Status) []string {
	var lines []string
	explain := func(label string, refusals ...*reason.Finding) {
		for _, r := range refusals {
			if r != nil {
				lines = append(lines, fmt.Sprintf("%s (%s): %s.", label, r.Reason, r.Cause), "  Fix: "+r.Fix+".")
			}
		}
	}
	list := func(label string, certificates []injector.CertificateStatus) {
		for i, c := range certificates {
			if i == text.MaxListed {
				lines = append(lines, fmt.Sprintf("%s: %d more", label, len(certificates)-i))
				break
			}
			lines = append(lines, fmt.Sprintf("%s: %s (%s, expires %s)", label, c.Subject, short(c), c.NotAfter.UTC().Format(time.DateOnly)))
		}
	}
	explain("Problem", s.Trusting...)
	explain("Problem", s.Problem)
	if s.State == injector.StateUnknown {
		list("Holds", s.Certificates)
	}
	list("Would add", s.Add)
	list("Would drop", s.Drop)
	explain("Problem", serverProblems(s)...)
	explain("Warning", s.Warnings...)
	explain("Note", s.Notes...)
	if s.Adopt != "" {
		lines = append(lines, "To have it injected: `"+s.Adopt+"`")
	}
	return lines
}

// short returns enough of a fingerprint to tell certificates apart.
func short(c injector.CertificateStatus) string {
	return fmt.Sprintf("%.12s", c.Fingerprint)
}
