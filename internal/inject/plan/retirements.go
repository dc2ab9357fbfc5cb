package plan

import (
	"encoding/json"
	"maps"
	"time"

	"github.com/cainjector/cainjector/internal/target"
	"github.com/cainjector/cainjector/pkg/bundle"
	"github.com/cainjector/cainjector/pkg/sources"
)

// RetiredAnnotation is where the injector records on a target when certificates were retired.
const RetiredAnnotation = sources.AnnotationPrefix + "retired"

// RetirementsOf returns the times that are recorded on a target.
func RetirementsOf(t *target.Target) bundle.Retirements {
	return decodeRetirements(t.Annotations[RetiredAnnotation])
}

// decodeRetirements reads RetiredAnnotation. A damaged value restarts the clocks, which removes nothing early.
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
