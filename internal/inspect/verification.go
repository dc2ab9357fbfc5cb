package inspect

import (
	"math"
	"time"

	"github.com/cainjector/cainjector/internal/diagnosis/cause"
	"github.com/cainjector/cainjector/internal/diagnosis/verify"
	"github.com/cainjector/cainjector/internal/target"
	"github.com/cainjector/cainjector/pkg/bundle"
	"github.com/cainjector/cainjector/pkg/sources"
)

// Verification is what a target's servers presented, judged with the bundle that it holds now.
type Verification struct {
	// Passed and Tried count the items of Servers.
	Passed int `json:"passed"`
	Tried  int `json:"tried"`
	// FailsAt is when calls to the servers that passed will start to fail, if nothing changes.
	FailsAt time.Time `json:"failsAt,omitzero"`
	// OverdueFailsAt is when calls will start to fail, assuming that each certificate that is not yet due for renewal is
	// renewed in time.
	OverdueFailsAt time.Time `json:"overdueFailsAt,omitzero"`
	// ReviewSeconds is the longest that a webhook took to answer the API server's review, in a real call.
	ReviewSeconds float64        `json:"reviewSeconds,omitempty"`
	Servers       []ServerStatus `json:"servers"`
}

// ServerStatus is the verdict on one ready endpoint, or on a Service that has no ready endpoint.
type ServerStatus struct {
	// Server is the name that the API server verifies, and the port.
	Server  string `json:"server"`
	Address string `json:"address,omitempty"`
	// Pod is NAMESPACE/NAME.
	Pod string `json:"pod,omitempty"`
	// Certificate is the certificate that the endpoint presented.
	Certificate *PresentedCertificate `json:"certificate,omitempty"`
	// RetiredCA is true if the endpoint passed, and would not pass with the source's certificates alone.
	RetiredCA bool `json:"retiredCA,omitempty"`
	// Problem is nil if the endpoint passed.
	Problem *sources.Refusal `json:"problem,omitempty"`
}

// PresentedCertificate describes a server's own certificate.
type PresentedCertificate struct {
	Subject     string             `json:"subject"`
	Issuer      string             `json:"issuer"`
	Fingerprint bundle.Fingerprint `json:"fingerprint"`
	NotAfter    time.Time          `json:"notAfter"`
}

// CallCount summarizes the real calls to a webhook.
type CallCount struct {
	// Webhook is the webhook's name. It is empty for a CRD's conversion webhook.
	Webhook string `json:"webhook,omitempty"`
	// Result is Passed, Failed, NotCalled, or Unused if the cluster serves nothing for which the webhook could be called.
	Result verify.CallResult `json:"result"`
	// Request describes the dry run that was made for the webhook. It is empty if no dry run was made.
	Request string `json:"request,omitempty"`
	// Total is how many calls one API server has made since it started, and Failed how many of those failed, open or closed.
	Total  int64 `json:"total"`
	Failed int64 `json:"failed"`
}

func newCallCount(c verify.FieldCall) CallCount {
	count := CallCount{Webhook: c.Field.Entry(), Result: c.Result, Total: c.Count.Total, Failed: c.Count.Failed()}
	if c.Request != nil {
		count.Request = c.Request.String()
	}
	return count
}

func newVerification(report cause.Diagnosis) *Verification {
	if len(report.Verdicts) == 0 {
		return nil
	}
	v := &Verification{Tried: len(report.Verdicts), FailsAt: report.Forecast.FailsAt, OverdueFailsAt: report.FirstOverdue().FailsAt}
	for _, c := range report.Calls {
		v.ReviewSeconds = max(v.ReviewSeconds, math.Ceil(c.Seconds()*1000)/1000)
	}
	for _, r := range report.Verdicts {
		server := ServerStatus{Server: r.Server.String(), Address: r.Endpoint.Address, Pod: target.DisplayName(r.Endpoint.Pod),
			RetiredCA: r.NeedsRetiredCA, Problem: r.Finding.Refusal()}
		if chain := r.Endpoint.Chain; chain != nil {
			server.Certificate = &PresentedCertificate{
				Subject: chain[0].Subject.String(), Issuer: chain[0].Issuer.String(),
				Fingerprint: bundle.FingerprintOf(chain[0].Raw), NotAfter: chain[0].NotAfter,
			}
		}
		v.Servers = append(v.Servers, server)
		if r.Finding == nil {
			v.Passed++
		}
	}
	return v
}
