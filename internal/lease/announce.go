// Package lease reads and writes what a leader records on its Lease: its settings, and the revocations.
//
// The daemon writes both with each renewal. The status and inject commands read them, so that they plan as the daemon does.
package lease

import (
	"encoding/json"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/cainjector/cainjector/internal/target"
	"github.com/cainjector/cainjector/pkg/sources"
)

const (
	// leaseLabel marks the Leases that have an announcement, so that the commands can find them in any namespace.
	leaseLabel = sources.AnnotationPrefix + "injector"
	// announcementAnnotation holds an announcement as JSON.
	announcementAnnotation = sources.AnnotationPrefix + "leader"
)

// Settings are the effective values of the flags that decide what a target should hold. Later releases only add fields.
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
	// ReleaseOwnership is nil if the leader's version does not announce it. It is empty if ownership is released for no
	// kind.
	ReleaseOwnership []string `json:"releaseOwnership,omitzero"`
}

// announcement is the version and the settings that a leader publishes on its Lease.
type announcement struct {
	// Holder is the replica that wrote the announcement. If the Lease has another holder, the announcement is out of date:
	// an injector that announces nothing has taken the Lease over.
	Holder   string   `json:"holder"`
	Version  string   `json:"version"`
	Settings Settings `json:"settings"`
}

func announcementOn(lease metav1.ObjectMeta) (said announcement, found bool) {
	err := json.Unmarshal([]byte(lease.Annotations[announcementAnnotation]), &said)
	return said, err == nil
}
