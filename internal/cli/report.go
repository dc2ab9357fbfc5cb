package cli

import (
	"encoding/json"
	"fmt"
	"io"
	"slices"
	"time"

	"github.com/pkg/errors"
	"sigs.k8s.io/yaml"

	"github.com/cainjector/cainjector/internal/text"
	"github.com/cainjector/cainjector/pkg/injector"
	"github.com/cainjector/cainjector/pkg/sources"
)

// report is the outcome of one run of status. docs/status.md describes its JSON form.
type report struct {
	OK      bool              `json:"ok"`
	Targets []injector.Status `json:"targets"`
	evidence

	// done counts the targets that are in order.
	done int
}

func newReport(statuses []injector.Status, strict bool) report {
	r := report{Targets: append([]injector.Status{}, statuses...)} // [] and not null
	for _, s := range statuses {
		if s.OK() && (!strict || len(s.Warnings)+len(s.Notes) == 0) {
			r.done++
		}
	}
	r.OK = r.done == len(statuses)
	return r
}

// incomplete returns an error if something could not be looked at.
func (r report) incomplete() error {
	var unread, unchecked int
	for _, s := range r.Targets {
		if s.State == injector.StateUnknown && len(r.Trusting) == 0 { // What a target holds is known without its source.
			unread++
		}
		if slices.ContainsFunc(serverProblems(s), func(p *sources.Refusal) bool { return p.Reason == injector.ReasonServerNotChecked }) {
			unchecked++
		}
	}
	var errs []error
	for _, message := range r.Errors {
		errs = append(errs, errors.New(message))
	}
	if unread > 0 {
		errs = append(errs, errors.Errorf("you may not read the source of %s", text.Count(unread, "target")))
	}
	if unchecked > 0 {
		errs = append(errs, errors.Errorf("the servers of %s could not be checked", text.Count(unchecked, "target")))
	}
	return aggregate(errs...)
}

func serverProblems(s injector.Status) (problems []*sources.Refusal) {
	if s.Verification != nil {
		for _, server := range s.Verification.Servers {
			if server.Problem != nil {
				problems = append(problems, server.Problem)
			}
		}
	}
	return problems
}

func (r report) progress() string {
	if len(r.Trusting) > 0 {
		return "it is still trusted by " + text.Count(len(r.Targets), "object")
	}
	goal := "injected"
	if slices.ContainsFunc(r.Targets, func(s injector.Status) bool { return s.Verification != nil || s.State == injector.StateUnmanaged }) {
		goal = "in order"
	}
	return fmt.Sprintf("%d of %s %s", r.done, text.Count(len(r.Targets), "target"), goal)
}

// printer prints a report.
type printer func(w io.Writer, r report, now time.Time) error

// newPrinter returns the printer for a value of --output.
func newPrinter(format string, verified bool) (printer, error) {
	columns := baseColumns
	if verified {
		columns = slices.Concat(columns, verifyColumns)
	}
	switch format {
	case "wide":
		columns = slices.Concat(columns, wideColumns)
		fallthrough
	case "":
		return func(w io.Writer, r report, now time.Time) error { return printTable(w, r, columns, now) }, nil
	case "json":
		return func(w io.Writer, r report, _ time.Time) error { return printJSON(w, r) }, nil
	case "yaml":
		return func(w io.Writer, r report, _ time.Time) error { return printYAML(w, r) }, nil
	}
	return nil, errors.Errorf("--output is %q and must be wide, json or yaml", format)
}

func printJSON[T any](w io.Writer, value T) error {
	encoder := json.NewEncoder(w)
	encoder.SetIndent("", "  ")
	encoder.SetEscapeHTML(false)
	return errors.WithStack(encoder.Encode(value))
}

func printYAML[T any](w io.Writer, value T) error {
	data, err := yaml.Marshal(value)
	if err == nil {
		_, err = w.Write(data)
	}
	return errors.WithStack(err)
}
