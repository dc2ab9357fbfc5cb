package bundle_test

import (
	"bytes"
	"encoding/base64"
	"encoding/pem"
	"strings"
	"testing"

	"golang.org/x/text/encoding/unicode"

	"github.com/cainjector/cainjector/pkg/bundle"
	"github.com/cainjector/cainjector/test/pki"
)

var a, b = pki.NewCA("a"), pki.NewCA("b")

func utf16(t testing.TB, order unicode.Endianness, text string) string {
	t.Helper()
	encoded, err := unicode.UTF16(order, unicode.UseBOM).NewEncoder().String(text)
	if err != nil {
		t.Fatal(err)
	}
	return encoded
}

func TestParseUntidy(t *testing.T) {
	clean := pki.Bundle(a, b)
	for name, data := range map[string]string{
		"clean":                  clean,
		"CRLF":                   strings.ReplaceAll(clean, "\n", "\r\n"),
		"CR":                     strings.ReplaceAll(clean, "\n", "\r"),
		"a UTF-8 mark":           "\ufeff" + clean,
		"a mark on each file":    "\ufeff" + a.PEM() + "\ufeff" + b.PEM(),
		"UTF-16, little-endian":  utf16(t, unicode.LittleEndian, strings.ReplaceAll(clean, "\n", "\r\n")),
		"UTF-16, big-endian":     utf16(t, unicode.BigEndian, clean),
		"comments":               "# root\n" + a.PEM() + "subject=CN = b\n" + b.PEM() + "# end",
		"a comment in Latin-1":   "# caf\xe9\n" + clean,
		"a commented-out block":  "# " + strings.ReplaceAll(pki.NewCA("c").PEM(), "\n", "\n# ") + "\n" + clean,
		"indentation":            "\t " + strings.ReplaceAll(clean, "\n", " \n\t "),
		"no final newline":       strings.TrimSpace(clean),
		"no newline in between":  strings.TrimSpace(a.PEM()) + b.PEM(),
		"blank lines":            strings.ReplaceAll(clean, "\n", "\n\n"),
		"duplicates":             clean + clean,
		"a revocation list, too": clean + string(pem.EncodeToMemory(&pem.Block{Type: "X509 CRL", Bytes: []byte{1}})),
	} {
		t.Run(name, func(t *testing.T) {
			got := bundle.Parse([]byte(data))
			if string(got.Certificates.PEM()) != clean || got.Broken != 0 || got.PrivateKeys != 0 {
				t.Errorf("got %d broken, %d keys and\n%s", got.Broken, got.PrivateKeys, got.Certificates.PEM())
			}
		})
	}
}

func TestParseBad(t *testing.T) {
	disguised := strings.ReplaceAll(a.KeyPEM(), "PRIVATE KEY", "CERTIFICATE")
	for name, c := range map[string]struct {
		data, want   string
		format       bundle.Format
		keys, broken int
	}{
		"empty":                       {data: "", format: bundle.FormatEmpty},
		"only space":                  {data: " \r\n", format: bundle.FormatEmpty},
		"DER":                         {data: string(a.Raw), format: bundle.FormatDER},
		"base64 twice":                {data: base64.StdEncoding.EncodeToString([]byte(a.PEM())), format: bundle.FormatBase64},
		"prose":                       {data: "to be filled in", format: bundle.FormatUnknown},
		"no tail":                     {data: a.PEM()[:100], format: bundle.FormatPEM, broken: 1},
		"no head":                     {data: a.PEM()[100:] + b.PEM(), want: b.PEM(), format: bundle.FormatPEM, broken: 1},
		"no head in the middle":       {data: b.PEM() + a.PEM()[100:], want: b.PEM(), format: bundle.FormatPEM, broken: 1},
		"no tail before a good block": {data: a.PEM()[:100] + b.PEM(), want: b.PEM(), format: bundle.FormatPEM, broken: 1},
		"a key beside a certificate":  {data: a.KeyPEM() + a.PEM(), want: a.PEM(), format: bundle.FormatPEM, keys: 1},
		"a key with a false label":    {data: disguised + b.PEM(), want: b.PEM(), format: bundle.FormatPEM, broken: 1},
	} {
		t.Run(name, func(t *testing.T) {
			got := bundle.Parse([]byte(c.data))
			if string(got.Certificates.PEM()) != c.want || got.Format != c.format || got.PrivateKeys != c.keys || got.Broken != c.broken {
				t.Errorf("got format %d, %d keys, %d broken and\n%s", got.Format, got.PrivateKeys, got.Broken, got.Certificates.PEM())
			}
		})
	}
}

