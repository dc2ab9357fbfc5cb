package reconcile

import (
	"testing"

	"github.com/pkg/errors"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/cainjector/cainjector/internal/finding"
	"github.com/cainjector/cainjector/internal/target"
)

func TestEachAnswerToAPatchHasItsCause(t *testing.T) {
	decision := Decision{Target: &target.Target{Kind: target.BuiltinKinds()[1], ResourceVersion: "1"}}
	forbidden := apierrors.NewForbidden(schema.GroupResource{}, "target", errors.New("no"))
	for name, c := range map[string]struct {
		err           error
		inGracePeriod bool
		result        writeResult
		cause         finding.Cause
	}{
		"accepted, and nothing stored":       {result: resultRejected, cause: finding.WriteDiscarded},
		"too large for etcd":                 {err: apierrors.NewInternalError(errors.New("etcdserver: request is too large")), result: resultRejected, cause: finding.WriteTooLarge},
		"forbidden":                          {err: forbidden, result: resultRejected, cause: finding.Cause(finding.WriteRejected)},
		"forbidden by a starting API server": {err: forbidden, inGracePeriod: true, result: resultError, cause: finding.Cause(finding.WriteFailed)},
		"a conflict":                         {err: apierrors.NewConflict(schema.GroupResource{}, "target", nil), result: resultConflict, cause: finding.Cause(finding.WriteFailed)},
	} {
		result, found := classifyPatchResult(decision, &metav1.ObjectMeta{ResourceVersion: "1"}, c.err, c.inGracePeriod)
		if result != c.result || found.Cause != c.cause {
			t.Errorf("%s: got %v and %s, want %v and %s", name, result, found.Cause, c.result, c.cause)
		}
	}
}
