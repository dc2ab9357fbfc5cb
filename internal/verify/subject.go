// Package verify finds out whether the API server's calls to a target's servers pass.
package verify

import (
	"context"
	"crypto/x509"
	"reflect"
	"slices"
	"strings"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/cainjector/cainjector/internal/kube"
	"github.com/cainjector/cainjector/internal/target"
	"github.com/cainjector/cainjector/pkg/bundle"
)

// apiServer is called through the API server's loopback client, and so not with the bundle.
var apiServer = target.Server{Service: types.NamespacedName{Namespace: metav1.NamespaceDefault, Name: "kubernetes"}, Port: 443}

// Subject is all that verifying a target needs to know of it.
type Subject struct {
	Kind *target.Kind
	Name string
	// Managed, Annotations, Managers, HelmRelease, Restart and Unavailable are the target's.
	Managed                           bool
	Annotations                       map[string]string
	Managers                          target.Managers
	HelmRelease, Restart, Unavailable string
	// Fields are as they are now. Planned, unless nil, are the same fields after a write that is due.
	Fields, Planned []target.Field
	// Current are the certificates of the target's source, if that has been read.
	Current bundle.Set
	// Removals says when retention will remove retired certificates.
	Removals map[bundle.Fingerprint]time.Time
	// UntilUnused is true if retired certificates stay until no server needs them.
	UntilUnused bool

	// Serving is the tls.crt beside the CA, and Secret names the object that holds them.
	Serving bundle.Set
	Secret  string
	// Revoked are the fingerprints of public keys that are about to be distrusted.
	Revoked sets.Set[bundle.Fingerprint]
}

// NewSubject describes a target whose source has not been read.
func NewSubject(t *target.Target) Subject {
	return Subject{
		Kind: t.Kind, Name: t.Key.Name, Fields: t.Fields, Managed: t.Managed, Annotations: t.Annotations, Managers: t.Managers,
		HelmRelease: t.HelmRelease, Restart: t.Restart, Unavailable: t.Unavailable,
	}
}

// Equal reports whether the same observations would give the same verdicts on both. It ignores the times of
// Removals, which move on for as long as a retirement cannot be recorded.
func (s Subject) Equal(other Subject) bool {
	sameField := func(a, b target.Field) bool {
		return a.Server == b.Server && a.Empty == b.Empty && a.FailsOpen == b.FailsOpen && a.SkipsVerification == b.SkipsVerification &&
			a.Certificates.Equal(b.Certificates) && reflect.DeepEqual(a.Webhook, b.Webhook)
	}
	return slices.EqualFunc(s.Fields, other.Fields, sameField) && slices.EqualFunc(s.Planned, other.Planned, sameField) &&
		s.Current.Equal(other.Current) && len(s.Removals) == len(other.Removals) &&
		s.UntilUnused == other.UntilUnused && s.Serving.Equal(other.Serving) && s.Secret == other.Secret &&
		s.Restart == other.Restart && s.Unavailable == other.Unavailable && s.Revoked.Equal(other.Revoked)
}

// HasServers reports whether there is anything to check. Only the built-in kinds, which are
// cluster-scoped, have servers: a tenant must not choose what the injector dials.
func (s Subject) HasServers() bool {
	return len(s.Servers()) > 0
}

// Servers returns the distinct servers that there are to check.
func (s Subject) Servers() (servers []target.Server) {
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

// FieldsOf returns the fields that authenticate a server.
func (s Subject) FieldsOf(server target.Server) []target.Field {
	return slices.DeleteFunc(slices.Clone(s.Fields), func(f target.Field) bool { return f.Server != server })
}

// only returns the subject with just the fields that match.
func (s Subject) only(match func(target.Field) bool) Subject {
	mismatch := func(f target.Field) bool { return !match(f) }
	s.Fields, s.Planned = slices.DeleteFunc(slices.Clone(s.Fields), mismatch), slices.DeleteFunc(slices.Clone(s.Planned), mismatch)
	return s
}

// retired returns the certificates that the fields hold and the source does not.
func (s Subject) retired() bundle.Set {
	return target.Content{Fields: s.Fields}.Certificates().Without(s.Current)
}

// ParseChain returns nil for an empty set, or one that has a certificate which Go rejects.
func ParseChain(certificates bundle.Set) (chain Chain) {
	for _, certificate := range certificates {
		parsed, err := x509.ParseCertificate(certificate.DER)
		if err != nil {
			return nil
		}
		chain = append(chain, parsed)
	}
	return chain
}

// ServingChain parses a Secret's tls.crt. It returns nil if that is not meant for a server of one of the hosts.
func ServingChain(serving bundle.Set, hosts ...string) Chain {
	if chain := ParseChain(serving); chain != nil && !onlyIssues(chain[0], hosts) {
		return chain
	}
	return nil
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

// AsRead returns fields as this API server reads them. Before 1.34, a conversion bundle of white space is invalid, and not empty.
func AsRead(ctx context.Context, client *kube.Client, fields []target.Field) []target.Field {
	if !slices.ContainsFunc(fields, func(f target.Field) bool { return f.Blank && f.Empty }) || client.IsAtLeast(ctx, 34) {
		return fields
	}
	fields = slices.Clone(fields)
	for i := range fields {
		fields[i].Empty = fields[i].Empty && !fields[i].Blank
	}
	return fields
}
