package servingcert

import (
	"bytes"
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/pem"
	"net"
	"time"

	"github.com/pkg/errors"
	corev1 "k8s.io/api/core/v1"
)

const (
	// The CA has the same name and lifetime as the CA that cert-manager's injector makes, so that each injector can take
	// over the other's Secret.
	caName     = "cert-manager-webhook-ca"
	caDuration = 365 * 24 * time.Hour

	// clockSkew is how far a certificate is backdated.
	clockSkew = time.Minute
)

// usableCA returns the CA in a Secret's data. It returns nil if the CA is missing, damaged or expired, or if an injector
// made the CA and it is due for renewal. A CA that someone else made is used until it expires, since replacing it would
// destroy its key.
func usableCA(data map[string][]byte, now time.Time) *tls.Certificate {
	ca, err := tls.X509KeyPair(data[corev1.TLSCertKey], data[corev1.TLSPrivateKeyKey])
	if err != nil || !ca.Leaf.IsCA || !now.Before(ca.Leaf.NotAfter) {
		return nil
	}
	ours := ca.Leaf.Subject.CommonName == caName && bytes.Equal(data[corev1.ServiceAccountRootCAKey], data[corev1.TLSCertKey])
	if ours && !now.Before(renewalTime(ca.Leaf.NotBefore, ca.Leaf.NotAfter)) {
		return nil
	}
	return &ca
}

// renewalTime returns the time at which two thirds of a validity period are over.
func renewalTime(from, until time.Time) time.Time {
	return until.Add(-until.Sub(from) / 3)
}

// newCA returns the data of a Secret that holds a new CA.
func newCA(now time.Time) (map[string][]byte, error) {
	ca, err := sign(nil, &x509.Certificate{
		Subject: pkix.Name{CommonName: caName}, NotBefore: now.Add(-clockSkew), NotAfter: now.Add(caDuration),
		IsCA: true, BasicConstraintsValid: true, KeyUsage: x509.KeyUsageCertSign | x509.KeyUsageDigitalSignature,
	})
	if err != nil {
		return nil, err
	}
	key, err := x509.MarshalPKCS8PrivateKey(ca.PrivateKey)
	if err != nil {
		return nil, errors.Wrap(err, "encoding the CA's key")
	}
	certificate := pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: ca.Leaf.Raw})
	return map[string][]byte{
		corev1.ServiceAccountRootCAKey: certificate,
		corev1.TLSCertKey:              certificate,
		corev1.TLSPrivateKeyKey:        pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: key}),
	}, nil
}

// newLeaf returns a serving certificate that ends no later than its CA.
func newLeaf(ca *tls.Certificate, names []string, duration time.Duration, now time.Time) (*tls.Certificate, error) {
	template := &x509.Certificate{
		NotBefore: now.Add(-clockSkew), NotAfter: now.Add(min(duration, ca.Leaf.NotAfter.Sub(now))),
		KeyUsage: x509.KeyUsageDigitalSignature, ExtKeyUsage: []x509.ExtKeyUsage{x509.ExtKeyUsageServerAuth},
	}
	for _, name := range names {
		if address := net.ParseIP(name); address != nil {
			template.IPAddresses = append(template.IPAddresses, address)
		} else {
			template.DNSNames = append(template.DNSNames, name)
		}
	}
	return sign(ca, template)
}

// sign makes a key and a certificate for that key. With a nil issuer, the certificate is self-signed.
func sign(issuer *tls.Certificate, template *x509.Certificate) (*tls.Certificate, error) {
	key, err := ecdsa.GenerateKey(elliptic.P384(), rand.Reader)
	if err != nil {
		return nil, errors.Wrap(err, "making a key")
	}
	if issuer == nil {
		issuer = &tls.Certificate{Leaf: template, PrivateKey: key}
	}
	der, err := x509.CreateCertificate(rand.Reader, template, issuer.Leaf, key.Public(), issuer.PrivateKey)
	if err != nil {
		return nil, errors.Wrap(err, "signing a certificate")
	}
	leaf, err := x509.ParseCertificate(der)
	return &tls.Certificate{Certificate: [][]byte{der}, PrivateKey: key, Leaf: leaf}, errors.WithStack(err)
}
