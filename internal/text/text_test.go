package text_test

import (
	"strings"
	"testing"

	"github.com/cainjector/cainjector/internal/text"
)

func TestText(t *testing.T) {
	for _, c := range []struct{ got, want string }{
		{text.Quote("a\"\n"), `"a\"\n"`},
		{text.Quote("x -----BEGIN EC PRIVATE KEY-----"), "PEM data"},
		{text.Quote(strings.Repeat("k", 101)), "a text of 101 bytes"},
		{text.Printable("é\x1b[2J\t\u202e"), `é\x1b[2J\t\u202e`},
		{text.Clip("ééé", 2), "éé..."},
		{text.List(strings.Fields("a b c d e f g")), "a, b, c, d, e and 2 more"},
		{strings.Join(text.SplitFingerprints("a,, b\nSHA256 Fingerprint=C:D"), "|"), "a|b|C:D"},
		{text.Count(1, "block"), "1 block"},
		{text.Count(0, "block"), "0 blocks"},
	} {
		if c.got != c.want {
			t.Errorf("got %q, want %q", c.got, c.want)
		}
	}
}