func TestParseField(t *testing.T) {
	old := pki.NegativeSerial("old")
	for name, c := range map[string]struct {
		data, want string
		clean      bool
	}{
		"a placeholder is empty":                     {"\n", "", true},
		"comments do not call for a write":           {"# a\n" + a.PEM(), a.PEM(), true},
		"one that only an older Go accepts is there": {old, old, true},
		"a key with a false label is not":            {strings.ReplaceAll(a.KeyPEM(), "PRIVATE KEY", "CERTIFICATE"), "", false},
		"a key does":                                 {a.PEM() + a.KeyPEM(), a.PEM(), false},
		"so does half a key":                         {a.PEM() + a.KeyPEM()[:100], a.PEM(), false},
		"what a TLS client cannot see is not there":  {"  " + strings.ReplaceAll(a.PEM(), "\n", "\n  "), "", false},
		"a certificate that is there twice is there": {a.PEM() + a.PEM(), a.PEM(), true},
	} {
		t.Run(name, func(t *testing.T) {
			if got, clean := bundle.ParseField([]byte(c.data)); string(got.PEM()) != c.want || clean != c.clean {
				t.Errorf("got clean=%t and\n%s", clean, got.PEM())
			}
		})
	}
}

// FuzzParse checks that whatever goes in, only certificates come out, in a form that needs no second write.
func FuzzParse(f *testing.F) {
	for _, seed := range []string{"", a.PEM(), a.KeyPEM() + a.PEM() + b.PEM()[:300], string(a.Raw), utf16(f, unicode.LittleEndian, a.PEM())} {
		f.Add([]byte(seed))
	}
	f.Fuzz(func(t *testing.T, data []byte) {
		fromField, _ := bundle.ParseField(data)
		for _, set := range []bundle.Set{bundle.Parse(data).Certificates, fromField} {
			written := set.PEM()
			read, clean := bundle.ParseField(written)
			if !clean || !bytes.Equal(read.PEM(), written) {
				t.Errorf("this does not read back as it was written:\n%s", written)
			}
		}
	})
}

func TestParseExplainsIntactBlocks(t *testing.T) {
	for want, data := range map[string]string{
		"unsupported elliptic curve": a.Patched("\xce\x3d\x03\x01\x07", "\xce\x3d\x03\x01\x06"),
		"negative serial number":     pki.NegativeSerial("old"),
		"openssl x509 -in":           strings.ReplaceAll(a.PEM(), "CERTIFICATE", "TRUSTED CERTIFICATE"),
		"openssl pkcs7":              strings.ReplaceAll(a.PEM(), "CERTIFICATE", "PKCS7"),
		"PEM headers":                string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Headers: map[string]string{"Comment": "ours"}, Bytes: a.Raw})),
	} {
		if got := bundle.Parse([]byte(data)); got.Broken != 1 || got.Unsupported == nil || !strings.Contains(got.Unsupported.What+got.Unsupported.Remedy, want) {
			t.Errorf("got %d broken and %+v, want %q", got.Broken, got.Unsupported, want)
		}
	}
	if got := bundle.Parse([]byte(strings.ReplaceAll(a.KeyPEM(), "PRIVATE KEY", "CERTIFICATE"))); got.Unsupported != nil {
		t.Errorf("a key with a false label is called %+v", got.Unsupported)
	}
}
