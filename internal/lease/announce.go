// Package lease holds what a leader publishes and records on its Lease, which is its settings and the revocations,
// and reads them back for the commands.
package lease

import (
	"encoding/json"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/cainjector/cainjector/internal/target"
	"github.com/cainjector/cainjector/pkg/sources"
)

const (
	// leaseLabel marks the leases that have an announcement, so that they can be found in any namespace.
	leaseLabel = sources.AnnotationPrefix + "injector"
	// announcementAnnotation holds an announcement as JSON.
	announcementAnnotation = sources.AnnotationPrefix + "leader"
)

// Settings are the flags that shape what a target should hold, as they came out. Later releases only add fields.
type Settings struct {
	Sources             []string             `json:"sources"`
	Controllers         []string             `json:"controllers"`
	ExtraKinds          []target.Declaration `json:"extraKinds,omitempty"`
	Namespaces          []string             `json:"namespaces,omitempty"`
	IgnoreNamespaces    []string             `json:"ignoreNamespaces,omitempty"`
	Retain              string               `json:"retain"`
	Distrust            []string             `json:"distrust,omitempty"`
	VerifyInterval      metav1.Duration      `json:"verifyInterval"`
	AuditInterval       metav1.Duration      `json:"auditInterval,omitzero"`
	RestartStaleServers string               `json:"restartStaleServers,omitempty"`
	RestartDelay        metav1.Duration      `json:"restartDelay,omitzero"`
	// ReleaseOwnership is nil if the release does not announce it, and empty for no kind.
	ReleaseOwnership []string `json:"releaseOwnership,omitzero"`
}

// announcement is what a leader says of itself on its lease.
type announcement struct {
	// Holder tells whether it still applies. An injector that announces nothing may have taken the lease over.
	Holder   string   `json:"holder"`
	Version  string   `json:"version"`
	Settings Settings `json:"settings"`
}

func announcementOn(lease metav1.ObjectMeta) (said announcement, found bool) {
	err := json.Unmarshal([]byte(lease.Annotations[announcementAnnotation]), &said)
	return said, err == nil
}
