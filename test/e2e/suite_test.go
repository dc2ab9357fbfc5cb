package e2e

import (
	"context"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"sync/atomic"
	"testing"
	"time"

	"github.com/pkg/errors"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/client-go/util/retry"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/cainjector/cainjector/test/internal/cluster"
	"github.com/cainjector/cainjector/test/internal/fixture"
)

// patience is how long a condition is waited for. It is no measure of speed: only a failure reaches it.
const patience = 2 * time.Minute

var names atomic.Int64

// suite is one test's view of a control plane.
type suite struct {
	*testing.T
	cluster *cluster.Cluster
	// name is unique to the test. It names the test's namespace and its cluster-scoped objects.
	name string
	// crowded is the namespace of enough sources that an injector watches Secrets as metadata, or empty.
	crowded string
}

// newSuite gives a top-level test a control plane to itself. An injector serves a whole
// cluster, so subtests either share one injector or run one after another.
func newSuite(t *testing.T, serverFlags map[string]string) *suite {
	t.Parallel()
	return (&suite{cluster: borrow(t, <-pool, serverFlags)}).on(t)
}

// newSlowSuite is newSuite for the few tests that take longest. They get the first control planes, so that they do not
// prolong the run.
func newSlowSuite(t *testing.T) *suite {
	c := <-pool
	t.Parallel()
	return (&suite{cluster: borrow(t, c, nil)}).on(t)
}

func (s *suite) on(t *testing.T) *suite {
	child := &suite{T: t, cluster: s.cluster, name: uniqueName(), crowded: s.crowded}
	child.must(s.cluster.Create(t.Context(), fixture.Namespace(child.name)))
	return child
}

func uniqueName() string {
	return fmt.Sprintf("t%04d", names.Add(1))
}

// step runs a subtest and waits for it.
func (s *suite) step(name string, test func(*suite)) {
	s.Run(name, func(t *testing.T) { test(s.on(t)) })
}

// parallel runs a subtest beside its siblings.
func (s *suite) parallel(name string, test func(*suite)) {
	s.Run(name, func(t *testing.T) {
		t.Parallel()
		test(s.on(t))
	})
}

func (s *suite) must(err error) {
	s.Helper()
	if err != nil {
		s.Fatal(err)
	}
}

// eventually waits until check returns nil, and otherwise fails with its last error.
func (s *suite) eventually(check func() error) {
	s.Helper()
	ctx, cancel := context.WithTimeout(s.Context(), patience)
	defer cancel()
	var last error
	delay := wait.Backoff{Duration: 20 * time.Millisecond, Factor: 1.5, Steps: 100, Cap: 500 * time.Millisecond}.DelayFunc()
	if delay.Until(ctx, true, true, func(context.Context) (bool, error) { last = check(); return last == nil, nil }) != nil {
		s.Fatalf("still after %s: %v", patience, last)
	}
}

// timed logs how long a step takes, for whoever runs the tests with -v. It judges nothing.
func (s *suite) timed(what string, step func()) {
	s.Helper()
	started := time.Now()
	step()
	s.Logf("%s took %s", what, time.Since(started).Round(100*time.Millisecond))
}

// create makes objects, and deletes them when the test ends.
func (s *suite) create(objects ...client.Object) {
	s.Helper()
	for _, object := range objects {
		object.SetResourceVersion("")
		object.SetUID("")
		object.SetManagedFields(nil)
		// A CRD takes a moment to be served.
		s.must(retry.OnError(wait.Backoff{Duration: 200 * time.Millisecond, Steps: 300}, func(err error) bool {
			return meta.IsNoMatchError(err) || client.IgnoreNotFound(err) == nil
		}, func() error { return s.cluster.Create(s.Context(), object) }))
		s.Cleanup(func() { s.remove(object) })
	}
}

// remove deletes an object that may be gone already. It waits for a CRD to be finalized, or the next test would see it as a target.
func (s *suite) remove(object client.Object) {
	_ = s.cluster.Delete(context.Background(), object)
	if _, isCRD := object.(*apiextensionsv1.CustomResourceDefinition); isCRD {
		s.must(wait.PollUntilContextTimeout(context.Background(), 20*time.Millisecond, patience, true, func(ctx context.Context) (bool, error) {
			return apierrors.IsNotFound(s.cluster.Get(ctx, client.ObjectKeyFromObject(object), object)), nil
		}))
	}
}

func (s *suite) delete(objects ...client.Object) {
	s.Helper()
	for _, object := range objects {
		s.must(s.cluster.Delete(s.Context(), object))
	}
}

// refresh reads an object again.
func (s *suite) refresh(object client.Object) error {
	return s.cluster.Get(s.Context(), client.ObjectKeyFromObject(object), object)
}

// update changes the latest version of an object.
func (s *suite) update(object client.Object, change func()) {
	s.Helper()
	s.must(retry.RetryOnConflict(wait.Backoff{Duration: 10 * time.Millisecond, Steps: 100}, func() error {
		if err := s.refresh(object); err != nil {
			return err
		}
		change()
		return s.cluster.Update(s.Context(), object)
	}))
}

// annotate sets an annotation, or removes it if value is empty.
func (s *suite) annotate(object client.Object, key, value string) {
	s.Helper()
	annotations := map[string]*string{key: nil}
	if value != "" {
		annotations[key] = &value
	}
	patch, err := json.Marshal(annotations)
	s.must(err)
	s.must(s.cluster.Patch(s.Context(), object, client.RawPatch(types.MergePatchType, fmt.Appendf(nil, `{"metadata":{"annotations":%s}}`, patch))))
}

// file writes a file that lasts as long as the control plane.
func (s *suite) file(name, content string) string {
	s.Helper()
	dir, err := os.MkdirTemp(s.cluster.Dir, "") // TempDir's name has the test's, and helm splits paths at commas.
	s.must(err)
	path := filepath.Join(dir, name)
	s.must(os.WriteFile(path, []byte(content), 0o600))
	return path
}

// unless returns an error if ok is false.
func unless(ok bool, format string, args ...any) error {
	if ok {
		return nil
	}
	return errors.Errorf(format, args...)
}

func isAtLeast(t *testing.T, minor uint) bool {
	t.Helper()
	recent, err := cluster.IsAtLeast(t.Context(), minor)
	if err != nil {
		t.Fatal(err)
	}
	return recent
}

// withTrustBundles returns the flags that serve ClusterTrustBundles at a version, if the API server is recent enough to know them.
func withTrustBundles(t *testing.T, version string, since uint) map[string]string {
	t.Helper()
	if !isAtLeast(t, since) {
		return nil
	}
	return map[string]string{"feature-gates": "ClusterTrustBundle=true", "runtime-config": "certificates.k8s.io/" + version + "=true"}
}

// skipUnlessServed skips a test of a kind that discovery does not show.
func (s *suite) skipUnlessServed(object client.Object) {
	s.Helper()
	if _, err := s.cluster.IsObjectNamespaced(object); meta.IsNoMatchError(err) {
		s.Skipf("this API server does not serve %s", object.GetObjectKind().GroupVersionKind())
	}
}
