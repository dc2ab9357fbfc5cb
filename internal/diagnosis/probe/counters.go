package probe

import (
	"bufio"
	"bytes"
	"cmp"
	"context"
	"fmt"
	"io"

	"github.com/pkg/errors"
	"github.com/prometheus/common/expfmt"
	"github.com/prometheus/common/model"

	"github.com/cainjector/cainjector/internal/cluster/kube"
	"github.com/cainjector/cainjector/internal/target"
)

// The API server's own metrics on its calls. They are alpha, so any of them may be absent.
const (
	requestsSeries    = "apiserver_admission_webhook_request_total"
	rejectionsSeries  = "apiserver_admission_webhook_rejection_count"
	failOpenSeries    = "apiserver_admission_webhook_fail_open_count"
	durationsSeries   = "apiserver_admission_webhook_admission_duration_seconds_sum"
	timedSeries       = "apiserver_admission_webhook_admission_duration_seconds_count"
	conditionsSeries  = "apiserver_admission_match_condition_evaluation_errors_total"
	startSeries       = "process_start_time_seconds"
	conversionsSeries = "apiserver_crd_conversion_webhook_duration_seconds_count"
)

// Count is what one API server has counted of its calls to a webhook.
type Count struct {
	// Answered counts the calls that the webhook has allowed or denied. Total also includes the calls whose clients gave up.
	Total, Answered int64
	// FailedClosed and FailedOpen count the calls that failed.
	FailedClosed, FailedOpen int64
	// ErrorReplies counts the calls that failed open because of the server's HTTP status. NotFound counts the calls with the
	// status 404.
	ErrorReplies, NotFound int64
	// Unapplied counts the patches that did not apply, and ConditionErrors the matchConditions that could not be evaluated.
	Unapplied, ConditionErrors int64
	// Seconds is the total duration of Timed calls. Both come from one histogram. The API server collects its metrics one
	// after another, so Total can lack a call that Seconds already includes.
	Seconds float64
	Timed   int64
}

// Failed counts the calls that failed, or whose patch did not apply.
func (c Count) Failed() int64 {
	return c.FailedClosed + c.FailedOpen + c.Unapplied
}

// Since returns the increase since an earlier count.
func (c Count) Since(before Count) Count {
	return Count{
		Total: c.Total - before.Total, Answered: c.Answered - before.Answered,
		FailedClosed: c.FailedClosed - before.FailedClosed, FailedOpen: c.FailedOpen - before.FailedOpen,
		ErrorReplies: c.ErrorReplies - before.ErrorReplies, NotFound: c.NotFound - before.NotFound,
		Unapplied: c.Unapplied - before.Unapplied, ConditionErrors: c.ConditionErrors - before.ConditionErrors,
		Seconds: c.Seconds - before.Seconds, Timed: c.Timed - before.Timed,
	}
}

// add adds the value of one series. For a CRD it counts only failures, since the watch cache's conversions of no objects
// count as successes.
func (c *Count) add(name string, labels map[string]string, value float64) {
	switch n := int64(value); {
	case name == requestsSeries:
		c.Total += n
		switch {
		case labels["code"] == "200":
			c.Answered += n
		case labels["rejected"] == "true", labels["code"] == "503", labels["code"] == "400": // API servers use 503 and 400 when no reply came.
		case labels["code"] == "404":
			c.ErrorReplies, c.NotFound = c.ErrorReplies+n, c.NotFound+n
		default:
			c.ErrorReplies += n
		}
	case labels["error_type"] == "no_error":
		c.Answered += n
	case name == failOpenSeries:
		c.FailedOpen += n
	case name == durationsSeries:
		c.Seconds += value
	case name == timedSeries:
		c.Timed += n
	case name == conditionsSeries && labels["kind"] == "webhook":
		c.ConditionErrors += n
	case labels["error_type"] == "calling_webhook_error":
		c.FailedClosed += n
	case labels["error_type"] == "apiserver_internal_error" && labels["type"] == "admit":
		c.Unapplied += n
	case labels["succeeded"] == "false":
		c.Total, c.FailedClosed = c.Total+n, c.FailedClosed+n
	}
}

// Counts holds the counters of one API server. Started, its start time, tells that API server from the others.
type Counts struct {
	Started   float64
	ByWebhook map[CountKey]Count
}

// CountKey names a webhook as the API server's metrics do: by the target's kind, and the name of the webhook or of the CRD.
type CountKey struct {
	Kind, Name string
}

// KeyOf returns the key of a field's webhook.
func KeyOf(t *target.Target, f target.Field) CountKey {
	return CountKey{Kind: t.Kind.Name(), Name: cmp.Or(f.Entry(), t.Key.Name)}
}

// ReadCounts reads the API server's metrics. The error is a kube.ReadError.
func ReadCounts(ctx context.Context, client *kube.Client) (Counts, error) {
	if !client.MayTry(ctx, MetricsRight, "") {
		return Counts{}, kube.MissingRightError(MetricsRight)
	}
	ctx, cancel := kube.RequestContext(ctx, kube.ReadTimeout)
	defer cancel()
	page, err := client.Stream(ctx, client.GetPath("/metrics"))
	if err != nil {
		return Counts{}, kube.WithRight(MetricsRight, err)
	}
	defer page.Close()
	counts, err := parseCounts(page)
	return counts, kube.WithRight(MetricsRight, err)
}

// parseCounts parses the API server's metrics. It keeps only the few lines that it needs, of a page of several megabytes.
func parseCounts(page io.Reader) (Counts, error) {
	var wanted bytes.Buffer
	lines := bufio.NewScanner(page)
	for lines.Scan() {
		name := lines.Bytes()[:max(0, bytes.IndexAny(lines.Bytes(), "{ "))]
		switch string(name) {
		case requestsSeries, rejectionsSeries, failOpenSeries, conversionsSeries, durationsSeries, timedSeries, conditionsSeries, startSeries:
			fmt.Fprintf(&wanted, "%s\n", lines.Bytes())
		}
	}
	parser := expfmt.NewTextParser(model.UTF8Validation)
	families, err := parser.TextToMetricFamilies(&wanted)
	err = cmp.Or(lines.Err(), err)
	if err != nil {
		return Counts{}, errors.Wrap(err, "reading the API server's metrics")
	}

	kinds := map[string]string{"admit": target.KindMutatingWebhookConfiguration, "validating": target.KindValidatingWebhookConfiguration}
	counts := map[CountKey]Count{}
	var started float64
	for _, series := range families[startSeries].GetMetric() {
		started = series.GetUntyped().GetValue()
	}
	delete(families, startSeries)
	for name, family := range families {
		for _, series := range family.GetMetric() {
			labels := map[string]string{}
			for _, label := range series.GetLabel() {
				labels[label.GetName()] = label.GetValue()
			}
			key := CountKey{Kind: kinds[labels["type"]], Name: labels["name"]}
			if name == conversionsSeries {
				key = CountKey{Kind: target.KindCustomResourceDefinition, Name: labels["crd_name"]}
			}
			count := counts[key]
			count.add(name, labels, series.GetUntyped().GetValue())
			counts[key] = count
		}
	}
	return Counts{Started: started, ByWebhook: counts}, nil
}
