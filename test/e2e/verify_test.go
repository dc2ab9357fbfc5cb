package e2e

import (
	"cmp"
	"context"
	"fmt"
	"net"
	"net/netip"
	"path"
	"strconv"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/go-logr/logr"
	"github.com/pkg/errors"
	admissionv1 "k8s.io/api/admissionregistration/v1"
	corev1 "k8s.io/api/core/v1"
	discoveryv1 "k8s.io/api/discovery/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/klog/v2"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/cainjector/cainjector/pkg/bundle"
	"github.com/cainjector/cainjector/pkg/injector"
	"github.com/cainjector/cainjector/pkg/sources"
	"github.com/cainjector/cainjector/test/internal/fixture"
	"github.com/cainjector/cainjector/test/internal/kubelet"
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

// replicas are the Pods a, b and so on of a Service, as servers on loopback.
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

func TestVerify(t *testing.T) {
	s := newSuite(t, map[string]string{"kubelet-preferred-address-types": "InternalIP"})
	ca := pki.NewCA("ca")
	newTarget := func(s *suite, service *corev1.Service) *admissionv1.ValidatingWebhookConfiguration {
		secret := fixture.Secret(s.name, "ca", ca.PEM())
		target := fixture.Calling(fixture.Holding(fixture.Validating(s.name, fixture.From(fixture.FromSecret, secret)), ca.PEM()), service)
		s.create(secret, target)
		return target
	}

	s.parallel("each step from a missing Service to a good Pod has its reason", func(s *suite) {
		r := s.newReplicas(ca, "a", "b")
		target := newTarget(s, fixture.Service(s.name, "absent"))
		expect := func(want string) {
			s.Helper()
			var got []string
			for _, server := range s.verified(injector.Options{Dial: r.dial}).Servers {
				got = append(got, path.Base("/"+server.Pod)+"="+string(cmp.Or(server.Problem, &sources.Refusal{Reason: "ok"}).Reason))
			}
			s.must(unless(strings.Join(got, " ") == want, "got %v, want %s", got, want))
		}
		setReady := func(ready ...bool) {
			s.update(r.slice, func() {
				for i := range ready {
					r.slice.Endpoints[i].Conditions.Ready = &ready[i]
				}
			})
		}

		expect("/=ServiceNotFound")
		s.update(target, func() { fixture.Calling(target, r.service).Webhooks[1].ClientConfig.Service.Port = new(int32(podPort)) })
		expect("a=ok b=ok /=ServicePortNotFound")
		s.update(target, func() { fixture.Calling(target, r.service) })
		r.servers[1].Present(ca.Issue(r.host + ".cluster.local"))
		expect("a=ok b=ServerNameMismatch")
		r.servers[0].Close()
		expect("a=ServerUnreachable b=ServerNameMismatch")
		setReady(false, true)
		expect("b=ServerNameMismatch")
		setReady(false, false)
		expect("/=NoEndpoints")
	})

	s.parallel("an ExternalName Service is dialled directly, and verified by the Service's name", func(s *suite) {
		server := webhook.Start(ca.Issue("localhost"))
		s.Cleanup(server.Close)
		service := fixture.Service(s.name, "hook")
		service.Spec = corev1.ServiceSpec{Type: corev1.ServiceTypeExternalName, ExternalName: "localhost"}
		s.create(service)
		target := newTarget(s, service)
		s.update(target, func() {
			target.Webhooks = target.Webhooks[:1]
			target.Webhooks[0].ClientConfig.Service.Port = new(server.Port())
		})

		name := "validatingwebhookconfiguration/" + s.name
		s.injection(0, name)
		s.expectAll("the table", s.status(1, name, "--call=false").stdout, "0/1", "failing", "ServerNameMismatch", "requests are refused")
		server.Present(ca.Issue("hook." + s.name + ".svc"))
		s.expectAll("the table", s.status(0, name, "--call=false", "--wait").stdout, "SERVERS", "1/1", "FAILS-IN")
		s.expectAll("the JSON", s.status(0, name, "--call=false", "-o", "json").stdout, `"state": "Injected"`, `"passed": 1`, `"tried": 1`, `"failsAt"`, `"issuer": "CN=ca"`)
	})

	s.parallel("outside a Pod, Pods are reached by port-forwarding", func(s *suite) {
		r := s.newReplicas(ca, "a", "b", "c")
		r.servers[1].Present(pki.SelfSigned(r.host))
		r.servers[2].Close()
		standIn := kubelet.Start(func(pod, port string) string {
			if port != strconv.Itoa(podPort) {
				s.Errorf("port %s was asked for", port)
			}
			return r.servers[pod[0]-'a'].Listener.Addr().String()
		})
		s.Cleanup(standIn.Close)
		node := &corev1.Node{ObjectMeta: metav1.ObjectMeta{Name: s.name}, Status: corev1.NodeStatus{
			Addresses:       []corev1.NodeAddress{{Type: corev1.NodeInternalIP, Address: "127.0.0.1"}},
			DaemonEndpoints: corev1.NodeDaemonEndpoints{KubeletEndpoint: corev1.DaemonEndpoint{Port: int32(netip.MustParseAddrPort(standIn.Listener.Addr().String()).Port())}},
		}}
		s.create(node)
		for _, name := range []string{"a", "b", "c"} {
			s.create(&corev1.Pod{ObjectMeta: metav1.ObjectMeta{Namespace: s.name, Name: name}, Spec: corev1.PodSpec{NodeName: node.Name, Containers: []corev1.Container{{Name: "hook", Image: "none"}}}})
		}
		newTarget(s, r.service)

		name := "validatingwebhookconfiguration/" + s.name
		s.expectAll("the table", s.status(1, name, "--call=false").stdout, "1/3",
			"Problem (ServerUntrusted): Pod "+s.name+"/b at 192.0.2.2:8443", "Problem (ServerUnreachable): Pod "+s.name+"/c", "connection refused")

		user := s.user()
		s.grant(user, rule("get", validating), rule("get", "secrets"), rule("get", "services"), rule("list", "endpointslices.discovery.k8s.io"))
		s.expectAll("the table", s.status(2, name, "--call=false", "--kubeconfig", user.Kubeconfig).stdout, "1 not checked", "create pods/portforward, get /metrics, get pods/proxy, list events. The chart's rbac.statusRole")

		// Every handshake passes, and a firewall could still be dropping the API server's calls.
		s.grant(user, rule("get create", "pods/portforward"))
		s.update(r.slice, func() { r.slice.Endpoints = r.slice.Endpoints[:1] })
		s.expectAll("the table", s.status(2, name, "--call=false", "--kubeconfig", user.Kubeconfig).stdout, "1/1", "1 not checked", "get pods/proxy")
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

	s.step("without checks, until-unused counts as until-expiry", func(s *suite) {
		s.start()
		first, secret, target := s.injected()
		s.annotate(secret, fixture.Retain, "until-unused")
		s.expectEvent(target, "RetentionUnsupported", "--verify-interval")
		s.expectBundle(target, first, s.rotate(secret))
	})
}
