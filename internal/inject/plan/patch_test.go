package plan_test

import (
	"encoding/base64"
	"encoding/json"
	"strings"
	"testing"
	"time"

	"github.com/cainjector/cainjector/internal/inject/plan"
	"github.com/cainjector/cainjector/internal/target"
)

func TestPatch(t *testing.T) {
	kind, err := target.Declaration{Resource: "configmaps", Fields: []string{`data["ca.crt"]`, `data["a/b~c"]`}, Encoding: target.EncodingPEM}.Kind()
	if err != nil {
		t.Fatal(err)
	}
	empty := &target.Target{Kind: kind, ResourceVersion: "7", Content: target.ContentOf(kind, map[string]any{})}
	pem := string(set("b").PEM())
	abbreviate := strings.NewReplacer(pem, "PEM", base64.StdEncoding.EncodeToString([]byte(pem)), "BASE64")

	const guard = "replace /metadata/resourceVersion 7"
	for name, c := range map[string]struct {
		target *target.Target
		disown []int
		want   []string
	}{
		"only the field that differs":       {webhooks("b|"), nil, []string{guard, "add /webhooks/1/clientConfig/caBundle BASE64"}},
		"a missing parent is created once":  {empty, nil, []string{guard, "add /data {}", "add /data/ca.crt PEM", "add /data/a~1b~0c PEM"}},
		"an annotation that is not needed":  {retiredAgo(webhooks("b"), time.Hour), nil, []string{guard, "remove /metadata/annotations/cainjector.dev~1retired"}},
		"managers are removed from the end": {webhooks("b"), []int{0, 3, 1}, []string{guard, "remove /metadata/managedFields/3", "remove /metadata/managedFields/1", "remove /metadata/managedFields/0"}},
	} {
		t.Run(name, func(t *testing.T) {
			var operations []struct {
				Op, Path string
				Value    json.RawMessage
			}
			if err := json.Unmarshal(plan.NewPatch(c.target, plan.New(c.target, source("b"), atOnce, now).Change, c.disown).Body, &operations); err != nil {
				t.Fatal(err)
			}
			var got []string
			for _, o := range operations {
				var value string
				if json.Unmarshal(o.Value, &value) != nil {
					value = string(o.Value)
				}
				got = append(got, strings.TrimSpace(o.Op+" "+o.Path+" "+abbreviate.Replace(value)))
			}
			if got, want := strings.Join(got, "\n"), strings.Join(c.want, "\n"); got != want {
				t.Errorf("got\n%s\nwant\n%s", got, want)
			}
		})
	}
}
