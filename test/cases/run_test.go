package cases

import (
	"context"
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	gocmp "github.com/google/go-cmp/cmp"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"

	"github.com/cainjector/cainjector/test/pki"
)

const (
	// placeholder is in every name that the files give a cluster-wide object. Each run puts a name of its own in its place.
	placeholder = "shop"
	// caseLabel is on all the objects of a run. The command's lists are narrowed to it, so that it sees no other case.
	caseLabel = "example.com/case"
)

// run is one case in the shared cluster.
type run struct {
	*testing.T
	*shared
	testCase

	// own replaces the placeholder. It has the same length, so that tables stay aligned.
	own    string
	number int
	// epoch is the time that the case's times are relative to.
	epoch   time.Time
	objects []*unstructured.Unstructured
	// requestErr is the error of the real request.
	requestErr error

	pairs   map[string]*pki.Pair
	network *network
}

func (s *shared) newRun(t *testing.T, c testCase) *run {
	number := int(s.numbers.Add(1))
	r := &run{T: t, shared: s, testCase: c, own: fmt.Sprintf("s%03d", number), number: number, pairs: map[string]*pki.Pair{}}
	r.epoch = time.Now().Add(-10 * time.Minute).Truncate(time.Second) // So 90 days have 89 left, whenever the command runs.
	r.ColdStart = c.ColdStart || c.command() != "status"
	r.network = &network{rules: c.Network, pods: map[types.NamespacedName]*runningPod{}, services: map[string]*routedService{}}
	return r
}

func (r *run) must(err error) {
	r.Helper()
	must(r.T, err)
}

// check sets the case up and makes the real request. It then compares the command's verdict with the request's outcome and
// with the case.
func (r *run) check() {
	r.objects = r.loadObjects()
	if r.Alone {
		r.Cleanup(r.awaitWebhooks) // The next case must not meet its webhooks.
	}
	got := fails
	r.requestErr = r.install()
	if r.requestErr == nil {
		r.failEarlierCalls()
		got, r.requestErr = r.request()
	}
	if got != r.Expect.Request || !strings.Contains(r.stable(fmt.Sprint(r.requestErr)), r.Expect.Error) {
		r.Fatalf("the real request %s (%v), and the case says that it %s (%s)", got, r.requestErr, r.Expect.Request, r.Expect.Error)
	}
	for _, o := range r.objectsOf(r.Deleted) {
		r.must(r.resourceOf(o).Delete(context.Background(), o.GetName(), metav1.DeleteOptions{}))
	}
	if r.Then != "" {
		r.shell(r.rename(r.Then))
		r.must(r.reconcile())
	}

	stopTraffic := r.startTraffic()
	page, said := r.runCommand()
	stopTraffic()
	if said.disagreesWith(got) {
		r.Errorf("the real request %s (%v), and the command says otherwise:\n%s", got, r.requestErr, page)
	}
	if said.exitStatus != r.Expect.ExitStatus || !slices.Equal(said.findings(), r.Expect.Findings) {
		r.Errorf("got the exit status %d and the findings %v, want %d and %v", said.exitStatus, said.findings(), r.Expect.ExitStatus, r.Expect.Findings)
	}
	if r.Expect.Causes != nil && !slices.Equal(said.causes(), r.Expect.Causes) {
		r.Errorf("got the causes %v, want %v", said.causes(), r.Expect.Causes)
	}
	r.compareWithGolden(r.stable(page))
	if r.command() != "check" { // A manifest is corrected in its file.
		r.checkCommands(page)
	}
}

func (r *run) compareWithGolden(page string) {
	switch {
	case !strings.HasPrefix(r.version, goldenVersion):
		r.Logf("output.txt is not compared, because the API server is %s", r.version)
	case *update:
		r.must(os.WriteFile(r.path("output.txt"), []byte(page), 0o644))
	default:
		want, err := os.ReadFile(r.path("output.txt"))
		r.must(err)
		if diff := gocmp.Diff(string(want), page); diff != "" {
			r.Errorf("output.txt differs (-want +got); -update rewrites it:\n%s", diff)
		}
	}
}

// shell runs a command line as the administrator.
func (r *run) shell(command string) {
	if result := r.execute(r.connect(nil, false), "", "/bin/sh", "-c", command); result.exitStatus != 0 {
		r.Fatalf("%s: %s", command, result.stderr)
	}
}
