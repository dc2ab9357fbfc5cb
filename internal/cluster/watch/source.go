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

// errBrieflyForbidden stands in for a 403 until it has lasted. An API server forbids everything for a moment as it starts.
var errBrieflyForbidden = errors.New("reading the source is forbidden for now")

// sourceWatch is one watch and its latest result. The Pool's lock guards all that changes.
type sourceWatch struct {
	ref sources.Ref
	// cancel ends the watch by name. It is nil if there is none.
	cancel  context.CancelFunc
	readers []*Reader
	// disconnect ends the open watch, if there is one, after which the object is listed again.
	disconnect context.CancelFunc

	snapshot
	// changed is when the snapshot arrived, and listed when the latest list was sent.
	changed, listed time.Time
	// confirmed is the latest time at which the snapshot was known to be the object's state.
	confirmed time.Time
	// lagging is true if the watch may be delivering old events, which then confirm nothing.
	lagging bool
}

// result returns what a reader gets.
func (s *sourceWatch) result(now time.Time) (*sources.Object, error) {
	if sources.ReasonOf(s.err) == finding.SourceForbidden && now.Sub(s.changed) < kube.ForbiddenGrace {
		return nil, errBrieflyForbidden
	}
	return s.object, s.err
}

// set stores a snapshot, and wakes the readers unless it repeats the last.
func (s *sourceWatch) set(next snapshot, now time.Time) {
	if next.err == nil && s.err == nil && next.version == s.version || next.err != nil && s.err != nil && next.err.Error() == s.err.Error() {
		return
	}
	s.snapshot, s.changed = next, now
	for _, reader := range s.readers {
		reader.wake()
	}
}

// publishList stores the result of a list or a read that was sent at a time. Like the next, it does nothing once ctx has
// ended: that happens under the lock, so whatever followed the object before cannot overwrite what its successor has found.
func (p *Pool) publishList(ctx context.Context, watch *sourceWatch, result snapshot, sent time.Time) {
	p.locked(ctx, func() {
		watch.listed, watch.confirmed, watch.lagging = sent, sent, false
		watch.set(result, p.clock.Now())
	})
}

// publishEvent stores what a watch has delivered.
func (p *Pool) publishEvent(ctx context.Context, watch *sourceWatch, result snapshot) {
	p.locked(ctx, func() {
		if !watch.lagging {
			watch.confirmed = p.clock.Now()
		}
		watch.set(result, p.clock.Now())
	})
}

// compare checks a watch, if there is one, against a live read that was sent at a time.
func (p *Pool) compare(ref sources.Ref, live snapshot, sent time.Time) {
	p.mu.Lock()
	defer p.mu.Unlock()
	watch := p.watches[ref]
	if watch == nil || live.err != nil && sources.AsRefusal(live.err) == nil {
		return
	}
	watch.confirmed, watch.lagging = sent, live.version != watch.version
}

// Refresh is for when the watches may have stalled unnoticed. It lists their objects again,
// and until a read has confirmed an object, Reader.Confirmed is false for it.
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
		for _, f := range g.feeds {
			f.disconnect()
		}
	}
}
