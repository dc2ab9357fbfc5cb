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

func TestLastErrors(t *testing.T) {
	for log, want := range map[string]string{
		"E0102 10:00:01 a.go:1] scrape failed\nI0102 10:00:02 b.go:2] probe\nE0102 10:00:16 a.go:1] scrape failed\n": "E0102 10:00:16 a.go:1] scrape failed",
		`{"level":"error","msg":"a"}` + "\n" + `{"level":"info","msg":"no error"}`:                                   `{"level":"error","msg":"a"}`,
		"level=ERROR a\nlevel=warn b\n2030\tERROR\tc\nFATAL d\nlevel=fatal e\n":                                      "2030\tERROR\tc|FATAL d|level=fatal e",
		"starting\nwaiting for the database\n":                                                                       "starting|waiting for the database",
		"ERROR login with password=hunter2 failed":                                                                   "ERROR login with password=[redacted] failed",
	} {
		if got := strings.Join(lastErrors(log), "|"); got != want {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}
