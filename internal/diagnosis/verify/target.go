// Package verify judges whether the API server's calls to a target's servers pass, and forecasts when they will fail.
//
// Its input is the facts that packages probe and dryrun gather. Package cause then explains its verdict. It is pure.
package verify

import (
	"cmp"
	"crypto/x509"
	"reflect"
	"slices"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/cainjector/cainjector/internal/diagnosis/probe"
	"github.com/cainjector/cainjector/internal/target"
	"github.com/cainjector/cainjector/pkg/bundle"
)

// Target is a target together with what is known of its source.
type Target struct {
	target.Target
	// Planned, unless nil, are the fields after a write that is due.
	Planned []target.Field
	// Current are the certificates of the target's source, if the source has been read. Distrusted are the source's
	// certificates that are left out of Current.
	Current, Distrusted bundle.Set
	// Removals says when retention will remove retired certificates.
	Removals map[bundle.Fingerprint]time.Time
	// UntilUnused is true if retired certificates stay until no server needs them.
	UntilUnused bool

	// Serving is the tls.crt of the Secret that holds the CA, and Secret names that Secret.
	Serving bundle.Set
	Secret  string
	// Revoked are the fingerprints of public keys that are about to be distrusted.
	Revoked sets.Set[bundle.Fingerprint]

	// SelfManaged is true if the target's server writes the target's bundle. Renewals are the renewals that cert-manager has
	// planned. A check learns both from the cluster, so Equal ignores them.
	SelfManaged bool
	Renewals    []Renewal
}

// ProbeOptions says what has to be found out about the servers of some targets.
func ProbeOptions(targets []Target) map[target.Server]probe.ServerOptions {
	requests := map[target.Server]probe.ServerOptions{}
	for _, t := range targets {
		for _, server := range t.Servers() {
			r := requests[server]
			r.Unready = r.Unready || t.UntilUnused && len(t.retired()) > 0 // A retired CA stays for an unready Pod too.
			if t.Kind.Name() == target.KindAPIService {
				r.APIServices = append(r.APIServices, t.Key.Name)
			}
			requests[server] = r
		}
	}
	return requests
}

// Equal reports whether the same observations would give the same verdict on both targets. It ignores the times in Removals,
// which keep moving for as long as a retirement cannot be recorded.
func (t Target) Equal(other Target) bool {
	sameField := func(a, b target.Field) bool {
		return a.Server == b.Server && a.Empty == b.Empty && a.FailsOpen == b.FailsOpen && a.SkipsVerification == b.SkipsVerification &&
			a.Certificates.Equal(b.Certificates) && reflect.DeepEqual(a.Webhook, b.Webhook)
	}
	return slices.EqualFunc(t.Fields, other.Fields, sameField) && slices.EqualFunc(t.Planned, other.Planned, sameField) &&
		t.Current.Equal(other.Current) && t.Distrusted.Equal(other.Distrusted) && len(t.Removals) == len(other.Removals) &&
		t.UntilUnused == other.UntilUnused && t.Serving.Equal(other.Serving) && t.Secret == other.Secret &&
		t.Restart == other.Restart && t.Unavailable == other.Unavailable && t.Revoked.Equal(other.Revoked)
}

// HasServers reports whether the target has a server to check. Only the built-in kinds have servers. They are
// cluster-scoped, so a tenant cannot choose what the injector dials.
func (t Target) HasServers() bool {
	return len(t.Servers()) > 0
}

// Servers returns the target's distinct servers.
func (t Target) Servers() (servers []target.Server) {
	if !t.Kind.IsBuiltin() {
		return nil
	}
	for _, f := range t.Fields {
		if f.HasServer() && !slices.Contains(servers, f.Server) {
			servers = append(servers, f.Server)
		}
	}
	return servers
}

// FieldsOf returns the fields that call a server.
func (t Target) FieldsOf(server target.Server) []target.Field {
	return slices.DeleteFunc(slices.Clone(t.Fields), func(f target.Field) bool { return f.Server != server })
}

// withFields returns the target with just the fields that match.
func (t Target) withFields(match func(target.Field) bool) Target {
	mismatch := func(f target.Field) bool { return !match(f) }
	t.Fields, t.Planned = slices.DeleteFunc(slices.Clone(t.Fields), mismatch), slices.DeleteFunc(slices.Clone(t.Planned), mismatch)
	return t
}

// retired returns the certificates that the fields hold and the source does not.
func (t Target) retired() bundle.Set {
	return target.Content{Fields: t.Fields}.Certificates().Without(t.Current)
}

// ParseChain parses certificates as a chain. It returns nil for an empty set, or if Go rejects any certificate.
func ParseChain(certificates bundle.Set) (chain probe.Chain) {
	for _, certificate := range certificates {
		parsed, err := x509.ParseCertificate(certificate.DER)
		if err != nil {
			return nil
		}
		chain = append(chain, parsed)
	}
	return chain
}

// ServingChain parses a Secret's tls.crt. It returns nil if the certificate is a CA, and is not meant to serve any of the
// hosts.
func ServingChain(serving bundle.Set, hosts ...string) probe.Chain {
	if chain := ParseChain(serving); chain != nil && !isOnlyCA(chain[0], hosts) {
		return chain
	}
	return nil
}

// isOnlyCA reports whether a certificate is plainly a CA and not a serving certificate. CA:TRUE is not enough, since
// self-signed servers often have it too.
func isOnlyCA(c *x509.Certificate, hosts []string) bool {
	if !c.IsCA || slices.ContainsFunc(hosts, func(host string) bool {
		return c.VerifyHostname(host) == nil || strings.EqualFold(host, c.Subject.CommonName)
	}) {
		return false
	}
	cannotServe := c.KeyUsage != 0 && c.KeyUsage&(x509.KeyUsageDigitalSignature|x509.KeyUsageKeyEncipherment) == 0
	return cannotServe || len(c.DNSNames)+len(c.IPAddresses) == 0
}

// InNamespace returns the target with just the fields that call a Service of a namespace, by its name or by a URL.
func (t Target) InNamespace(namespace string) Target {
	return t.withFields(func(f target.Field) bool {
		named, _ := f.Server.NamedService()
		return cmp.Or(f.Server.Service, named).Namespace == namespace
	})
}
