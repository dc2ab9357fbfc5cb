package cases

import (
	"os"
	"strings"
	"testing"

	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/cainjector/cainjector/internal/finding"
	"github.com/cainjector/cainjector/test/internal/cluster"
)

func TestEveryReasonAndCauseHasACase(t *testing.T) {
	found := sets.New[string]()
	for _, c := range loadCases(t) {
		for _, identifiers := range c.Expect.Findings {
			found.Insert(strings.Split(identifiers, "/")...)
		}
	}
	_, causes := finding.All() // Each reason is a cause too.
	for cause := range causes {
		file, excused := elsewhere[string(cause)]
		test, _ := os.ReadFile(cluster.Path(file)) // Without it, nothing is named.
		switch has := found.Has(string(cause)); {
		case has && excused:
			t.Errorf("%s has a case, and needs no other test", cause)
		case !has && !strings.Contains(string(test), string(cause)):
			t.Errorf("%s has no case", cause)
		}
	}
}

// elsewhere names the test of each reason and cause that cannot appear among the findings of a case.
var elsewhere = map[string]string{
	// Only the daemon reports these reasons.
	"CAInjected":                 "test/e2e/injection_test.go",
	"CertManagerInjectorRunning": "test/e2e/writers_test.go",
	"RestartHeld":                "internal/monitor/restarter_test.go",
	"RestartStarted":             "test/e2e/restart_test.go",
	"RestartSucceeded":           "test/e2e/restart_test.go",
	"RestartUnconfirmed":         "internal/diagnosis/cause/restart_test.go",
	"RestartUndone":              "internal/diagnosis/cause/restart_test.go",
	"SourceUnavailable":          "test/e2e/outage_test.go",
	"UnverifiedServer":           "internal/monitor/history_test.go",
	"WatchLimitReached":          "test/e2e/tenants_test.go",
	"WriteConflict":              "test/e2e/writers_test.go",
	"WriteDiscarded":             "internal/inject/reconcile/patcher_test.go",
	"WriteFailed":                "test/e2e/outage_test.go",
	"WriteRejected":              "test/e2e/writers_test.go",
	"WriteTooLarge":              "internal/inject/reconcile/patcher_test.go",

	// Only inject reports this reason.
	"RevocationUnconfirmed": "test/e2e/installed_test.go",

	// The API server no longer admits a webhook with side effects, or an endpoint with a link-local address.
	"SideEffectsDeclared": "internal/diagnosis/dryrun/resources_test.go",
	"LinkLocalAddress":    "internal/diagnosis/verify/reachability_test.go",

	// These reasons are about a name that the user asked for, and go to standard error.
	"APINotRegistered": "test/cases/testdata/status/error-api-not-registered/case.yaml",
	"KindNotServed":    "test/cases/testdata/status/kind-not-served/case.yaml",
	"NameNotSelected":  "test/e2e/verify_test.go",
	"NameOnlyCounted":  "test/cases/testdata/status/name-only-counted/case.yaml",
	"NameUnknown":      "test/cases/testdata/status/name-unknown/case.yaml",
	"TargetNotFound":   "test/cases/testdata/status/target-not-found/case.yaml",
}
