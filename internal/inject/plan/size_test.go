package plan_test

import (
	"strings"
	"testing"

	"github.com/cainjector/cainjector/internal/finding"
	"github.com/cainjector/cainjector/internal/inject/plan"
	"github.com/cainjector/cainjector/internal/target"
	"github.com/cainjector/cainjector/pkg/bundle"
	"github.com/cainjector/cainjector/pkg/sources"
)

// large returns a set of one certificate whose PEM is about kib KiB long.
func large(name string, kib int) bundle.Set {
	certificates := set(name)
	certificates[0].DER = make([]byte, kib<<10*48/65)
	return certificates
}

func TestOnlyWhatNoServerTakesIsRefused(t *testing.T) {
	kind, err := target.Declaration{Resource: "configmaps", Fields: []string{"data.ca"}, Encoding: target.EncodingPEM}.Kind()
	if err != nil {
		t.Fatal(err)
	}
	configMap := func(otherKiB int, held bundle.Set) *target.Target {
		content := target.ContentOf(kind, map[string]any{"data": map[string]any{"ca": "placeholder", "other": strings.Repeat("x", otherKiB<<10)}})
		content.Fields[0].Certificates = held
		return &target.Target{Kind: kind, Content: content}
	}
	for name, c := range map[string]struct {
		target *target.Target
		kib    int
		want   string
	}{
		"beyond etcd's default, which may be raised": {webhooks("|"), 1100, ""},
		"beyond a request, once it is base64":        {webhooks("|"), 1200, "the limit is 3,145,728 bytes: the source's 1 certificate"},
		"a ConfigMap that just fits":                 {configMap(23, nil), 1000, ""},
		"with too much beside it":                    {configMap(25, nil), 1000, "beside 25,600 bytes of other content. Use a source"},
		"with a retired CA too many":                 {configMap(0, large("old", 30)), 1000, "Only the retired CAs"},
	} {
		p := plan.New(c.target, plan.Source{CA: sources.CA{Contents: bundle.Contents{Certificates: large("new", c.kib)}}}, plan.Policy{}, now)
		if refused := p.State == plan.StateRefused; refused != (c.want != "") || refused && (p.Needed() || p.Finding.Reason != finding.BundleTooLarge || !strings.Contains(p.Finding.String(), c.want)) {
			t.Errorf("%s: got %s: %v", name, p.State, p.Finding)
		}
	}
}
