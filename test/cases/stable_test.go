package cases

import (
	"crypto/sha256"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"time"
)

// stableEpoch is what the golden files have for the time at which a case starts.
var stableEpoch = time.Date(2030, time.January, 1, 0, 0, 0, 0, time.UTC)

var (
	timestamp  = regexp.MustCompile(`\d{4}-\d\d-\d\d(T\d\d:\d\d:\d\dZ)?`)
	digestList = regexp.MustCompile(`[0-9a-f]{64}(,[0-9a-f]{64})+`)
	// unstable lists the other text that differs between two runs, and what the golden files have in its place.
	unstable = []struct {
		pattern *regexp.Regexp
		stable  string
	}{
		{regexp.MustCompile(`10\.24[45]\.\d+\.(\d+)`), "10.244.0.$1"},
		{regexp.MustCompile(`10\.96\.\d+\.\d+`), "10.96.0.10"},
		{regexp.MustCompile(`172\.1[67]\.\d+\.1`), "172.16.0.1"},
		{regexp.MustCompile(`(127\.0\.0\.1|localhost):\d{5}`), "$1:20000"},
		{regexp.MustCompile(`\b(\d+m)?\d+[sm] ago`), "5s ago"},
		{regexp.MustCompile(`(?m)  \ds$`), "  now"},
		{regexp.MustCompile(`take \d\.\d s of`), "take 8.0 s of"},
		{regexp.MustCompile(`uid="[0-9a-f-]{36}"`), `uid="1"`},
		{regexp.MustCompile(`(?:context deadline exceeded|net/http: request canceled)(?: while waiting for connection)?(?: \(Client.Timeout [^)]*\))?`), "context deadline exceeded"},
		{regexp.MustCompile(`stream ID \d+`), "stream ID 1"},
		{regexp.MustCompile(`\d{1,3}(,\d{3})+ bytes`), "N bytes"},
		{regexp.MustCompile(`\d+ bytes of other`), "N bytes of other"}, // It counts the digits of a resource version.
	}
)

// stable returns a text as the golden files have it.
func (r *run) stable(text string) string {
	replacements := []string{r.own, placeholder, r.egress.Socket, "/run/egress"}
	for name, pair := range r.pairs {
		for digest, of := range map[string]string{pair.Fingerprint(): name, pair.KeyFingerprint(): name + " key"} {
			fixed := fmt.Sprintf("%x", sha256.Sum256([]byte(of)))
			replacements = append(replacements, digest, fixed, digest[:12], fixed[:12])
		}
	}
	text = strings.NewReplacer(replacements...).Replace(text)
	text = digestList.ReplaceAllStringFunc(text, func(list string) string {
		return strings.Join(slices.Sorted(strings.SplitSeq(list, ",")), ",")
	})
	text = timestamp.ReplaceAllStringFunc(text, func(written string) string {
		if t, err := time.Parse(time.RFC3339, written); err == nil {
			return stableEpoch.Add(t.Sub(r.epoch).Round(time.Hour)).Format(time.RFC3339)
		}
		date, _ := time.Parse(time.DateOnly, written) // The pattern admits nothing else.
		return stableEpoch.Add(date.Sub(r.epoch.Truncate(day))).Format(time.DateOnly)
	})
	for _, u := range unstable {
		text = u.pattern.ReplaceAllString(text, u.stable)
	}
	return text
}
