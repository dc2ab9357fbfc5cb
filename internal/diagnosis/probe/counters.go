package probe

import (
	"bufio"
	"bytes"
	"cmp"
	"context"
	"fmt"
	"io"
	"strconv"

	"github.com/pkg/errors"
	"github.com/prometheus/common/expfmt"
	"github.com/prometheus/common/model"

	"github.com/cainjector/cainjector/internal/cluster/kube"
	"github.com/cainjector/cainjector/internal/target"
)

// The API server's own series on its calls. They are alpha, so any may be absent.
const (
	requestsSeries    = "apiserver_admission_webhook_request_total"
	rejectionsSeries  = "apiserver_admission_webhook_rejection_count"
	failOpenSeries    = "apiserver_admission_webhook_fail_open_count"
	durationsSeries   = "apiserver_admission_webhook_admission_duration_seconds_bucket"
	startSeries       = "process_start_time_seconds"
	conversionsSeries = "apiserver_crd_conversion_webhook_duration_seconds_count"
)

// Count is how many calls one API server has made to a webhook since it started, and how many of them failed.
type Count struct {
	Total, Failed int64
	// Within has the number of calls that took at most each of some durations, in seconds.
	Within map[float64]int64
}

// Counts are those of one API server, which its start time tells from the others.
type Counts struct {
	Started   float64
	ByWebhook map[CountKey]Count
}

// CountKey names a webhook as the API server's series do: by its kind, and its entry's name or its CRD's.
type CountKey struct {
	Kind, Name string
}

// ReadCounts returns neither counts nor an error if the client may not read the API server's metrics.
func ReadCounts(ctx context.Context, client *kube.Client) (Counts, error) {
	if allowed, err := client.Allowed(ctx, MetricsRight, ""); !allowed {
		return Counts{}, err
	}
	ctx, cancel := kube.RequestContext(ctx, kube.ReadTimeout)
	defer cancel()
	page, err := client.Stream(ctx, client.GetPath("/metrics"))
	if err != nil {
		return Counts{}, errors.Wrap(err, "reading the API server's metrics")
	}
	defer page.Close()
	return ParseCounts(page)
}

// ParseCounts keeps only the few lines that matter of a page of several megabytes.
func ParseCounts(page io.Reader) (Counts, error) {
	var wanted bytes.Buffer
	lines := bufio.NewScanner(page)
	for lines.Scan() {
		name := lines.Bytes()[:max(0, bytes.IndexAny(lines.Bytes(), "{ "))]
		switch string(name) {
		case requestsSeries, rejectionsSeries, failOpenSeries, conversionsSeries, durationsSeries, startSeries:
			fmt.Fprintf(&wanted, "%s\n", lines.Bytes())
		}
	}
	parser := expfmt.NewTextParser(model.UTF8Validation)
	families, err := parser.TextToMetricFamilies(&wanted)
	if err = cmp.Or(lines.Err(), err); err != nil {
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
			count, value := counts[key], int64(series.GetUntyped().GetValue())
			// A watch cache's conversions of no objects count as successes, so only failures say anything of a CRD.
			if name == requestsSeries || labels["succeeded"] == "false" {
				count.Total += value
			}
			if name == failOpenSeries || labels["error_type"] == "calling_webhook_error" || labels["succeeded"] == "false" {
				count.Failed += value
			}
			if limit, err := strconv.ParseFloat(labels["le"], 64); err == nil {
				if count.Within == nil {
					count.Within = map[float64]int64{}
				}
				count.Within[limit] += value
			}
			counts[key] = count
		}
	}
	return Counts{Started: started, ByWebhook: counts}, nil
}
