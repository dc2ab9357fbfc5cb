// Package verify finds out whether the API server's calls to a target's servers pass.
package verify

import (
	"crypto/x509"
	"slices"
	"strings"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/cainjector/cainjector/internal/target"
	"github.com/cainjector/cainjector/pkg/bundle"
)

// apiServer is called through the API server's loopback client, and so not with the bundle.
var apiServer = target.Server{Service: types.NamespacedName{Namespace: metav1.NamespaceDefault, Name: "kubernetes"}, Port: 443}

// Subject is all that verifying a target needs to know of it.
type Subject struct {
	Kind *target.Kind
	// Fields are as they are now. Planned, unless nil, are the same fields after a write that is due.
	Fields, Planned []target.Field
	// Current are the certificates of the target's source, if that has been read.
	Current bundle.Set
	// Removals says when retention will remove retired certificates.
	Removals map[bundle.Fingerprint]time.Time
	// UntilUnused is true if there are retired certificates that stay until no server needs them.
	UntilUnused bool

	// Serving is the tls.crt beside the CA, and Secret names the object that holds them.
	Serving bundle.Set
	Secret  string
}

// Equal reports whether the same observations would give the same verdicts on both. It ignores the times of
// Removals, which move on for as long as a retirement cannot be recorded.
func (s Subject) Equal(other Subject) bool {
	sameField := func(a, b target.Field) bool {
		return a.Server == b.Server && a.Empty == b.Empty && a.FailsOpen == b.FailsOpen && a.SkipsVerification == b.SkipsVerification &&
			a.Certificates.Equal(b.Certificates)
	}
	return slices.EqualFunc(s.Fields, other.Fields, sameField) && slices.EqualFunc(s.Planned, other.Planned, sameField) &&
		s.Current.Equal(other.Current) && len(s.Removals) == len(other.Removals) &&
		s.UntilUnused == other.UntilUnused && s.Serving.Equal(other.Serving) && s.Secret == other.Secret
}

// HasServers reports whether there is anything to check. Only the built-in kinds, which are
// cluster-scoped, have servers: a tenant must not choose what the injector dials.
func (s Subject) HasServers() bool {
	return len(s.servers()) > 0
}

func (s Subject) servers() (servers []target.Server) {
	if !s.Kind.IsBuiltin() {
		return nil
	}
	for _, f := range s.Fields {
		if f.Server != (target.Server{}) && f.Server != apiServer && !slices.Contains(servers, f.Server) {
			servers = append(servers, f.Server)
		}
	}
	return servers
}

// retired returns the certificates that the fields hold and the source does not.
func (s Subject) retired() bundle.Set {
	return target.Content{Fields: s.Fields}.Certificates().Without(s.Current)
}

// ServingChain parses a Secret's tls.crt. It returns nil if that is not meant for a server of one of the hosts.
func ServingChain(serving bundle.Set, hosts ...string) (chain Chain) {
	for _, certificate := range serving {
		parsed, err := x509.ParseCertificate(certificate.DER)
		if err != nil {
			return nil
		}
		chain = append(chain, parsed)
	}
	if len(chain) == 0 || onlyIssues(chain[0], hosts) {
		return nil
	}
	return chain
}

// onlyIssues reports whether a certificate is plainly a CA and no server's. Self-signed servers often have CA:TRUE too.
func onlyIssues(c *x509.Certificate, hosts []string) bool {
	if !c.IsCA || slices.ContainsFunc(hosts, func(host string) bool {
		return c.VerifyHostname(host) == nil || strings.EqualFold(host, c.Subject.CommonName)
	}) {
		return false
	}
	cannotServe := c.KeyUsage != 0 && c.KeyUsage&(x509.KeyUsageDigitalSignature|x509.KeyUsageKeyEncipherment) == 0
	return cannotServe || len(c.DNSNames)+len(c.IPAddresses) == 0
}
