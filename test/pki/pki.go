// Package pki makes certificates for tests. The product does not link it.
package pki

import (
	"bytes"
	"crypto"
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/rsa"
	"crypto/sha256"
	"crypto/tls"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/hex"
	"encoding/pem"
	"math/big"
	"net"
	"net/url"
	"slices"
	"time"
)

// KeyMarks are the first bytes of a private key from this package in three encodings: PEM, the PEM block's content, and a
// Secret's base64 data.
var KeyMarks = []string{"BEGIN PRIVATE KEY", "MIGHAgEAMBMG", "LS0tLS1CRUdJTiBQUklWQVRF"}

// Pair is a certificate and its private key.
type Pair struct {
	*x509.Certificate
	key crypto.Signer
	// chain holds the intermediates that a server sends after the certificate.
	chain [][]byte
}

// NewCA returns a CA that is valid for a year.
func NewCA(name string) *Pair {
	return NewCABetween(name, time.Now().Add(-time.Hour), time.Now().AddDate(1, 0, 0))
}

// NewCABetween returns a CA with the given validity.
func NewCABetween(name string, notBefore, notAfter time.Time) *Pair {
	return sign(nil, &x509.Certificate{
		Subject: pkix.Name{CommonName: name}, NotBefore: notBefore, NotAfter: notAfter,
		IsCA: true, BasicConstraintsValid: true, KeyUsage: x509.KeyUsageCertSign,
	})
}

// SelfSigned returns a serving certificate that signs itself and is no CA.
func SelfSigned(hosts ...string) *Pair {
	return sign(nil, leaf(hosts))
}

// Issue returns a serving certificate for names and addresses.
func (p *Pair) Issue(hosts ...string) *Pair {
	return sign(p, leaf(hosts))
}

func leaf(hosts []string) *x509.Certificate {
	template := &x509.Certificate{
		Subject: pkix.Name{CommonName: hosts[0]}, NotBefore: time.Now().Add(-time.Hour), NotAfter: time.Now().AddDate(0, 3, 0),
		KeyUsage: x509.KeyUsageDigitalSignature, ExtKeyUsage: []x509.ExtKeyUsage{x509.ExtKeyUsageServerAuth},
	}
	for _, host := range hosts {
		if ip := net.ParseIP(host); ip != nil {
			template.IPAddresses = append(template.IPAddresses, ip)
		} else {
			template.DNSNames = append(template.DNSNames, host)
		}
	}
	return template
}

// Option changes a certificate before it is signed.
type Option func(*x509.Certificate)

// IssueWith returns a serving certificate for a host, changed by options. With a nil receiver it signs itself.
func (p *Pair) IssueWith(host string, options ...Option) *Pair {
	template := leaf([]string{host})
	for _, option := range options {
		option(template)
	}
	return sign(p, template)
}

// AsCA turns a serving certificate into a CA that only issues.
func AsCA(c *x509.Certificate) {
	c.IsCA, c.BasicConstraintsValid, c.KeyUsage, c.ExtKeyUsage, c.DNSNames = true, true, x509.KeyUsageCertSign, nil, nil
}

// AsSPIFFE turns a serving certificate into the kind of certificate that a service mesh gives its sidecar.
func AsSPIFFE(c *x509.Certificate) {
	c.Subject, c.DNSNames, c.URIs = pkix.Name{}, nil, []*url.URL{{Scheme: "spiffe", Host: "cluster.local", Path: "/ns/shop/sa/hook"}}
}

// Between sets the validity, relative to now.
func Between(notBefore, notAfter time.Duration) Option {
	return func(c *x509.Certificate) {
		c.NotBefore, c.NotAfter = time.Now().Add(notBefore), time.Now().Add(notAfter)
	}
}

// Sending returns the pair as a server that also sends the intermediates.
func (p *Pair) Sending(intermediates ...*Pair) *Pair {
	sending := *p
	for _, intermediate := range intermediates {
		sending.chain = append(sending.chain, intermediate.Raw)
	}
	return &sending
}

