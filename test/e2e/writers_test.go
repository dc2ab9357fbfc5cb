package e2e

import (
	"cmp"
	"context"
	"fmt"
	"regexp"
	"sync"
	"testing"

	admissionv1 "k8s.io/api/admissionregistration/v1"
	coordinationv1 "k8s.io/api/coordination/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/watch"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/cainjector/cainjector/test/internal/fixture"
	"github.com/cainjector/cainjector/test/pki"
)

// rival calls react for each version of a webhook configuration, until it is stopped or the test ends.
func (s *suite) rival(name string, react func(*admissionv1.ValidatingWebhookConfiguration)) (stop func()) {
	s.Helper()
	watcher, err := client.NewWithWatch(s.cluster.Admin.Config, client.Options{})
	s.must(err)
	ctx, cancel := context.WithCancel(s.Context())
	changes, err := watcher.Watch(ctx, &admissionv1.ValidatingWebhookConfigurationList{}, client.MatchingFields{"metadata.name": name})
	s.must(err)

	var running sync.WaitGroup
	running.Go(func() {
		for change := range changes.ResultChan() {
			if target, ok := change.Object.(*admissionv1.ValidatingWebhookConfiguration); ok && change.Type != watch.Deleted {
				react(target)
			}
		}
	})
	stop = func() { cancel(); running.Wait() }
	s.Cleanup(stop)
	return stop
}

