package diagnosis

import (
	"context"
	"testing"
	"time"

	admissionv1 "k8s.io/api/admissionregistration/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/cainjector/cainjector/internal/diagnosis/cause"
	"github.com/cainjector/cainjector/internal/diagnosis/coldstart"
	"github.com/cainjector/cainjector/internal/diagnosis/probe"
	"github.com/cainjector/cainjector/internal/diagnosis/verify"
	"github.com/cainjector/cainjector/internal/target"
)

// brokenWebhookOnPods returns the case of a webhook whose Service does not exist.
func brokenWebhookOnPods(uid types.UID, version string) cause.Case {
	server, all := target.Server{Service: types.NamespacedName{Namespace: "shop", Name: "hook"}, Port: 443}, []string{"*"}
	rules := []admissionv1.RuleWithOperations{{
		Operations: []admissionv1.OperationType{admissionv1.Create}, Rule: admissionv1.Rule{APIGroups: all, APIVersions: all, Resources: []string{"pods"}},
	}}
	t := verify.Target{Target: target.Target{Kind: target.BuiltinKinds()[1], UID: uid, ResourceVersion: version}}
	t.Fields = []target.Field{{Server: server, Webhook: &target.Webhook{Rules: rules}, SkipsVerification: true}}
	return cause.Case{Target: t, Verdict: verify.Assess(t, probe.Observations{server: {Lookup: probe.NoService}}, time.Now())}
}

func TestAnAnalysisIsReadOnceForEachFaultAndInterval(t *testing.T) {
	cache, start := &ColdStartCache{MaxAge: 5 * time.Minute}, time.Now()
	ended, end := context.WithCancel(t.Context())
	end()
	for _, check := range []struct {
		name    string
		minute  int
		uid     types.UID
		version string
		cutOff  bool
		reads   bool
	}{
		{name: "a new fault", minute: 0, uid: "a", version: "1", reads: true},
		{name: "its recheck", minute: 1, uid: "a", version: "1"},
		{name: "a second fault", minute: 2, uid: "b", version: "1", reads: true},
		{name: "the first fault again", minute: 3, uid: "a", version: "1"},
		{name: "a target that has changed", minute: 4, uid: "a", version: "2", reads: true},
		{name: "the end of the interval", minute: 8, uid: "b", version: "1"},
		{name: "the next interval", minute: 9, uid: "b", version: "1", cutOff: true, reads: true},
		{name: "the check after a read that was cut off", minute: 10, uid: "b", version: "1", reads: true},
	} {
		ctx, read := t.Context(), false
		if check.cutOff {
			ctx = ended
		}
		cases := []cause.Case{brokenWebhookOnPods(check.uid, check.version)}
		analysis := cache.get(ctx, cases, start.Add(time.Duration(check.minute)*time.Minute), func() *coldstart.Analysis { read = true; return &coldstart.Analysis{} })
		if read != check.reads || analysis == nil {
			t.Errorf("%s: it has read: %t, and got %v", check.name, read, analysis)
		}
	}
}
