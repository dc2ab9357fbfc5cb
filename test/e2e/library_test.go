package e2e

import (
	"bytes"
	"context"
	"os"
	"path/filepath"
	"runtime/pprof"
	"strings"
	"testing"

	"github.com/go-logr/logr"
	"k8s.io/klog/v2"

	"github.com/cainjector/cainjector/pkg/injector"
	"github.com/cainjector/cainjector/test/internal/cluster"
	"github.com/cainjector/cainjector/test/internal/fixture"
	"github.com/cainjector/cainjector/test/pki"
)

func TestLibrary(t *testing.T) {
	s := newSuite(t, nil)

	s.step("the example adds a source of its own", func(s *suite) {
		const annotation = "example.com/inject-ca-from-file"
		first, second := pki.NewCA("first"), pki.NewCA("second")
		file, user := s.file("ca.pem", first.PEM()), s.user(cluster.Almighty)
		s.supervise(user, filepath.Join(raced, "embed"), nil, "-kubeconfig", user.Kubeconfig, "-dir", filepath.Dir(file))

		target, escaping := fixture.Validating(s.name, fixture.Annotations{annotation: "ca.pem"}), fixture.Mutating(s.name, fixture.Annotations{annotation: file})
		s.create(target, escaping)
		s.expectBundle(target, first)
		s.must(os.WriteFile(file, []byte(second.PEM()), 0o600))
		s.expectBundle(target, first, second)
		s.expectEvent(escaping, "SourceNotFound")
		s.injected()
	})

	s.step("Run leaves no goroutine behind", func(s *suite) {
		config := s.user(cluster.Almighty).Config
		ctx, stop := context.WithCancel(klog.NewContext(s.Context(), logr.Discard()))
		defer stop()
		done := make(chan error)
		// Goroutines inherit the label, which distinguishes them from the goroutines of other tests.
		go pprof.Do(ctx, pprof.Labels("owner", s.name), func(ctx context.Context) { done <- injector.Run(ctx, config, injector.Options{}) })
		running := func() (stacks []string) {
			var profile bytes.Buffer
			s.must(pprof.Lookup("goroutine").WriteTo(&profile, 1))
			for stack := range strings.SplitSeq(profile.String(), "\n\n") {
				// client-go shares connections within a process, and closes idle ones itself.
				if strings.Contains(stack, `"owner":"`+s.name) && !strings.Contains(stack, "readLoop") {
					stacks = append(stacks, stack)
				}
			}
			return stacks
		}

		s.injected()
		s.must(unless(len(running()) > 0, "no goroutine has the label"))
		stop()
		s.must(<-done)
		s.eventually(func() error {
			left := running()
			return unless(len(left) == 0, "left behind:\n%s", strings.Join(left, "\n\n"))
		})
	})
}