func TestOtherWriters(t *testing.T) {
	s := newSlowSuite(t)
	d := s.start("--release-ownership=customresourcedefinition,apiservice")

	s.parallel("ownership is released for the listed kinds only", func(s *suite) {
		ca, _, from := s.newSource()
		api, webhooks := fixture.APIService(s.name, from), fixture.Mutating(s.name, from)
		s.create(api, webhooks)
		s.expectBundle(api, ca)
		s.expectBundle(webhooks, ca)
		s.expectDisowned(api)
		s.settle(api, webhooks)
		s.must(s.holds(api, ca))
		s.expectUntouched(webhooks)
	})

	s.parallel("repairs slow down in a fight, and a rotation gets through", func(s *suite) {
		first, secret, target := s.injected()
		stale := pki.NewCA("stale")
		stop := s.rival(target.GetName(), func(current *admissionv1.ValidatingWebhookConfiguration) {
			if string(*fixture.Fields(current)[0]) != stale.PEM() {
				_ = s.cluster.Update(s.Context(), fixture.Holding(current, stale.PEM()), client.FieldOwner("argocd")) // A conflict brings another event.
			}
		})
		s.expectEvent(target, "WriteConflict", `"argocd"`)
		s.expectMetric(d, 1, "cainjector_target_warning", `target="`+target.GetName()+`"`, `reason="WriteConflict"`)
		// Wait for the injection and eight repairs. The next repair is more than half a minute away.
		s.eventually(func() error {
			return unless(s.writes(d, target.GetName()) >= 9, "the repairs have not reached their slowest pace")
		})
		s.expectBundle(target, stale)
		stop()
		s.must(unless(!regexp.MustCompile(`"Recovered".*"WriteConflict"`).MatchString(d.Log()), "a repair within the fight was logged as a recovery"))

		second := s.rotate(secret)
		s.eventually(func() error {
			if s.holds(target, stale, first, second) == nil { // On a slow machine, another repair came first.
				return nil
			}
			return s.holds(target, stale, second)
		})
		s.must(unless(s.writes(d, target.GetName()) <= 15, "%d writes", s.writes(d, target.GetName())))
		s.must(unless(s.metric(d, "cainjector_conflicts_total") >= 8, "the repairs were not counted"))
	})

	s.parallel("cert-manager's injector and ours settle", func(s *suite) {
		first, secret, target := s.injected()
		// Like cert-manager's injector, the rival applies again on every change to the object.
		stop := s.rival(target.GetName(), func(current *admissionv1.ValidatingWebhookConfiguration) {
			if !isApplied(current) {
				_ = s.applyAsCertManager(current, *fixture.Fields(current)[0]) // It fails only as the test ends.
			}
		})
		s.expectEvent(target, "CertManagerInjectorRunning", "cainjector.enabled=false")
		s.settle(target)
		s.must(unless(s.writes(d, target.GetName()) == 2, "%d writes, want the injection and one release", s.writes(d, target.GetName())))

		s.expectBundle(target, first, s.rotate(secret))
		s.settle(target)
		s.must(unless(s.writes(d, target.GetName()) == 3, "%d writes, want one more for the rotation", s.writes(d, target.GetName())))

		// The rival stops and releases its Lease. Without that Lease, the next release of ownership would be ten minutes
		// away.
		stop()
		s.create(&coordinationv1.Lease{
			ObjectMeta: metav1.ObjectMeta{Namespace: s.name, Name: defaultLease},
			Spec:       coordinationv1.LeaseSpec{RenewTime: new(metav1.NowMicro()), LeaseDurationSeconds: new(int32(1))},
		})
		s.eventually(func() error {
			return cmp.Or(s.refresh(target), unless(!isApplied(target), "its ownership has not been cleared"))
		})
		s.expectNoSeries(d, "cainjector_target_warning", `target="`+target.GetName()+`"`, `reason="CertManagerInjectorRunning"`)
	})

	s.parallel("a write that is too large is explained and not hammered", func(s *suite) {
		first, secret, from := s.newSource()
		target := fixture.Validating(s.name, from)
		for range 98 {
			entry := target.Webhooks[0]
			entry.Name = uniqueName() + ".example.com"
			target.Webhooks = append(target.Webhooks, entry)
		}
		s.create(target)
		s.expectBundle(target, first)

		// The first size trips etcd's limit, which only a write can show. No API server takes the second.
		for _, size := range []int{30, 60} {
			var many []*pki.Pair
			for range size {
				many = append(many, pki.NewCA("many"))
			}
			s.store(secret, pki.Bundle(many...))
			s.expectEvent(target, "BundleTooLarge", fmt.Sprint(size, " certificates"), "100 CA fields")
			s.expectMetric(d, 1, "cainjector_target_status", `target="`+s.name+`"`, `state="Refused"`, `reason="BundleTooLarge"`)
			s.expectMetric(d, 1, "cainjector_writes_total", `kind="validatingwebhookconfiguration"`, `result="rejected"`)
			output := s.injection(1, "validatingwebhookconfiguration/"+s.name).stdout
			if size == 30 {
				s.expectAll("status", output, "that etcd accepts by default", "Would add: 25 more")
			} else {
				s.expectAll("status", output, "BundleTooLarge")
			}
		}
		s.expectUntouched(target)
		s.expectBundle(target, first, s.rotate(secret))
	})

	s.parallel("a write that a policy denies is explained, and retried", func(s *suite) {
		ca, _, from := s.newSource()
		target := fixture.APIService(s.name, nil)
		named := metav1.ObjectMeta{Name: s.name}
		binding := &admissionv1.ValidatingAdmissionPolicyBinding{ObjectMeta: named, Spec: admissionv1.ValidatingAdmissionPolicyBindingSpec{
			PolicyName: s.name, ValidationActions: []admissionv1.ValidationAction{admissionv1.Deny},
		}}
		s.skipUnlessServed(binding)
		s.create(target, binding, &admissionv1.ValidatingAdmissionPolicy{ObjectMeta: named, Spec: admissionv1.ValidatingAdmissionPolicySpec{
			MatchConstraints: &admissionv1.MatchResources{ResourceRules: []admissionv1.NamedRuleWithOperations{{
				ResourceNames: []string{target.Name},
				RuleWithOperations: admissionv1.RuleWithOperations{
					Operations: []admissionv1.OperationType{admissionv1.Update},
					Rule:       admissionv1.Rule{APIGroups: []string{"*"}, APIVersions: []string{"*"}, Resources: []string{"apiservices"}},
				},
			}}},
			Validations: []admissionv1.Validation{{Expression: "!has(object.spec.caBundle)", Message: "bundles are frozen"}},
		}})
		s.eventually(func() error {
			err := s.cluster.Patch(s.Context(), fixture.Holding(target.DeepCopy(), ca.PEM()), client.MergeFrom(target), client.DryRunAll)
			return unless(err != nil, "the policy is not in force")
		})

		s.annotate(target, fixture.FromSecret, from[fixture.FromSecret])
		s.expectEvent(target, "WriteRejected", "bundles are frozen")
		s.delete(binding)
		s.expectBundle(target, ca)
		s.expectEventCount(target, corev1.EventTypeWarning, 1)
	})
}
