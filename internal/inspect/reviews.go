package inspect

import (
	"time"

	"github.com/cainjector/cainjector/internal/diagnosis/probe"
	"github.com/cainjector/cainjector/internal/diagnosis/verify"
)

// The pause before a review that did not pass is sent again doubles from the first of these to the second.
const minReviewPause, maxReviewPause = time.Second, time.Minute

// reviewLog remembers the reviews of an inspector. One that passed stands until its endpoint or its entry changes.
type reviewLog map[probe.ReviewKey]sentReview

type sentReview struct {
	probe.Review
	// retry is zero if it passed. pause is the one that led to that time.
	retry time.Time
	pause time.Duration
}

func (l reviewLog) recall(key probe.ReviewKey) (probe.Review, bool) {
	sent, known := l[key]
	return sent.Review, known && (sent.retry.IsZero() || time.Now().Before(sent.retry))
}

// updated returns the log of just the reviews behind some results.
func (l reviewLog) updated(results []verify.Result) reviewLog {
	next := reviewLog{}
	for _, r := range results {
		for w, review := range r.Endpoint.Reviews {
			sent := l[review.Key]
			if sent.UID != review.UID {
				if sent.Review, sent.retry = review, (time.Time{}); verify.ReviewFinding(review, w) != nil {
					sent.pause = min(max(2*sent.pause, minReviewPause), maxReviewPause)
					sent.retry = time.Now().Add(sent.pause)
				}
			}
			next[review.Key] = sent
		}
	}
	return next
}
