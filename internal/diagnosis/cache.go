package diagnosis

import (
	"context"
	"time"

	"k8s.io/apimachinery/pkg/types"

	"github.com/cainjector/cainjector/internal/diagnosis/cause"
	"github.com/cainjector/cainjector/internal/diagnosis/coldstart"
)

// ColdStartCache keeps the analysis of a cold start between the checks of one goroutine. An analysis takes several requests
// for every webhook in the cluster, which is too many to repeat for each recheck of a known fault.
type ColdStartCache struct {
	MaxAge time.Duration

	analysis *coldstart.Analysis
	expires  time.Time
	// explained has the resource version of each target whose fault was seen before the analysis was read.
	explained map[types.UID]string
}

// expire frees an analysis that is too old to be used.
func (c *ColdStartCache) expire(now time.Time) {
	if c != nil && !now.Before(c.expires) {
		c.analysis, c.explained = nil, map[types.UID]string{}
	}
}

// get returns the cached analysis if it is recent, and was read after every fault in cases had begun. Otherwise it calls
// read. A nil cache always calls read.
func (c *ColdStartCache) get(ctx context.Context, cases []cause.Case, now time.Time, read func() *coldstart.Analysis) *coldstart.Analysis {
	if c == nil {
		return read()
	}
	c.expire(now)
	for _, found := range cases {
		if version, known := c.explained[found.Target.UID]; found.NeedsColdStart() && (!known || version != found.Target.ResourceVersion) {
			c.analysis, c.explained[found.Target.UID] = nil, found.Target.ResourceVersion
		}
	}
	if c.analysis == nil {
		c.analysis, c.expires = read(), now.Add(c.MaxAge)
	}
	if ctx.Err() != nil { // The analysis may have been cut short.
		c.expires = time.Time{}
	}
	return c.analysis
}
