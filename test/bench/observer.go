package main

import (
	"bytes"
	"context"
	"maps"
	"slices"
	"time"

	"github.com/pkg/errors"
	admissionv1 "k8s.io/api/admissionregistration/v1"
	corev1 "k8s.io/api/core/v1"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	"k8s.io/apimachinery/pkg/watch"
	apiregistrationv1 "k8s.io/kube-aggregator/pkg/apis/apiregistration/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/cainjector/cainjector/test/internal/cluster"
	"github.com/cainjector/cainjector/test/internal/fixture"
)

// patience is how long a contender has to inject everything.
const patience = 10 * time.Minute

// sighting is a target's CA fields at the moment that a watch delivered them.
type sighting struct {
	name   string
	fields []*[]byte
	at     time.Time
}

// observer delivers every change to the targets of a trial.
type observer chan sighting

// observe watches until ctx ends.
func observe(ctx context.Context, c *cluster.Cluster, trial string) (observer, error) {
	watcher, err := client.NewWithWatch(c.Admin.Config, client.Options{Scheme: c.Scheme(), Mapper: c.RESTMapper()})
	if err != nil {
		return nil, errors.WithStack(err)
	}
	o := make(observer, 100_000) // The server would drop a watch that is not read.
	for _, list := range []client.ObjectList{
		&admissionv1.MutatingWebhookConfigurationList{}, &admissionv1.ValidatingWebhookConfigurationList{},
		&apiregistrationv1.APIServiceList{}, &apiextensionsv1.CustomResourceDefinitionList{}, &corev1.ConfigMapList{},
	} {
		stream, err := watcher.Watch(ctx, list, client.MatchingLabels{trialLabel: trial})
		if err != nil {
			return nil, errors.WithStack(err)
		}
		go func() {
			for event := range stream.ResultChan() {
				if target, ok := event.Object.(client.Object); ok && event.Type != watch.Deleted {
					o <- sighting{name: target.GetName(), fields: fixture.Fields(target), at: time.Now()}
				}
			}
		}()
	}
	return o, nil
}

// time runs cause, and returns how long it takes until every field of the workload holds its source's latest CA.
func (o observer) time(ctx context.Context, w workload, cause func() error) (time.Duration, error) {
	started := time.Now()
	if err := cause(); err != nil {
		return 0, err
	}
	injected, err := o.await(ctx, w)
	if err != nil {
		return 0, err
	}
	return slices.MaxFunc(slices.Collect(maps.Values(injected)), time.Time.Compare).Sub(started), nil
}

// await returns when each target of the workload, by name, was first seen with its source's latest CA.
func (o observer) await(ctx context.Context, w workload) (map[string]time.Time, error) {
	wanted := map[string][]byte{}
	for _, s := range w {
		for _, target := range s.targets {
			wanted[target.GetName()] = []byte(s.history[len(s.history)-1].PEM())
		}
	}
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()

	injected := map[string]time.Time{}
	for len(wanted) > 0 {
		select {
		case seen := <-o:
			ca, due := wanted[seen.name]
			if due && !slices.ContainsFunc(seen.fields, func(field *[]byte) bool { return !bytes.Contains(*field, ca) }) {
				injected[seen.name] = seen.at
				delete(wanted, seen.name)
			}
		case <-ctx.Done():
			return nil, errors.Wrapf(ctx.Err(), "%d targets are not injected", len(wanted))
		}
	}
	return injected, nil
}
