package probe

import (
	"fmt"
	"io"
	"strings"
	"testing"
	"time"
)

func TestWhatIsReadOfAnError(t *testing.T) {
	const post = `failed calling webhook "v.example.com": failed to call webhook: Post "https://hook.shop.svc:443/v?timeout=10s": `
	type read struct {
		kind    ErrorKind
		name    string
		outcome Outcome
		dialled string
	}
	for message, want := range map[string]read{
		post + "dial tcp 10.96.0.7:443: connect: connection refused": {CallFailure, "v.example.com", Refused, "10.96.0.7:443"},
		post + "dial tcp [fd00::7]:443: i/o timeout":                 {CallFailure, "v.example.com", Silent, "[fd00::7]:443"},
		post + "context deadline exceeded":                           {CallFailure, "v.example.com", Silent, ""},
		post + "EOF":                                                 {CallFailure, "v.example.com", Dropped, ""},
		post + "Forbidden":                                           {CallFailure, "v.example.com", ProxyFailed, ""},
		post + "tls: failed to verify certificate: x509: certificate has expired":       {CallFailure, "v.example.com", Unrecognized, ""},
		fmt.Sprintf(`{"err":%q}`, post+"No agent available"):                            {CallFailure, "v.example.com", NoTunnel, ""},
		`failed calling webhook "v.example.com": an error on the server ("timeout") is`: {CallFailure, "v.example.com", Answered, ""},
		`admission webhook "policy.example.com" denied the request: ` + post + "EOF":    {Denial, "policy.example.com", Dropped, ""},

		`conversion webhook for example.com/v1, Kind=Widget failed: bad size`:            {ConversionFailure, "Widget.example.com", Answered, ""},
		`Internal error occurred: replace operation does not apply: doc is missing`:      {PatchFailure, "", Answered, ""},
		`pods "a" is forbidden: expression 'object.a' resulted in error: no such key`:    {ConditionFailure, "", Answered, ""},
		"error: Metrics API not available":                                               {APIFailure, "metrics.k8s.io", Answered, ""},
		"the server is currently unable to handle the request":                           {APIFailure, "", Answered, ""},
		"the server is currently unable to handle the request (get pods.metrics.k8s.io)": {APIFailure, "metrics.k8s.io", Answered, ""},
		"watching apps/v1, example.com/v1: started, and connected to postgres.db.svc":    {OtherError, "", Answered, ""},
	} {
		e := ParseError(message)
		if got := (read{e.Kind, e.Name, e.Outcome(), e.Dialled()}); got != want {
			t.Errorf("%s: got %+v, want %+v", message, got, want)
		}
		if streamed, err := ReadErrors(strings.NewReader(message), time.Now()); err != nil || want.kind != OtherError && streamed[0].Kind != want.kind {
			t.Errorf("%s: a stream gives %+v (%v)", message, streamed, err)
		}
	}
}

func TestALogIsReadToItsEnd(t *testing.T) {
	now := time.Date(2030, time.March, 2, 12, 0, 0, 0, time.UTC)
	const failure = ` failed calling webhook "v.example.com": EOF` + "\n"
	noise := strings.Repeat("the request has been handled\n", 1<<20) + strings.Repeat("x", 3*maxLineLength) + "\n"
	for prefix, want := range map[string]time.Time{
		"2030-03-02T12:59:00.5+01:00":                 now.Add(-59500 * time.Millisecond),
		`{"ts":"2030-03-02T11:00:00Z","err":`:         now.Add(-time.Hour),
		"E0302 11:58:00.123456  1 controller.go:1]":   now.Add(-2 * time.Minute),
		"E0302 13:58:00.123456  1 in another zone":    {},
		"the time is after 2030-03-01T00:00:00Z, and": {},
	} {
		log := io.MultiReader(strings.NewReader("2020-01-01T00:00:00Z"+failure), strings.NewReader(noise), strings.NewReader(prefix+failure))
		if got, err := ReadErrors(log, now); err != nil || len(got) != 1 || !got[0].Time.Equal(want) {
			t.Errorf("%s: got %+v (%v)", prefix, got, err)
		}
		noise = "" // Once is enough.
	}
}

func FuzzReadErrors(f *testing.F) {
	f.Add("expression 'a\nb' resulted in error\nconversion webhook for a.b/v1, Kind=C: Post \"https://a/\": dial tcp a:1")
	f.Fuzz(func(t *testing.T, log string) {
		found, err := ReadErrors(strings.NewReader(log), time.Now())
		for _, e := range found {
			if e.Kind == OtherError || e.Outcome() == NotTried || err != nil {
				t.Errorf("got %+v (%v)", e, err)
			}
		}
	})
}
