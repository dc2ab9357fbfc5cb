package verify

import (
	"cmp"
	"crypto/x509/pkix"
	"time"

	"github.com/cainjector/cainjector/internal/text"
)

// maxNameLength bounds what is repeated of a subject or an issuer.
const maxNameLength = 100

func nameOf(name pkix.Name) string {
	return cmp.Or(text.Clip(name.String(), maxNameLength), "(no name)")
}

func describeError(err error) string {
	return text.Clip(err.Error(), maxErrorLength)
}

// FormatTime returns a time as messages give it.
func FormatTime(t time.Time) string {
	return t.UTC().Format(time.RFC3339)
}
