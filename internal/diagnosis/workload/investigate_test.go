package workload

import (
	"regexp"
	"strings"
	"testing"

	"github.com/cainjector/cainjector/test/pki"
)

func TestLastLines(t *testing.T) {
	for log, want := range map[string]string{
		"1\n2\n\n3\n4\n5\n6\n": "2|3|4|5|6",
		"starting\npanic: no config\n\ngoroutine 1 [running]:\nmain.main()\n": "starting|panic: no config",
		"token " + strings.Repeat("aB3", 30) + " is wrong":                    "token [redacted] is wrong",
	} {
		if got := strings.Join(lastLines(log), "|"); got != want {
			t.Errorf("got %q, want %q", got, want)
		}
	}
	if got := strings.Join(lastLines(pki.NewCA("ca").KeyPEM()), ""); !regexp.MustCompile(`^(\[redacted\])+-----END [A-Z ]+-----$`).MatchString(got) {
		t.Errorf("a key is shown as %s", got)
	}
}
