package verify

import (
	"bytes"
	"crypto/x509"
	"slices"
	"time"

	"github.com/cainjector/cainjector/internal/reason"
	"github.com/cainjector/cainjector/internal/target"
	"github.com/cainjector/cainjector/internal/text"
	"github.com/cainjector/cainjector/pkg/bundle"
)

// unused returns the retired CAs that no endpoint needs, and a note on each endpoint that keeps one in place.
// An endpoint that has not shown a chain that passes keeps them all, and so does a server that has no endpoint.
func (s Subject) unused(seen Observations, now time.Time) (unused bundle.Set, notes []*reason.Finding) {
	retired := s.retired()
	unused = retired
	keep := func(kept bundle.Set, why, fix string) {
		if len(kept) > 0 {
			unused = unused.Without(kept)
			notes = append(notes, reason.Findingf(reason.RetiredCAInUse, "%s, so %s stays in the bundle", why, kept.Describe()).WithFix("%s", fix))
		}
	}

	for _, server := range s.servers() {
		if len(seen[server].Endpoints) == 0 {
			keep(retired, text.Printable(server.String())+" has no endpoint to check", "Start the server, or set a duration as the retention")
		}
		trusted := target.Content{Fields: s.fieldsOf(server)}.Certificates()
		for _, e := range seen[server].Endpoints {
			if e.Chain == nil {
				keep(retired, e.String()+" does not answer", "Repair or remove it, or set a duration as the retention")
			} else {
				keep(s.needed(e.Chain, trusted, retired, now), e.presents()+" that does not pass with the current CA", e.restartAdvice())
			}
		}
	}
	return unused, notes
}

// needed returns the retired CAs that a chain may depend on.
func (s Subject) needed(chain Chain, trusted, retired bundle.Set, now time.Time) bundle.Set {
	if Judge(chain, s.Current, "", now).Finding == nil {
		return nil
	}
	paths := Judge(chain, trusted, "", now).Paths
	if len(paths) == 0 {
		return retired
	}
	return slices.DeleteFunc(slices.Clone(retired), func(c bundle.Certificate) bool {
		return !slices.ContainsFunc(paths, func(path []*x509.Certificate) bool { return bytes.Equal(path[len(path)-1].Raw, c.DER) })
	})
}
