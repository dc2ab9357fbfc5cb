package main

import (
	"context"
	"fmt"
	"maps"
	"time"

	"github.com/pkg/errors"
	admissionv1 "k8s.io/api/admissionregistration/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/wait"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/cainjector/cainjector/test/internal/fixture"
	"github.com/cainjector/cainjector/test/pki"
)

const (
	sourceNamespace = "sources"
	// trialLabel marks the targets of one trial.
	trialLabel = "example.com/trial"
)

// source is a Secret and the targets that use it. The Secret may belong to a Certificate.
type source struct {
	secret      *corev1.Secret
	certificate client.Object
	from        fixture.Annotations
	// history holds every CA that the source has had. Both injectors keep all of these CAs in the targets.
	history []*pki.Pair
	// roots is the PEM that precedes the CA, and never changes.
	roots   string
	targets []client.Object
}

func newSource(name string, throughCertificate bool, roots int) *source {
	s := &source{secret: fixture.Secret(sourceNamespace, name, "")}
	var pairs []*pki.Pair
	for i := range roots {
		pairs = append(pairs, pki.NewCA(fmt.Sprint("root ", i)))
	}
	s.roots = pki.Bundle(pairs...)
	s.from = fixture.From(fixture.FromSecret, s.secret)
	if throughCertificate {
		s.certificate, s.secret = fixture.Certificate(sourceNamespace, name, "")
		s.from = fixture.From(fixture.FromCertificate, s.certificate)
	}
	s.renew()
	return s
}

// renew puts a new CA and serving certificate in the Secret, without storing it.
func (s *source) renew() {
	ca := pki.NewCA(s.secret.Name)
	serving := ca.Issue("127.0.0.1")
	s.history = append(s.history, ca)
	s.secret.Data = map[string][]byte{"ca.crt": []byte(s.roots + ca.PEM()), corev1.TLSCertKey: []byte(serving.PEM()),
		corev1.TLSPrivateKeyKey: []byte(serving.KeyPEM())}
}

func (s *source) add(trial string, target client.Object) {
	annotations := maps.Clone(s.from)
	maps.Copy(annotations, target.GetAnnotations())
	target.SetAnnotations(annotations)
	target.SetLabels(map[string]string{trialLabel: trial})
	s.targets = append(s.targets, target)
}

// workload is a set of sources with their targets.
type workload []*source

// newWorkload assigns the targets to the sources round-robin.
func newWorkload(trial string, s scenario) workload {
	name := func(i int) string { return fmt.Sprintf("%s-%d", trial, i) }
	s.webhooks, s.crds, s.apiServices, s.configMaps = s.webhooks**scale, s.crds**scale, s.apiServices**scale, s.configMaps**scale
	w := make(workload, s.sources)
	for i := range w {
		w[i] = newSource(name(i), i%2 == 1, s.roots)
	}
	for i := range s.webhooks + s.crds + s.apiServices + s.configMaps {
		var target client.Object
		switch {
		case s.entries > 0:
			target = withEntries(fixture.Validating(name(i), nil), s.entries)
		case i < s.webhooks/2:
			target = fixture.Mutating(name(i), nil)
		case i < s.webhooks:
			target = fixture.Validating(name(i), nil)
		case i < s.webhooks+s.crds:
			target = inflate(fixture.Converting(name(i), nil), s.clutter.lastApplied)
		case i < s.webhooks+s.crds+s.apiServices:
			target = fixture.APIService(name(i), nil)
		default:
			target = fixture.ConfigMap(sourceNamespace, name(i), "")
		}
		w[i%len(w)].add(trial, target)
	}
	return w
}

func withEntries(configuration *admissionv1.ValidatingWebhookConfiguration, more int) client.Object {
	for i := range more {
		entry := configuration.Webhooks[0]
		entry.Name = fmt.Sprint("entry", i, ".example.com")
		configuration.Webhooks = append(configuration.Webhooks, entry)
	}
	return configuration
}

func (w workload) objects() []client.Object {
	var objects []client.Object
	for _, s := range w {
		objects = append(append(objects, s.secret), s.targets...)
		if s.certificate != nil {
			objects = append(objects, s.certificate)
		}
	}
	return objects
}

func (w workload) store(ctx context.Context, c client.Client) error {
	return each(ctx, len(w), func(ctx context.Context, i int) error { return c.Update(ctx, w[i].secret) })
}

// remove returns once the objects are gone. A deleted CRD can linger for minutes, and the next
// contender would find a target that has lost its source.
func (w workload) remove(ctx context.Context, c client.Client) error {
	objects := w.objects()
	if err := each(ctx, len(objects), func(ctx context.Context, i int) error { return c.Delete(ctx, objects[i]) }); err != nil {
		return err
	}
	return each(ctx, len(objects), func(ctx context.Context, i int) error {
		err := wait.PollUntilContextTimeout(ctx, time.Second, 2*patience, true, func(ctx context.Context) (bool, error) {
			err := c.Get(ctx, client.ObjectKeyFromObject(objects[i]), objects[i])
			return err != nil, client.IgnoreNotFound(err)
		})
		return errors.Wrapf(err, "waiting for %s to go", objects[i].GetName())
	})
}
