// Package sources reads the CA that a target's annotation names. It has the Source interface, and the built-in sources.
//
// The resolver picks a Source for each target, and hands it a Getter. A Source reads objects only through that Getter and
// has no watch code, so the same Source serves the daemon, status and check.
package sources

import (
	"context"
	"time"

	"k8s.io/client-go/rest"

	"github.com/cainjector/cainjector/pkg/bundle"
)

// Source reads the CA that an annotation on a target asks for. It must be safe for concurrent use.
type Source interface {
	Info() Info
	// Read returns a *Refusal if a person has to act. Any other error is retried.
	// Errors from the Getter can be returned as they are.
	Read(ctx context.Context, objects Getter, request Request) (CA, error)
}

// Info describes a Source.
type Info struct {
	// Name identifies the source in flags and reports.
	Name string
	// Annotation is the key that selects the source on a target.
	Annotation string
	// Switch marks an annotation whose value is "true" or "false". "false" does not select the source.
	Switch bool
	// Poll is how often to read the source again. A source needs it if it reads anything but the Getter's objects.
	Poll time.Duration
}

// Request is what a target asks of a Source.
type Request struct {
	// Value is the value of the source's annotation, without surrounding space.
	Value string
	// Key is the key of a Secret or ConfigMap that holds the CA.
	Key string
}

// CA is what a Source found. The caller judges whether it is fit to inject.
type CA struct {
	bundle.Contents
	// Origin names the data in messages, such as `key "ca.crt" of Secret default/ca`.
	Origin string
	// Holder is the object that holds the CA, or nil if no object does. Its annotations can set the retention and admit
	// other namespaces. It must be the last object that Read got from the Getter.
	Holder *Object
	// Field is the path to the data within Holder.
	Field []string
}

// Builtin returns the built-in sources in order of precedence. config supplies the API server's CA.
// A source for which enabled is false reads nothing and refuses the targets that ask for it.
// A nil enabled means all.
func Builtin(config *rest.Config, enabled func(name string) bool) []Source {
	if enabled == nil {
		enabled = func(string) bool { return true }
	}
	all := []Source{
		secretSource{suggestCertificate: enabled(certificateName)},
		certificateSource{suggestSecret: enabled(secretName)},
		kubeconfigSource{data: config.CAData, file: config.CAFile},
		configMapSource{},
		trustBundleSource{},
	}
	for i, source := range all {
		if !enabled(source.Info().Name) {
			all[i] = disabled{source}
		}
	}
	return all
}

// disabled stands in for a source that is turned off. It keeps the source's precedence, so that turning a source off never
// gives a target the CA of another annotation.
type disabled struct{ Source }

func (d disabled) Read(context.Context, Getter, Request) (CA, error) {
	info := d.Info()
	return CA{}, Refuse(ReasonDisabled, "%s asks for the %s source, which is disabled", info.Annotation, info.Name).
		WithFix("Enable the %s source with --sources, or use another source", info.Name)
}
