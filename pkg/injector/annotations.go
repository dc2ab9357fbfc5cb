package injector

import (
	"github.com/cainjector/cainjector/internal/plan"
	"github.com/cainjector/cainjector/internal/resolve"
	"github.com/cainjector/cainjector/internal/target"
)

// The annotations that apply whichever the source.
const (
	// KeyAnnotation, on a target, picks the key of the Secret or ConfigMap.
	KeyAnnotation = resolve.KeyAnnotation
	// RetainAnnotation, on a target or on the object that holds its CA, sets the retention.
	RetainAnnotation = resolve.RetainAnnotation
	// RetiredAnnotation, on a target, is where the injector records when certificates were retired.
	RetiredAnnotation = plan.RetiredAnnotation
	// ReleaseAnnotation, when "true" on a target, has the injector give up its field ownership after each write.
	ReleaseAnnotation = plan.ReleaseAnnotation
	// DistrustAnnotation, on a target or on the object that holds its CA, lists fingerprints that it must not hold.
	DistrustAnnotation = resolve.DistrustAnnotation
	// RestartAnnotation, "true" or "false" on a target, allows or forbids restarts of its stale servers.
	RestartAnnotation = target.RestartAnnotation
	// AllowNamespacesAnnotation, on the object that holds a CA, admits targets in other namespaces.
	AllowNamespacesAnnotation = resolve.AllowNamespacesAnnotation
)
