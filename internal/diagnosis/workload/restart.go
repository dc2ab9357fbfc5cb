package workload

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"sync"
	"time"

	"github.com/pkg/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/cainjector/cainjector/internal/cluster/kube"
	"github.com/cainjector/cainjector/pkg/bundle"
	"github.com/cainjector/cainjector/pkg/sources"
)

const (
	// RestartedKey is the key of both an annotation, which holds a RestartRecord, and a label, by which the restarted
	// workloads are listed.
	RestartedKey = sources.AnnotationPrefix + "restarted"

	// restartedAtAnnotation is the annotation that kubectl rollout restart sets on a Pod template.
	restartedAtAnnotation = "kubectl.kubernetes.io/restartedAt"
	// fieldManager must not begin with "kubectl": Flux undoes what such managers write, which would be a second rollout.
	fieldManager = "cainjector"

	// defaultDeadline is the progress deadline for a workload that has no deadline of its own.
	defaultDeadline = 10 * time.Minute
	maxRecorded     = 10
)

// RestartRecord says what a workload was restarted for. It is stored in users' clusters: see docs/rotation.md before changing it.
type RestartRecord struct {
	// Fingerprints identify the certificates that the workload was restarted for, with the latest last.
	Fingerprints []bundle.Fingerprint `json:"fingerprints"`
	// Time is when the latest restart was made.
	Time time.Time `json:"time"`
}

func (r RestartRecord) with(certificate bundle.Fingerprint, now time.Time) RestartRecord {
	recorded := append(slices.Clone(r.Fingerprints), certificate)
	return RestartRecord{Fingerprints: recorded[max(0, len(recorded)-maxRecorded):], Time: now.UTC().Truncate(time.Second)}
}

// Latest returns the fingerprint of the certificate of the latest restart, or "".
func (r RestartRecord) Latest() bundle.Fingerprint {
	if len(r.Fingerprints) == 0 {
		return ""
	}
	return r.Fingerprints[len(r.Fingerprints)-1]
}

// RestartLog remembers this process's restarts, since another writer may remove the record on a workload, or the workload
// itself. The zero value is ready to use. It is safe for concurrent use.
type RestartLog struct {
	mu      sync.Mutex
	records map[objectKey]RestartRecord
}

// Add records a restart that has been made.
func (l *RestartLog) Add(w *Workload, certificate bundle.Fingerprint, now time.Time) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.records == nil {
		l.records = map[objectKey]RestartRecord{}
	}
	l.records[objectKey{w.Kind, w.Key()}] = w.Restarts.with(certificate, now)
}

// restore puts the remembered record back on a workload that has lost it. l may be nil.
func (l *RestartLog) restore(w *Workload) {
	if l == nil {
		return
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	if record, known := l.records[objectKey{w.Kind, w.Key()}]; known && !slices.Contains(w.Restarts.Fingerprints, record.Latest()) {
		w.Restarts, w.RecordUndone = record, true
	}
}

// decodeRecord reads a restart record. A damaged value counts as no record, which costs at most one more restart.
func decodeRecord(value string) (record RestartRecord) {
	if json.Unmarshal([]byte(value), &record) != nil {
		return RestartRecord{}
	}
	return record
}

// Finished reports whether all the Pods have the latest template, and are available.
func (w *Workload) Finished() bool {
	return !w.RollingOut && w.Available
}

// Restarting reports whether the latest restart has neither finished nor passed its progress deadline.
func (w *Workload) Restarting(now time.Time) bool {
	age := now.Sub(w.Restarts.Time)
	switch {
	case w.Restarts.Time.IsZero() || w.Finished():
		return false
	case w.HasDeadline && age >= 0:
		return !w.DeadlineExceeded
	}
	return age.Abs() < defaultDeadline // A time from the future must not hold up other restarts for ever.
}

// Restart does what kubectl rollout restart does, and records the certificate in the same patch.
// It fails with a conflict if the workload has changed since it was read.
func Restart(ctx context.Context, api *kube.Client, w *Workload, certificate bundle.Fingerprint, now time.Time) error {
	record, _ := json.Marshal(w.Restarts.with(certificate, now)) // It has only strings and a time.
	metadata, _ := json.Marshal(metav1.ObjectMeta{
		ResourceVersion: w.Object.ResourceVersion,
		Labels:          map[string]string{RestartedKey: "true"},
		Annotations:     map[string]string{RestartedKey: string(record)},
	})
	patch := fmt.Appendf(nil, `{"metadata":%s,"spec":{"template":{"metadata":{"annotations":{%q:%q}}}}}`,
		metadata, restartedAtAnnotation, now.UTC().Format(time.RFC3339))
	ctx, cancel := kube.RequestContext(ctx, kube.WriteTimeout)
	defer cancel()
	object := &metav1.PartialObjectMetadata{ObjectMeta: metav1.ObjectMeta{Namespace: w.Object.Namespace, Name: w.Object.Name}}
	object.SetGroupVersionKind(w.Object.GroupVersionKind())
	err := api.Objects.Patch(ctx, object, client.RawPatch(types.MergePatchType, patch), client.FieldOwner(fieldManager))
	return errors.Wrapf(err, "patching %s", w)
}

// ListRestarted returns the workloads of all namespaces that have ever been restarted.
func ListRestarted(ctx context.Context, api *kube.Client) (all []*Workload, _ error) {
	for _, kind := range kindNames {
		found, err := kinds[kind].list(ctx, api, client.HasLabels{RestartedKey})
		if err != nil {
			return nil, errors.Wrapf(err, "listing %ss", kind)
		}
		all = append(all, found...)
	}
	return all, nil
}
