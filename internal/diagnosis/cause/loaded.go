package cause

import (
	"maps"
	"slices"
	"time"

	"github.com/cainjector/cainjector/internal/diagnosis/probe"
	"github.com/cainjector/cainjector/internal/diagnosis/verify"
	"github.com/cainjector/cainjector/internal/diagnosis/workload"
	"github.com/cainjector/cainjector/internal/finding"
	"github.com/cainjector/cainjector/internal/target"
)

// storedCertificate is a certificate for the server's name, in a Secret.
type storedCertificate struct {
	// secret names the Secret, as in "Secret shop/tls".
	secret string
	chain  probe.Chain
	// mount is nil for the target's source, which the Pod is not known to mount.
	mount *workload.Mount
}

func (s *storedCertificate) isMounted() bool {
	return s != nil && s.mount != nil
}

// mountedCertificates returns the certificates in the Pod's mounted Secrets that cover the name which the API server calls.
func (f endpointFacts) mountedCertificates() (found []*storedCertificate) {
	if f.pod == nil {
		return nil
	}
	for _, mount := range f.pod.Mounts {
		if mount.Secret == nil {
			continue
		}
		// Go through the keys backwards, so that tls.crt comes before ca.crt. A self-signed certificate is under both keys,
		// and a server reads tls.crt.
		for _, key := range slices.Backward(slices.Sorted(maps.Keys(mount.Secret.Certificates))) {
			if len(mount.Keys) > 0 && !slices.Contains(mount.Keys, key) {
				continue
			}
			if chain := verify.ParseChain(mount.Secret.Certificates[key]); chain != nil && verify.NameFault(chain[0], f.Server.Host()) == nil {
				found = append(found, &storedCertificate{secret: "Secret " + mount.Secret.Key.String(), chain: chain, mount: &mount})
				break
			}
		}
	}
	return found
}

// presented returns the mounted certificate that the Pod presents, or nil.
func (f endpointFacts) presented() *storedCertificate {
	for _, s := range f.mountedCertificates() {
		if f.Endpoint.Chain != nil && s.chain[0].Equal(f.Endpoint.Chain[0]) {
			return s
		}
	}
	return nil
}

// passes reports whether calls would pass if the server presented a chain.
func (f endpointFacts) passes(chain probe.Chain) bool {
	return !slices.ContainsFunc(f.target.FieldsOf(f.Server), func(field target.Field) bool {
		return field.IsCalled() && verify.JudgeField(chain, field, f.now).Fault != nil
	})
}

// unloaded returns a stored certificate that would pass and that the endpoint has not loaded, or nil. It prefers a Secret
// that the Pod mounts to the target's source. A Pod that presents a mounted certificate is up to date, whatever the source
// holds.
func (f endpointFacts) unloaded() *storedCertificate {
	if f.Endpoint.Chain == nil || f.presented() != nil || verify.IsMeshCertificate(f.Endpoint.Chain[0]) {
		return nil
	}
	candidates := f.mountedCertificates()
	if chain := verify.ServingChain(f.target.Serving, f.Server.Host()); chain != nil && !chain[0].Equal(f.Endpoint.Chain[0]) {
		candidates = append(candidates, &storedCertificate{secret: f.target.Secret, chain: chain})
	}
	for _, s := range candidates {
		if f.passes(s.chain) {
			return s
		}
	}
	return nil
}

func mountNotLoaded(f endpointFacts) *finding.Finding {
	if !f.unloaded().isMounted() {
		return nil
	}
	return sourceNotLoaded(f)
}

func sourceNotLoaded(f endpointFacts) *finding.Finding {
	s := f.unloaded()
	if s == nil || f.passes(f.Endpoint.Chain) {
		return nil
	}
	found := f.notLoaded(s).WithFixFirst(f.admitOwnPods())
	if f.mayYetLoad(s) {
		return found.WithEvidence("The Secret changed less than two minutes ago, so a server that reloads it may recover by itself")
	}
	return found
}

func (f endpointFacts) notLoaded(s *storedCertificate) *finding.Finding {
	if !s.isMounted() {
		return finding.New(finding.SourceNotLoaded, s.secret).FixedBy(f.restartFix())
	}
	found := finding.New(finding.MountNotLoaded, s.secret).FixedBy(f.restartFix())
	if s.mount.SubPath {
		return found.WithEvidence("The Secret is mounted by subPath, which the kubelet never updates").
			WithFixFirst(finding.NewFix("Mount the Secret as a directory, so that the next renewal reaches the Pod"))
	}
	return found
}

func (f endpointFacts) restartFix() finding.Fix {
	switch w := f.owner(); {
	case f.pod != nil && f.pod.Controller == "":
		return finding.NewFix("Delete the Pod and create it again, since no workload owns it")
	case w != nil && w.Operator != "":
		advice := "Delete the Pods one at a time, and wait for each replacement to be ready. " + w.Operator + " would undo a rollout restart"
		return finding.NewFix(advice, verify.DeletePod(f.Endpoint).Commands...)
	case w == nil || w.OnDelete:
		return verify.DeletePod(f.Endpoint)
	case w.Paused:
		return finding.NewFix("Resume the "+w.Describe()+", and restart it", rollout("resume", w), rollout("restart", w))
	default:
		return finding.NewFix("Restart the "+w.Describe(), rollout("restart", w))
	}
}

// isStale reports whether the endpoint's calls still pass, although its certificate has been replaced in the Secret.
func (f endpointFacts) isStale(unloaded *storedCertificate) bool {
	return unloaded != nil && !f.Fails() && !f.Forecast.FailsAt.IsZero()
}

// changed returns when the certificate was stored. For a Secret that is not mounted, it uses the certificate's notBefore.
func (s *storedCertificate) changed() time.Time {
	if s.isMounted() {
		return s.mount.Secret.Changed
	}
	return s.chain[0].NotBefore
}

// mayYetLoad reports whether a certificate was stored so recently that the kubelet may not have updated the Pod's volume
// yet.
func (f endpointFacts) mayYetLoad(s *storedCertificate) bool {
	return f.now.Sub(s.changed()) < volumeDelay && (!s.isMounted() || !s.mount.SubPath)
}

// staleFinding foretells the failure of an endpoint whose calls still pass with a stale certificate.
func (f endpointFacts) staleFinding(s *storedCertificate) *finding.Finding {
	found := finding.New(finding.ServerCertificateStale).At(verify.At(f.Endpoint)).ForWebhooks(target.Entries(f.Fields))
	if f.mayYetLoad(s) && f.Forecast.FailsAt.Sub(f.now) > volumeDelay {
		return found.NarrowedTo(finding.New(finding.SecretJustRenewed, s.secret)).WithEffect(finding.Note)
	}
	return found.WithEvidence(verify.Presented(f.Endpoint.Chain, f.Forecast.FailsAt)).NarrowedTo(f.notLoaded(s)).
		WithFailureAt(f.Forecast.FailsAt).
		WithConsequence("Unless the server loads the new certificate, calls will fail from " + verify.FormatTime(f.Forecast.FailsAt))
}
