package status

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/util/duration"

	"github.com/cainjector/cainjector/internal/lease"
	"github.com/cainjector/cainjector/internal/text"
)

// describeLeaders returns the first line of status.
func describeLeaders(leaders []lease.Leader, unconfirmed []string, now time.Time) string {
	if len(leaders)+len(unconfirmed) == 0 {
		return "No injector is running: none holds a lease."
	}
	var sentences []string
	for _, l := range leaders {
		who := "cert-manager's injector is running"
		if l.Settings != nil {
			who = "cainjector " + text.Clip(l.Version, maxNameLength) + " is leading"
		}
		pod, _, _ := strings.Cut(l.Holder, "_")
		sentences = append(sentences, fmt.Sprintf("%s on %s (lease %s, renewed %s ago).",
			who, text.Clip(pod, maxNameLength), l.Lease, duration.HumanDuration(max(0, now.Sub(l.Renewed)))))
	}
	if ours := slices.DeleteFunc(slices.Clone(leaders), func(l lease.Leader) bool { return l.Settings == nil }); len(ours) > 1 {
		sentences = append(sentences, "As there are several, the settings of none are used.")
	}
	if len(unconfirmed) > 0 {
		sentences = append(sentences,
			fmt.Sprintf("Unconfirmed, and so not used: the lease %s. If it is yours, give --lease-namespace.", text.List(unconfirmed)))
	}
	return strings.Join(sentences, " ")
}

const maxNameLength = 63
