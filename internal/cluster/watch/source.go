package watch

import (
	"context"
	"time"

	"github.com/pkg/errors"

	"github.com/cainjector/cainjector/internal/cluster/kube"
	"github.com/cainjector/cainjector/internal/finding"
	"github.com/cainjector/cainjector/pkg/sources"
)

// recentList is the age below which Refresh does not list an object again.
const recentList = 5 * time.Second

// errBrieflyForbidden replaces a 403 until that has lasted for kube.ForbiddenGrace. An API server forbids everything for a
// moment as it starts.
var errBrieflyForbidden = errors.New("reading the source is forbidden for now")

// sourceWatch is a watched object and its latest snapshot. The Pool's lock guards every field that changes.
type sourceWatch struct {
	ref sources.Ref
	// cancel stops the object's watch by name. It is nil if a watch of metadata covers the object, or no watch has started.
	cancel  context.CancelFunc
	readers []*Reader
	// disconnect closes the open connection of the watch by name, so that the object is listed again. It is nil until the
	// watch has connected.
	disconnect context.CancelFunc

	snapshot
	// changed is when the snapshot arrived, and listed when the latest list was sent.
	changed, listed time.Time
	// confirmed is the latest time at which the snapshot was known to be the object's state.
	confirmed time.Time
	// lagging is true if the watch may be delivering old events. Such events do not confirm the snapshot.
	lagging bool
}

// result returns the object or the error that a reader gets.
func (s *sourceWatch) result(now time.Time) (*sources.Object, error) {
	if sources.ReasonOf(s.err) == finding.SourceForbidden && now.Sub(s.changed) < kube.ForbiddenGrace {
		return nil, errBrieflyForbidden
	}
	return s.object, s.err
}

// set stores a snapshot and wakes the readers, unless the snapshot is the same as the previous snapshot.
func (s *sourceWatch) set(next snapshot, now time.Time) {
	if next.err == nil && s.err == nil && next.version == s.version || next.err != nil && s.err != nil && next.err.Error() == s.err.Error() {
		return
	}
	s.snapshot, s.changed = next, now
	for _, reader := range s.readers {
		reader.wake()
	}
}

// publishList stores the result of a list or a read. sent is when the request was sent.
//
// It does nothing once ctx has ended. A watch's context is cancelled under the Pool's lock, so a stopped watch cannot
// overwrite what its successor has found.
func (p *Pool) publishList(ctx context.Context, watch *sourceWatch, result snapshot, sent time.Time) {
	p.locked(ctx, func() {
		watch.listed, watch.confirmed, watch.lagging = sent, sent, false
		watch.set(result, p.clock.Now())
	})
}

// publishEvent stores the object from a watch event, unless ctx has ended.
func (p *Pool) publishEvent(ctx context.Context, watch *sourceWatch, result snapshot) {
	p.locked(ctx, func() {
		if !watch.lagging {
			watch.confirmed = p.clock.Now()
		}
		watch.set(result, p.clock.Now())
	})
}

// compare checks an object's cached snapshot against a live read, and records whether the watch lags. sent is when the read
// was sent.
func (p *Pool) compare(ref sources.Ref, live snapshot, sent time.Time) {
	p.mu.Lock()
	defer p.mu.Unlock()
	watch := p.watches[ref]
	if watch == nil || live.err != nil && sources.AsRefusal(live.err) == nil {
		return
	}
	watch.confirmed, watch.lagging = sent, live.version != watch.version
}

// Refresh lists every object again. Call it when the watches may have stalled unnoticed. Reader.Confirmed is false for an
// object until it has been read again.
func (p *Pool) Refresh() {
	p.mu.Lock()
	defer p.mu.Unlock()
	for _, watch := range p.watches {
		watch.lagging = true
		if watch.disconnect != nil && p.clock.Since(watch.listed) > recentList {
			watch.disconnect()
		}
	}
	for _, g := range p.groups {
		for _, f := range g.metadataWatches {
			f.disconnect()
		}
	}
}
