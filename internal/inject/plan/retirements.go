package plan

import (
	"encoding/json"
	"maps"
	"time"

	"github.com/cainjector/cainjector/internal/target"
	"github.com/cainjector/cainjector/pkg/bundle"
	"github.com/cainjector/cainjector/pkg/sources"
)

// RetiredAnnotation records on a target when its certificates were retired.
const RetiredAnnotation = sources.AnnotationPrefix + "retired"

// RetirementsOf returns the times in a target's RetiredAnnotation.
func RetirementsOf(t *target.Target) bundle.Retirements {
	return decodeRetirements(t.Annotations[RetiredAnnotation])
}

// decodeRetirements reads RetiredAnnotation. A damaged value starts every retention period again, so no certificate is
// removed early.
func decodeRetirements(value string) bundle.Retirements {
	var retirements bundle.Retirements
	if json.Unmarshal([]byte(value), &retirements) != nil {
		return nil
	}
	maps.DeleteFunc(retirements, func(_ bundle.Fingerprint, since time.Time) bool { return since.IsZero() }) // JSON's null
	return retirements
}

// encodeRetirements returns the value of RetiredAnnotation, or "" if it is not needed.
// The format is stored in users' clusters: see docs/rotation.md before changing it.
func encodeRetirements(retirements bundle.Retirements) string {
	if len(retirements) == 0 {
		return ""
	}
	times := make(map[bundle.Fingerprint]string, len(retirements))
	for fingerprint, since := range retirements {
		times[fingerprint] = since.UTC().Truncate(time.Millisecond).Format(time.RFC3339Nano)
	}
	value, _ := json.Marshal(times) // A map of strings always encodes.
	return string(value)
}
