package main

import (
	"context"
	"log"
	"slices"
	"time"

	"github.com/cainjector/cainjector/test/internal/cluster"
	"github.com/cainjector/cainjector/test/internal/fixture"
)

const (
	// singleRotations stays below the number of retired certificates that cainjector keeps.
	singleRotations = 21
	// singleGap is the pause between two rotations, so that the Events of the first do not count toward the second.
	singleGap = 200 * time.Millisecond
	churned   = 5000
)

// start measures from the launch until every target is injected.
func (t *trial) start(ctx context.Context) error {
	took, err := t.observer.time(ctx, t.workload, func() error {
		if t.who == floor {
			return t.patch(ctx, t.workload)
		}
		return t.launch(ctx)
	})
	if err != nil {
		return err
	}
	t.figures[startTime] = took.Seconds()
	if err := t.settle(ctx); err != nil || t.who == floor {
		return err
	}
	t.figures[startCPU], err = t.gauge().cpu()
	return err
}

// rotate measures from the first write of a source until every target of the workload is injected.
func (t *trial) rotate(ctx context.Context, w workload) (time.Duration, error) {
	for _, s := range w {
		s.renew()
	}
	return t.observer.time(ctx, w, func() error {
		if err := w.store(ctx, t.cluster); err != nil || t.who != floor {
			return err
		}
		return t.patch(ctx, w)
	})
}

func (t *trial) rotateAll(ctx context.Context) error {
	requests, err := t.requestsDuring(ctx, func() error {
		took, err := t.rotate(ctx, t.workload)
		t.figures[rotateAllTime] = took.Seconds()
		return err
	})
	t.figures[rotateAllRequests] = float64(len(requests))
	return err
}

// addLone adds a source that has one target.
func (t *trial) addLone(ctx context.Context) (workload, error) {
	lone := workload{newSource(t.name+"-lone", false, 0)}
	lone[0].add(t.name, fixture.Validating(t.name+"-lone", nil))
	t.workload = append(t.workload, lone...)
	if err := t.create(ctx, lone.objects()...); err != nil || t.who == floor {
		return lone, err
	}
	_, err := t.observer.await(ctx, lone)
	return lone, err
}

// rotateAmidAll rotates a lone source while all the others are being rotated.
func (t *trial) rotateAmidAll(ctx context.Context) error {
	others := t.workload
	lone, err := t.addLone(ctx)
	if err != nil {
		return err
	}
	for _, s := range t.workload {
		s.renew()
	}
	if err := others.store(ctx, t.cluster); err != nil {
		return err
	}
	time.Sleep(singleGap)
	started := time.Now()
	if err := lone.store(ctx, t.cluster); err != nil {
		return err
	}
	injected, err := t.observer.await(ctx, t.workload)
	if err != nil {
		return err
	}
	t.figures[rotateAmidTime] = injected[lone[0].targets[0].GetName()].Sub(started).Seconds()
	return t.settle(ctx)
}

// rotateOne rotates a lone source while nothing else happens.
func (t *trial) rotateOne(ctx context.Context) error {
	lone, err := t.addLone(ctx)
	if err != nil {
		return err
	}

	var times []float64
	for range singleRotations {
		took, err := t.rotate(ctx, lone)
		if err != nil {
			return err
		}
		times = append(times, took.Seconds()*1000)
		time.Sleep(singleGap)
	}
	t.figures[rotateOneTime] = median(times)
	return t.settle(ctx)
}

// churn changes Secrets that no target refers to.
func (t *trial) churn(ctx context.Context) (err error) {
	if t.who == floor {
		return nil
	}
	t.figures[churnCPU], err = t.gauge().cpuDuring(func() error {
		if err := each(ctx, churned, func(ctx context.Context, i int) error {
			return t.cluster.Update(ctx, unrelatedSecret(i%t.filled.secrets))
		}); err != nil {
			return err
		}
		return t.settle(ctx)
	})
	return err
}

// restart counts the writes of a new process that finds nothing to inject.
// An access review stores nothing, and a refusal's Event is no write either.
func (t *trial) restart(ctx context.Context) error {
	if t.who == floor {
		return nil
	}
	if err := t.stop(); err != nil {
		return err
	}
	requests, err := t.requestsDuring(ctx, func() error { return t.launch(ctx) })
	writes := slices.DeleteFunc(requests, func(r cluster.Request) bool {
		return r.Reads() || r.Object.Resource == "selfsubjectaccessreviews" || t.scenario.only != nil && r.Object.Resource == "events"
	})
	t.figures[restartWrites] = float64(len(writes))
	if err != nil {
		return err
	}
	t.figures[restartCPU], err = t.gauge().cpu()
	if t.who == ours && len(writes) > 0 {
		log.Printf("%s sent %d writes after a restart, first %+v\n%.4000s", t.name, len(writes), writes[0], t.process.Log())
	}
	return err
}
