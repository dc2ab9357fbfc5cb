package cli

import (
	"io/fs"
	"os"
	"slices"
	"time"

	"github.com/pkg/errors"

	"github.com/cainjector/cainjector/internal/text"
	"github.com/cainjector/cainjector/pkg/bundle"
	"github.com/cainjector/cainjector/pkg/injector"
)

// evidence is what a report on --trusting adds, so that it can be filed.
type evidence struct {
	Time time.Time `json:"time,omitzero"`
	// Server is the API server's address.
	Server string `json:"server,omitempty"`
	// Trusting lists the fingerprints that were looked for, and Kinds where.
	Trusting []bundle.Fingerprint `json:"trusting,omitempty"`
	Kinds    []string             `json:"kinds,omitempty"`
	// Errors lists what could not be looked at.
	Errors []string `json:"errors,omitempty"`
}

// parseTrusting reads the value of --trusting: a fingerprint, or else the name of a PEM file.
func parseTrusting(value string) (injector.Revoked, error) {
	fingerprint, fingerprintErr := bundle.ParseFingerprint(value)
	if fingerprintErr == nil {
		return injector.Revoked{Fingerprints: []bundle.Fingerprint{fingerprint}}, nil
	}
	data, err := os.ReadFile(value)
	if pathErr := new(fs.PathError); errors.As(err, &pathErr) { // Its own message would repeat the value, which may be a pasted key.
		return injector.Revoked{},
			errors.Errorf("--trusting is %s, which is no file (%v) and no fingerprint (%v)", text.Quote(value), pathErr.Err, fingerprintErr)
	}

	// A bundle may hold a certificate that this Go rejects as a source, so such a one can be looked for too.
	contents := bundle.Parse(data)
	wellFormed, _ := bundle.ParseField(data)
	certificates := contents.Certificates.Union(wellFormed)
	switch {
	case contents.Broken > len(certificates)-len(contents.Certificates):
		return injector.Revoked{}, errors.Errorf("--trusting %s: the file has a PEM block that is no readable certificate", value)
	case len(certificates) == 0:
		return injector.Revoked{},
			errors.Errorf("--trusting %s: the file holds no PEM certificate; DER can be converted with `openssl x509 -inform der`", value)
	}
	return injector.Revoked{Certificates: certificates}, nil
}

// asProof turns the result of a query for revoked certificates into its report. err names the kinds that were not listed.
func (r report) asProof(env environment, revoked injector.Revoked, err error, now time.Time) report {
	r.evidence = evidence{Time: now.UTC().Truncate(time.Second), Server: env.config.Host, Trusting: slices.Clone(revoked.Fingerprints),
		Kinds: kindNames(env.options.Kinds)}
	for _, c := range revoked.Certificates {
		r.Trusting = append(r.Trusting, c.Fingerprint)
	}
	if err != nil {
		r.OK, r.Errors = false, messages(err)
	}
	return r
}
