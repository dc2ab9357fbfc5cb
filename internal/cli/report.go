package cli

import (
	"cmp"
	"encoding/json"
	"fmt"
	"io"
	"path"
	"slices"
	"strconv"
	"strings"
	"text/tabwriter"
	"time"

	"github.com/pkg/errors"
	"k8s.io/apimachinery/pkg/util/duration"
	"sigs.k8s.io/yaml"

	"github.com/cainjector/cainjector/internal/text"
	"github.com/cainjector/cainjector/pkg/injector"
	"github.com/cainjector/cainjector/pkg/sources"
)

const none = "<none>"

// report is the outcome of one run of status. docs/status.md describes its JSON form.
type report struct {
	OK      bool              `json:"ok"`
	Targets []injector.Status `json:"targets"`
}

func newReport(statuses []injector.Status) report {
	return report{
		OK:      !slices.ContainsFunc(statuses, func(s injector.Status) bool { return !s.OK() }),
		Targets: append([]injector.Status{}, statuses...), // [] and not null
	}
}

func (r report) count(state injector.State) (n int) {
	for _, s := range r.Targets {
		if s.State == state {
			n++
		}
	}
	return n
}

func (r report) progress() string {
	done := slices.DeleteFunc(slices.Clone(r.Targets), func(s injector.Status) bool { return !s.OK() })
	return fmt.Sprintf("%d of %s injected", len(done), text.Count(len(r.Targets), "target"))
}

// printers are the formats of --output.
var printers = map[string]func(io.Writer, report, time.Time) error{
	"":     func(w io.Writer, r report, now time.Time) error { return printTable(w, r, false, now) },
	"wide": func(w io.Writer, r report, now time.Time) error { return printTable(w, r, true, now) },
	"json": func(w io.Writer, r report, _ time.Time) error {
		encoder := json.NewEncoder(w)
		encoder.SetIndent("", "  ")
		encoder.SetEscapeHTML(false)
		return errors.WithStack(encoder.Encode(r))
	},
	"yaml": func(w io.Writer, r report, _ time.Time) error {
		data, err := yaml.Marshal(r)
		if err == nil {
			_, err = w.Write(data)
		}
		return errors.WithStack(err)
	},
}

// printTable prints a row for each target, and then all that there is to say about each.
func printTable(w io.Writer, r report, wide bool, now time.Time) error {
	if len(r.Targets) == 0 {
		_, err := fmt.Fprintln(w, "No annotated targets found.")
		return errors.WithStack(err)
	}

	table := tabwriter.NewWriter(w, 0, 0, 3, ' ', 0)
	header := []string{"KIND", "NAME", "SOURCE", "STATE", "CAS", "EXPIRES"}
	if wide {
		header = append(header, "SUBJECTS", "FINGERPRINTS", "RETIRED")
	}
	printLine(table, header...)
	for _, s := range r.Targets {
		printLine(table, row(s, now)[:len(header)]...)
	}
	for _, s := range r.Targets {
		if lines := details(s); len(lines) > 0 {
			printLine(table)
			printLine(table, path.Join(s.Kind, s.Namespace, s.Name))
			for _, line := range lines {
				printLine(table, "  "+line)
			}
		}
	}
	return errors.WithStack(table.Flush())
}

// printLine escapes its cells: names, references and subjects are other people's text.
func printLine(w io.Writer, cells ...string) {
	printable := make([]string, len(cells))
	for i, cell := range cells {
		printable[i] = text.Printable(cell)
	}
	fmt.Fprintln(w, strings.Join(printable, "\t"))
}

func row(s injector.Status, now time.Time) []string {
	source := cmp.Or(s.Source, none)
	if s.Reference != "" {
		source += ":" + s.Reference
	}
	expires := "-"
	if s.CAExpiry.After(now) {
		expires = duration.HumanDuration(s.CAExpiry.Sub(now))
	} else if !s.CAExpiry.IsZero() {
		expires = "expired"
	}

	var subjects, fingerprints, retired []string
	for _, c := range s.Certificates {
		subjects, fingerprints = append(subjects, c.Subject), append(fingerprints, short(c))
		if c.Retired {
			retired = append(retired, short(c))
		}
	}
	return []string{
		s.Kind, path.Join(s.Namespace, s.Name), source, string(s.State), strconv.Itoa(len(s.Certificates)), expires,
		cmp.Or(strings.Join(subjects, "; "), none), cmp.Or(strings.Join(fingerprints, ","), none), cmp.Or(strings.Join(retired, ","), none),
	}
}

func details(s injector.Status) []string {
	var lines []string
	explain := func(label string, refusals ...*sources.Refusal) {
		for _, r := range refusals {
			if r != nil {
				lines = append(lines, fmt.Sprintf("%s (%s): %s.", label, r.Reason, r.Cause), "  Fix: "+r.Fix+".")
			}
		}
	}
	list := func(label string, certificates []injector.CertificateStatus) {
		for _, c := range certificates {
			lines = append(lines, fmt.Sprintf("%s: %s (%s, expires %s)", label, c.Subject, short(c), c.NotAfter.UTC().Format(time.DateOnly)))
		}
	}
	explain("Problem", s.Problem)
	if s.State == injector.StateUnknown {
		list("Holds", s.Certificates)
	}
	list("Would add", s.Add)
	list("Would drop", s.Drop)
	explain("Warning", s.Warnings...)
	explain("Note", s.Notes...)
	return lines
}

// short returns as much of a fingerprint as Events give.
func short(c injector.CertificateStatus) string {
	return fmt.Sprintf("%.12s", c.Fingerprint)
}
