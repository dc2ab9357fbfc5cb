package text

import (
	"strings"
	"testing"
)

func TestMaskHidesCredentials(t *testing.T) {
	const secret = "hunter2pass"
	for _, line := range []string{
		"dial postgres://app:%@db:5432/shop failed", "redis://:%@cache", "https://admin:p@%@10.0.0.1:6443", "amqp://app:a/%@broker",
		"admin:%@10.0.0.1:6443", `dsn="app:%@tcp(db:3306)/shop"`, "Authorization: Bearer %", `"Authorization":["Basic %"]`,
		"sent eyJhbGciOiJSUzI1NiJ9.%.c2ln", "host=db password=% user=app", `{"client_secret": "a %"}`, `{\"apiKey\":\"%\"}`,
		"GET /a?access_token=%&b=c", "password: %", "token: %", "--token %", "AWS_SECRET_ACCESS_KEY=%",
	} {
		line = strings.ReplaceAll(line, "%", secret)
		for _, shown := range []string{Mask(line), Clip(line, 100), Clip(line, strings.Index(line, secret)+4), ClipMiddle(line, 100)} {
			if strings.Contains(shown, secret[:4]) {
				t.Errorf("%q is shown as %q", line, shown)
			}
		}
		if masked := Mask(line); Mask(masked) != masked {
			t.Errorf("%q changes again, to %q", masked, Mask(masked))
		}
	}
}

func TestMaskKeepsWhatExplainsAFailure(t *testing.T) {
	for _, line := range []string{
		`Post "https://hook.shop.svc:443/admit?user=a@example.com": EOF`, "pulling webhook:v1@sha256:0123", `secret "webhook-tls" not found`,
		"reading the secret: not found", "the token: expired", "no bearer token", "system:serviceaccount:shop:webhook",
	} {
		if got := Mask(line); got != line {
			t.Errorf("%q is shown as %q", line, got)
		}
	}
}
