// Command dashboard prints a promtool test that runs every query of the Grafana dashboard against samples.yaml.
package main

import (
	"cmp"
	"encoding/json"
	"log"
	"os"
	"strings"

	"github.com/pkg/errors"
	"sigs.k8s.io/yaml"
)

// variables replaces the dashboard's variables, as Grafana would.
var variables = strings.NewReplacer("$namespace", ".*", "$__rate_interval", "5m")

type expressionTest struct {
	Expr     string          `json:"expr"`
	EvalTime string          `json:"eval_time"`
	Samples  json.RawMessage `json:"exp_samples"`
}

type testGroup struct {
	Interval string           `json:"interval"`
	Series   json.RawMessage  `json:"input_series"`
	Tests    []expressionTest `json:"promql_expr_test"`
}

func main() {
	if err := run(); err != nil {
		log.Fatal(err)
	}
}

func run() error {
	var dashboard struct {
		Panels []struct {
			Title   string
			Targets []struct{ Expr string }
		}
	}
	var samples struct {
		Series json.RawMessage
		Panels map[string]json.RawMessage
	}
	if err := cmp.Or(load("deploy/helm/dashboards/cainjector.json", &dashboard), load("test/dashboard/samples.yaml", &samples)); err != nil {
		return err
	}

	group := testGroup{Interval: "1m", Series: samples.Series}
	for _, panel := range dashboard.Panels {
		for _, query := range panel.Targets {
			if samples.Panels[panel.Title] == nil {
				return errors.Errorf("samples.yaml does not say what the panel %q must show", panel.Title)
			}
			group.Tests = append(group.Tests,
				expressionTest{Expr: variables.Replace(query.Expr), EvalTime: "10m", Samples: samples.Panels[panel.Title]})
		}
	}
	if len(group.Tests) != len(samples.Panels) {
		return errors.Errorf("the dashboard has %d queries, and samples.yaml expects %d", len(group.Tests), len(samples.Panels))
	}
	return errors.WithStack(json.NewEncoder(os.Stdout).Encode(map[string][]testGroup{"tests": {group}}))
}

func load[T any](name string, into *T) error {
	data, err := os.ReadFile(name)
	if err == nil {
		err = yaml.Unmarshal(data, into)
	}
	return errors.Wrap(err, name)
}
