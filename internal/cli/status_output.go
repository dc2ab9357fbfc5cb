package cli

import (
	"encoding/json"
	"io"
	"slices"
	"time"

	"github.com/pkg/errors"
	"sigs.k8s.io/yaml"

	"github.com/cainjector/cainjector/pkg/injector"
)

var outputFormats = []string{"wide", "name", "json", "yaml"}

// output says how status prints a report.
type output struct {
	format              string
	noHeaders, verified bool
}

func (o output) validate() error {
	if o.format != "" && !slices.Contains(outputFormats, o.format) {
		return errors.Errorf("--output is %q and must be wide, name, json or yaml", o.format)
	}
	return nil
}

// isTable reports whether each target is one line.
func (o output) isTable() bool {
	return o.format != "json" && o.format != "yaml"
}

func (o output) print(w io.Writer, r report, now time.Time) error {
	columns := baseColumns
	if o.verified {
		columns = slices.Concat(columns, verifyColumns)
	}
	switch o.format {
	case "json":
		return printJSON(w, r)
	case "yaml":
		return printYAML(w, r)
	case "name":
		return printRows(w, r, []column{{cell: func(s injector.Status, _ time.Time) string { return nameOf(s) }}}, false, now)
	case "wide":
		columns = slices.Concat(columns, wideColumns)
	}
	if o.noHeaders {
		return printRows(w, r, columns, false, now)
	}
	return printTable(w, r, columns, now)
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
