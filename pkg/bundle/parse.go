package bundle

import (
	"bytes"
	"cmp"
	"crypto/x509"
	"encoding/asn1"
	"encoding/base64"
	"encoding/pem"
	"fmt"
	"slices"

	"github.com/pkg/errors"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

var (
	beginMarker = []byte("-----BEGIN ")
	endMarker   = []byte("-----END ")

	// harmlessBlocks are the PEM types that cannot hold a certificate, so nothing is lost by skipping them.
	harmlessBlocks = []string{"X509 CRL", "CERTIFICATE REQUEST", "PUBLIC KEY", "RSA PUBLIC KEY", "EC PARAMETERS", "DH PARAMETERS"}
)

// Format says how data was encoded. Parse reads only PEM. The other formats explain why it found no certificate.
type Format int

// The formats that Parse tells apart.
const (
	FormatEmpty Format = iota
	FormatPEM
	FormatDER
	FormatBase64
	FormatUnknown
)

// Contents is what Parse found: the certificates, and counts of the blocks that it skipped.
type Contents struct {
	Format       Format
	Certificates Set
	// PrivateKeys counts the private key blocks.
	PrivateKeys int
	// Broken counts the blocks that could not be read, any of which may have been a certificate.
	Broken int
	// Unsupported describes the first broken block that is intact but unusable. It is nil if there is no such block.
	Unsupported *Unsupported
}

// Unsupported says why an intact PEM block cannot be used. It quotes none of the block.
type Unsupported struct {
	// What names the block, as in "a certificate with PEM headers".
	What string
	// Remedy says how to convert or replace the block.
	Remedy string
}

// Parse reads PEM as people save it: with a byte order mark, in UTF-16, with any line ending,
// with comments or indentation, or concatenated without final newlines.
func Parse(data []byte) Contents {
	text := normalize(data)
	blocks := bytes.Split(text, beginMarker)
	// An end marker before any begin marker belongs to a block whose first lines are missing.
	contents := Contents{Format: FormatPEM, Broken: bytes.Count(blocks[0], endMarker)}
	if len(blocks) == 1 && contents.Broken == 0 {
		return Contents{Format: detectFormat(data, text)}
	}
	for _, block := range blocks[1:] {
		contents.add(block)
	}
	contents.Certificates = distinct(contents.Certificates)
	return contents
}

// normalize returns data as UTF-8 lines without comments or surrounding space.
func normalize(data []byte) []byte {
	// These decoders replace what they cannot decode; they do not fail.
	decoded, _, _ := transform.Bytes(unicode.BOMOverride(unicode.UTF8.NewDecoder()), data)

	text := make([]byte, 0, len(decoded)+1)
	for line := range bytes.FieldsFuncSeq(decoded, func(r rune) bool { return r == '\n' || r == '\r' }) {
		line, _, _ = bytes.Cut(line, []byte("#"))
		// A concatenation of files has byte order marks in the middle.
		line = bytes.TrimSpace(bytes.ReplaceAll(line, []byte("\ufeff"), nil))
		if len(line) > 0 {
			text = append(append(text, line...), '\n')
		}
	}
	return text
}

// add parses the text between two begin markers, and records what that block holds.
func (c *Contents) add(text []byte) {
	label, _, _ := bytes.Cut(text, []byte("-----"))
	isKey := bytes.Contains(label, []byte("PRIVATE KEY"))
	if isKey {
		c.PrivateKeys++
	}

	block, rest := pem.Decode(slices.Concat(beginMarker, text, []byte("\n")))
	if block == nil {
		c.Broken++
		return
	}
	c.Broken += bytes.Count(rest, endMarker)
	if isKey || slices.Contains(harmlessBlocks, block.Type) {
		return
	}
	certificate, err := certificateIn(block)
	switch {
	case err != nil:
		c.Broken++
		c.Unsupported = cmp.Or(c.Unsupported, unsupported(block, err))
	default:
		c.Certificates = append(c.Certificates, certificate)
	}
}

var errNotPlain = errors.New("the block is not a plain certificate")

func certificateIn(block *pem.Block) (Certificate, error) {
	if block.Type != certificateBlock || len(block.Headers) > 0 {
		return Certificate{}, errNotPlain
	}
	return newCertificate(block.Bytes)
}

// fieldCertificateIn is like certificateIn, but also accepts a well-formed certificate that this Go rejects. Such a
// certificate is then retired like any other, and not deleted at once.
func fieldCertificateIn(block *pem.Block) (Certificate, bool) {
	certificate, err := certificateIn(block)
	if err == nil || errors.Is(err, errNotPlain) {
		return certificate, err == nil
	}
	return wellFormedCertificate(block.Bytes)
}

// unsupported explains a block that certificateIn rejected with err. It returns nil if the block is damaged.
func unsupported(block *pem.Block, err error) *Unsupported {
	switch block.Type {
	case certificateBlock:
	case "TRUSTED CERTIFICATE", "X509 CERTIFICATE":
		return &Unsupported{What: "a block of type " + block.Type + ", which TLS clients ignore",
			Remedy: "Convert the block with `openssl x509 -in FILE -out ca.crt`"}
	case "PKCS7":
		return &Unsupported{What: "a PKCS #7 container", Remedy: "Convert the container with `openssl pkcs7 -print_certs -in FILE -out ca.crt`"}
	default:
		return &Unsupported{What: "a PEM block of another type than CERTIFICATE", Remedy: "Remove the block, or store the certificate itself"}
	}
	switch _, intact := wellFormedCertificate(block.Bytes); {
	case !intact:
		return nil
	case len(block.Headers) > 0:
		return &Unsupported{What: "a certificate with PEM headers, which TLS clients ignore",
			Remedy: "Remove the headers with `grep -v -e : -e '^$' FILE > ca.crt`"}
	}
	return &Unsupported{
		What: fmt.Sprintf("a certificate that Go rejects (%.100s)", err),
		Remedy: "No conversion helps: issue the certificate again, with an RSA, P-256, P-384 or Ed25519 key, " +
			"as with `openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256`",
	}
}

// detectFormat names the format of data that holds no PEM block.
func detectFormat(data, text []byte) Format {
	if len(text) == 0 {
		return FormatEmpty
	}
	if _, err := x509.ParseCertificates(data); err == nil {
		return FormatDER
	}
	if decoded, err := base64.StdEncoding.AppendDecode(nil, text); err == nil && bytes.Contains(normalize(decoded), beginMarker) {
		return FormatBase64
	}
	return FormatUnknown
}

// ParseField reads a CA field as strictly as Go's TLS client does, so it skips any certificate that the client would skip.
// clean is false if the field holds a PEM block that is not a usable certificate.
func ParseField(data []byte) (certificates Set, clean bool) {
	unread := bytes.Count(data, beginMarker)
	for block, rest := pem.Decode(data); block != nil; block, rest = pem.Decode(rest) {
		if certificate, ok := fieldCertificateIn(block); ok {
			unread--
			certificates = append(certificates, certificate)
		}
	}
	return distinct(certificates), unread == 0
}

// Scan returns every certificate that some TLS library could read in data. OpenSSL reads more than Go does: it also takes a
// byte order mark, a TRUSTED CERTIFICATE block or DER. Use Scan to search for a certificate, and never to trust it.
func Scan(data []byte) (found Set) {
	encodings := [][]byte{data}
	for _, text := range bytes.Split(normalize(data), beginMarker)[1:] {
		if block, _ := pem.Decode(slices.Concat(beginMarker, text, []byte("\n"))); block != nil {
			encodings = append(encodings, block.Bytes)
		}
	}
	for _, der := range encodings {
		var first asn1.RawValue // A TRUSTED CERTIFICATE has its trust settings after the certificate.
		if _, err := asn1.Unmarshal(der, &first); err != nil {
			continue
		}
		if certificate, ok := wellFormedCertificate(first.FullBytes); ok {
			found = append(found, certificate)
		}
	}
	return distinct(found)
}
