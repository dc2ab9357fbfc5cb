package e2e

import (
	"reflect"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/sets"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/cainjector/cainjector/test/internal/fixture"
	"github.com/cainjector/cainjector/test/pki"
)

const fieldManager = "cert-manager-cainjector"

// newSource creates a Secret with a new CA. It returns the CA, the Secret, and the annotations that name the Secret.
func (s *suite) newSource() (*pki.Pair, *corev1.Secret, fixture.Annotations) {
	s.Helper()
	ca := pki.NewCA("first")
	secret := fixture.Secret(s.name, uniqueName(), ca.PEM())
	s.create(secret)
	return ca, secret, fixture.From(fixture.FromSecret, secret)
}

// injected creates a source and a target, and waits for the injection.
func (s *suite) injected() (*pki.Pair, *corev1.Secret, client.Object) {
	s.Helper()
	ca, secret, from := s.newSource()
	target := fixture.Validating(uniqueName(), from)
	s.create(target)
	s.expectBundle(target, ca)
	return ca, secret, target
}

// store replaces a Secret's ca.crt.
func (s *suite) store(secret *corev1.Secret, data string) {
	s.Helper()
	s.update(secret, func() { secret.Data = map[string][]byte{"ca.crt": []byte(data)} })
}

// rotate replaces a Secret's CA with a new one.
func (s *suite) rotate(secret *corev1.Secret) *pki.Pair {
	s.Helper()
	ca := pki.NewCA(uniqueName())
	s.store(secret, ca.PEM())
	return ca
}

// holds returns nil if each CA field of a target is exactly the clean PEM of the certificates.
func (s *suite) holds(target client.Object, certificates ...*pki.Pair) error {
	if err := s.refresh(target); err != nil {
		return err
	}
	fields, want := fixture.Fields(target), pki.Bundle(certificates...)
	for _, field := range fields {
		if string(*field) != want {
			return unless(false, "%T %s holds\n%s\nwant\n%s", target, target.GetName(), *field, want)
		}
	}
	return unless(len(fields) > 0, "%T %s has no CA field", target, target.GetName())
}

func (s *suite) expectBundle(target client.Object, certificates ...*pki.Pair) {
	s.Helper()
	s.eventually(func() error { return s.holds(target, certificates...) })
}

// expectUntouched fails if an object has been written since it was last read.
func (s *suite) expectUntouched(object client.Object) {
	s.Helper()
	before := object.GetResourceVersion()
	s.must(s.refresh(object))
	s.must(unless(object.GetResourceVersion() == before, "%T %s was written", object, object.GetName()))
}

// settle creates a later target of each of the targets' kinds, and returns once the injector has written it, recorded its
// Event and released ownership. Each kind has an ordered queue of its own. So the injector has decided against any work on
// the given targets that it has not begun by then.
func (s *suite) settle(targets ...client.Object) {
	s.Helper()
	ca, _, from := s.newSource()
	kinds := sets.New[reflect.Type]()
	for _, target := range targets {
		kinds.Insert(reflect.TypeOf(target))
	}
	s.must(unless(len(kinds) > 0, "settle needs the targets that are to be at rest"))
	if kinds.Has(reflect.TypeFor[*corev1.ConfigMap]()) {
		s.expectEvent(s.tenantTarget(uniqueName(), "", from), "CAInjected")
	}
	markers := fixture.EachKind(uniqueName(), from)
	crd := markers[len(markers)-1]
	for _, marker := range markers {
		if kinds.Has(reflect.TypeOf(marker)) || marker == crd {
			s.create(marker)
			s.expectBundle(marker, ca)
			s.expectEvent(marker, "CAInjected")
		}
	}
	s.expectDisowned(crd)
}

func (s *suite) expectDisowned(target client.Object) {
	s.Helper()
	s.eventually(func() error {
		if err := s.refresh(target); err != nil {
			return err
		}
		return unless(!slices.ContainsFunc(target.GetManagedFields(), func(entry metav1.ManagedFieldsEntry) bool { return entry.Manager == fieldManager }),
			"%s still owns fields of %s", fieldManager, target.GetName())
	})
}

// events returns a target's Events, found by its UID as kubectl describe does.
func (s *suite) events(target client.Object) []corev1.Event {
	s.Helper()
	var list corev1.EventList
	s.must(s.cluster.List(s.Context(), &list, client.MatchingFields{"involvedObject.uid": string(target.GetUID())}))
	for _, event := range list.Items {
		s.expectNone("an Event", event.Message, pki.KeyMarks...)
	}
	return list.Items
}

// expectEvent waits for an Event of a reason whose message has all the words.
func (s *suite) expectEvent(target client.Object, reason string, words ...string) (found corev1.Event) {
	s.Helper()
	s.eventually(func() error {
		var seen []string
		for _, found = range s.events(target) {
			if found.Reason == reason && !slices.ContainsFunc(words, func(word string) bool { return !strings.Contains(found.Message, word) }) {
				return nil
			}
			seen = append(seen, found.Reason+": "+found.Message)
		}
		return unless(false, "no %s Event with %q among %q", reason, words, seen)
	})
	s.must(unless((found.Type == corev1.EventTypeNormal) == slices.Contains([]string{"CAInjected", "RestartStarted", "RestartSucceeded"}, reason), "the %s Event is of type %s", reason, found.Type))
	return found
}

// expectEventCount checks how often a target has had Events of a type, repeats included.
func (s *suite) expectEventCount(target client.Object, eventType string, want int32) {
	s.Helper()
	var count int32
	events := s.events(target)
	for _, event := range events {
		if event.Type == eventType {
			count += event.Count
		}
	}
	s.must(unless(count == want, "%d %s Events, want %d: %v", count, eventType, want, events))
}

func (s *suite) expectAll(what, text string, words ...string) {
	s.Helper()
	for _, word := range words {
		if !strings.Contains(text, word) {
			s.Errorf("%s lacks %q:\n%s", what, word, text)
		}
	}
}

func (s *suite) expectNone(what, text string, words ...string) {
	s.Helper()
	for _, word := range words {
		if i := strings.Index(text, word); i >= 0 {
			s.Errorf("%s has %q:\n%s", what, word, text[max(0, i-200):min(len(text), i+3000)])
		}
	}
}