// Chain returns the certificates that a server with the pair presents.
func (p *Pair) Chain() []*x509.Certificate {
	return append([]*x509.Certificate{p.Certificate}, must(x509.ParseCertificates(slices.Concat(p.chain...)))...)
}

// Patched returns the certificate as PEM, with some bytes of its encoding replaced. It makes certificates that crypto/x509
// refuses to create. Their signatures are invalid.
func (p *Pair) Patched(from, to string) string {
	der := bytes.Replace(p.Raw, []byte(from), []byte(to), 1)
	return string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: der}))
}

// NegativeSerial returns the PEM of a CA that Go accepted before 1.23, and rejects since.
func NegativeSerial(name string) string {
	ca := (*Pair)(nil).IssueWith(name, AsCA, func(c *x509.Certificate) { c.SerialNumber = big.NewInt(0x7a7b7c7d) })
	return ca.Patched("\x7a\x7b\x7c\x7d", "\xfa\x7b\x7c\x7d")
}

func sign(issuer *Pair, template *x509.Certificate) *Pair {
	key := must(ecdsa.GenerateKey(elliptic.P256(), rand.Reader))
	if issuer == nil {
		issuer = &Pair{Certificate: template, key: key}
	}
	der := must(x509.CreateCertificate(rand.Reader, template, issuer.Certificate, key.Public(), issuer.key))
	return &Pair{Certificate: must(x509.ParseCertificate(der)), key: key}
}

// must panics on an error. It wraps calls that fail only if this package has a bug.
func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

// PEM returns the certificate.
func (p *Pair) PEM() string {
	return string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: p.Raw}))
}

// KeyPEM returns the private key.
func (p *Pair) KeyPEM() string {
	return string(pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: must(x509.MarshalPKCS8PrivateKey(p.key))}))
}

// Fingerprint returns the certificate's SHA-256 digest in hexadecimal.
func (p *Pair) Fingerprint() string {
	digest := sha256.Sum256(p.Raw)
	return hex.EncodeToString(digest[:])
}

// KeyFingerprint returns the SHA-256 digest of the public key, in hexadecimal.
func (p *Pair) KeyFingerprint() string {
	digest := sha256.Sum256(p.RawSubjectPublicKeyInfo)
	return hex.EncodeToString(digest[:])
}

// Renewed returns another self-signed certificate for the same name and key.
func (p *Pair) Renewed() *Pair {
	template := *p.Certificate
	template.SerialNumber = nil
	der := must(x509.CreateCertificate(rand.Reader, &template, &template, p.key.Public(), p.key))
	return &Pair{Certificate: must(x509.ParseCertificate(der)), key: p.key}
}

// TLS returns the pair as a server presents it.
func (p *Pair) TLS() *tls.Certificate {
	return &tls.Certificate{Certificate: append([][]byte{p.Raw}, p.chain...), PrivateKey: p.key}
}

// Pool returns a pool that trusts only the certificate.
func (p *Pair) Pool() *x509.CertPool {
	pool := x509.NewCertPool()
	pool.AddCert(p.Certificate)
	return pool
}

// Bundle returns the certificates one after another.
func Bundle(pairs ...*Pair) string {
	var bundle []byte
	for _, pair := range pairs {
		bundle = append(bundle, pair.PEM()...)
	}
	return string(bundle)
}

// WithWeakKey returns the PEM of a CA that has the pair's name, and an RSA key of 512 bits, which Go refuses to use.
func (p *Pair) WithWeakKey() string {
	weak := &rsa.PublicKey{N: new(big.Int).SetBit(big.NewInt(1), 511, 1), E: 65537}
	template := &x509.Certificate{
		Subject: p.Subject, NotBefore: p.NotBefore, NotAfter: p.NotAfter, IsCA: true, BasicConstraintsValid: true, KeyUsage: p.KeyUsage,
	}
	der := must(x509.CreateCertificate(rand.Reader, template, p.Certificate, weak, p.key))
	return string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: der}))
}
