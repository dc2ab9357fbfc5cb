package injector

import (
	"context"
	"time"

	"github.com/pkg/errors"
	"k8s.io/utils/clock"

	"github.com/cainjector/cainjector/internal/target"
	"github.com/cainjector/cainjector/internal/verify"
	"github.com/cainjector/cainjector/pkg/bundle"
	"github.com/cainjector/cainjector/pkg/sources"
)

// Verification is what a target's servers presented, judged with the bundle that it holds now.
type Verification struct {
	// Passed and Tried count the items of Servers.
	Passed int `json:"passed"`
	Tried  int `json:"tried"`
	// FailsAt is when calls to the servers that passed will start to fail, if nothing changes.
	FailsAt time.Time      `json:"failsAt,omitzero"`
	Servers []ServerStatus `json:"servers"`
}

// ServerStatus is the verdict on one ready endpoint, or on a Service whose calls reach none.
type ServerStatus struct {
	// Server is the name that the API server verifies, and the port.
	Server  string `json:"server"`
	Address string `json:"address,omitempty"`
	// Pod is NAMESPACE/NAME.
	Pod string `json:"pod,omitempty"`
	// Certificate is the one that it presented.
	Certificate *PresentedCertificate `json:"certificate,omitempty"`
	// Problem is nil if it passed.
	Problem *sources.Refusal `json:"problem,omitempty"`
}

// PresentedCertificate describes a server's own certificate.
type PresentedCertificate struct {
	Subject     string             `json:"subject"`
	Issuer      string             `json:"issuer"`
	Fingerprint bundle.Fingerprint `json:"fingerprint"`
	NotAfter    time.Time          `json:"notAfter"`
}

// withReport returns the status with what a check of its servers found.
func (s Status) withReport(report verify.Report) Status {
	s.Verification = &Verification{Tried: len(report.Results), FailsAt: report.Forecast.FailsAt}
	for _, r := range report.Results {
		server := ServerStatus{Server: r.Server.String(), Address: r.Endpoint.Address, Pod: target.DisplayName(r.Endpoint.Pod),
			Problem: r.Finding}
		if chain := r.Endpoint.Chain; chain != nil {
			server.Certificate = &PresentedCertificate{
				Subject: chain[0].Subject.String(), Issuer: chain[0].Issuer.String(), Fingerprint: bundle.FingerprintOf(chain[0].Raw),
				NotAfter: chain[0].NotAfter,
			}
		}
		s.Verification.Servers = append(s.Verification.Servers, server)
		if r.Finding == nil {
			s.Verification.Passed++
		}
		if r.Stale != nil {
			s.Notes = append(s.Notes, r.Stale)
		}
	}
	s.Notes = append(s.Notes, report.Notes...)
	return s
}

// verifyAll checks the servers of the statuses, whose subjects are at the same indexes.
func verifyAll(ctx context.Context, prober verify.Prober, statuses []Status, subjects []verify.Subject, clock clock.PassiveClock) error {
	seen := prober.Probe(ctx, subjects)
	if ctx.Err() != nil { // The servers that were cut off must not be called unreachable.
		return errors.Wrap(ctx.Err(), "checking servers")
	}
	for i, subject := range subjects {
		if subject.HasServers() {
			statuses[i] = statuses[i].withReport(verify.Assess(subject, seen, clock.Now()))
		}
	}
	return nil
}
