package e2e

import (
	"context"
	"fmt"
	"net"
	"strconv"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/go-logr/logr"
	"github.com/pkg/errors"
	corev1 "k8s.io/api/core/v1"
	discoveryv1 "k8s.io/api/discovery/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/klog/v2"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/cainjector/cainjector/pkg/bundle"
	"github.com/cainjector/cainjector/pkg/injector"
	"github.com/cainjector/cainjector/test/internal/fixture"
	"github.com/cainjector/cainjector/test/internal/process"
	"github.com/cainjector/cainjector/test/internal/webhook"
	"github.com/cainjector/cainjector/test/pki"
)

// verified checks the servers of the test's own webhook configuration.
func (s *suite) verified(options injector.Options) *injector.Verification {
	s.Helper()
	query := injector.Query{Verify: true, Targets: []injector.TargetRef{{Kind: injector.BuiltinKinds()[1], Name: s.name}}}
	statuses, err := query.Run(s.Context(), s.cluster.Admin.Config, options)
	s.must(err)
	return statuses[0].Verification
}

// replicas stands in for the Pods a, b and so on of a Service, as servers on loopback.
type replicas struct {
	service *corev1.Service
	slice   *discoveryv1.EndpointSlice
	servers []*webhook.Server
	// host is the name that their certificates need.
	host string
}

const podPort = 8443

func (s *suite) newReplicas(ca *pki.Pair, pods ...string) replicas {
	s.Helper()
	r := replicas{service: fixture.Service(s.name, "hook"), host: "hook." + s.name + ".svc"}
	r.slice = fixture.EndpointSlice(r.service, podPort, pods...)
	s.create(r.service, r.slice)
	serving := ca.Issue(r.host)
	for range pods {
		server := webhook.Start(serving)
		s.Cleanup(server.Close)
		r.servers = append(r.servers, server)
	}
	return r
}

// dial maps the Pods' documentation addresses to their servers, and lets nothing but loopback through.
func (r replicas) dial(ctx context.Context, network, address string) (net.Conn, error) {
	for i, server := range r.servers {
		if address == net.JoinHostPort(fixture.PodAddress(i), strconv.Itoa(podPort)) {
			address = server.Listener.Addr().String()
		}
	}
	if !strings.HasPrefix(address, "127.0.0.1:") {
		return nil, errors.Errorf("%s is no Pod's address", address)
	}
	return new(net.Dialer).DialContext(ctx, network, address)
}

// embed runs an injector inside the test, which can give it a dialer. It reads only the test's namespace.
func (s *suite) embed(options injector.Options) {
	options.Namespaces = []string{s.name}
	ctx, cancel := context.WithCancel(klog.NewContext(s.Context(), logr.Discard()))
	stopped := make(chan error)
	go func() { stopped <- injector.Run(ctx, s.cluster.Admin.Config, options) }()
	s.Cleanup(func() {
		cancel()
		s.must(<-stopped)
	})
}

func TestVerifyingDaemon(t *testing.T) {
	s := newSuite(t, nil)
	serve := func(s *suite, ca *pki.Pair, from fixture.Annotations) (*webhook.Server, client.Object, string) {
		server := webhook.Start(ca.Issue("127.0.0.1"))
		s.Cleanup(server.Close)
		target := fixture.Guard(s.name, server.URL+"/admit", from)
		s.create(target)
		s.expectBundle(target, ca)
		return server, target, `target="` + s.name + `"`
	}

	s.step("a finding is an Event and a series that ends with it, on the leader alone", func(s *suite) {
		d := s.start("--verify-interval=500ms")
		standby := s.start("--verify-interval=500ms")
		ca, _, from := s.newSource()
		server, target, label := serve(s, ca, from)
		brief := ca.IssueWith("127.0.0.1", pki.Between(-time.Hour, time.Hour))
		server.Present(brief)
		s.expectMetric(d, float64(brief.NotAfter.Unix()), "cainjector_target_calls_fail_timestamp_seconds", label)

		server.Present(ca.IssueWith("127.0.0.1", pki.Between(-2*time.Hour, -time.Hour)))
		s.expectEvent(target, "ServerCertificateExpired", server.Listener.Addr().String())
		s.expectMetric(d, 1, "cainjector_target_warning", label, `reason="ServerCertificateExpired"`)
		_, err := standby.Metric(s.Context(), "cainjector_target_warning")
		s.must(unless(errors.Is(err, process.ErrNoSeries), "the standby has checked (%v)", err))
		server.Present(brief)
		s.expectNoSeries(d, "cainjector_target_warning", label)

		server.Close()
		silent, err := new(net.ListenConfig).Listen(s.Context(), "tcp", server.Listener.Addr().String())
		s.must(err)
		defer silent.Close()
		s.expectMetric(d, 1, "cainjector_target_warning", label, `reason="ServerUnreachable"`)
		s.settle(target)
		s.expectEventCount(target, corev1.EventTypeWarning, 1)
	})

	s.step("until-unused keeps a CA for as long as an unready Pod needs it", func(s *suite) {
		first, secret, from := s.newSource()
		r := s.newReplicas(first, "a", "b")
		s.update(r.slice, func() { r.slice.Endpoints[1].Conditions.Ready = new(false) })
		var dials atomic.Int64
		options := injector.Options{Retention: bundle.RetainUntilUnused(), VerifyInterval: 200 * time.Millisecond, Dial: func(ctx context.Context, network, address string) (net.Conn, error) {
			dials.Add(1)
			return r.dial(ctx, network, address)
		}}
		s.embed(options)
		target := fixture.Calling(fixture.Validating(s.name, from), r.service)
		s.create(target)
		s.expectBundle(target, first)

		second := s.rotate(secret)
		s.expectBundle(target, first, second)
		r.servers[0].Present(second.Issue(r.host))
		enough := dials.Load() + 10
		s.eventually(func() error { return unless(dials.Load() >= enough, "five checks have not been made") })
		s.must(s.holds(target, first, second))
		statuses, err := injector.Query{Verify: true}.Run(s.Context(), s.cluster.Admin.Config, options)
		s.must(err)
		s.expectAll("the notes", fmt.Sprint(statuses[0].Notes), "Pod "+s.name+"/b", "CN=first")

		r.servers[1].Present(second.Issue(r.host))
		s.expectBundle(target, second)
	})

	s.step("a query does not say that a webhook is absent when its selector hides it", func(s *suite) {
		target := fixture.Validating(s.name, nil)
		s.create(target)
		query := injector.Query{Names: []string{target.Webhooks[0].Name}, Selector: labels.SelectorFromSet(labels.Set{"app": "other"})}
		statuses, err := query.Run(s.Context(), s.cluster.Admin.Config, injector.Options{})
		s.must(err)
		s.expectAll("the problem", fmt.Sprintf("%#v", statuses[0].Problem), "NameNotSelected", "app=other")
	})

	s.step("without checks, until-unused counts as until-expiry", func(s *suite) {
		s.start()
		first, secret, target := s.injected()
		s.annotate(secret, fixture.Retain, "until-unused")
		s.expectEvent(target, "RetentionUnsupported", "--verify-interval")
		s.expectBundle(target, first, s.rotate(secret))
	})
}
