package verify

import (
	"bytes"
	"crypto/x509"
	"net/netip"
	"slices"
	"time"

	"github.com/cainjector/cainjector/internal/finding"
	"github.com/cainjector/cainjector/internal/target"
	"github.com/cainjector/cainjector/internal/text"
	"github.com/cainjector/cainjector/pkg/bundle"
)

// unused returns the retired CAs that no endpoint needs, and a remark on whatever keeps one in place.
// An endpoint that has not shown a chain that passes keeps them all, and so does a server that has no endpoint.
func (s Subject) unused(seen Observations, now time.Time) (unused bundle.Set, remarks []*finding.Finding) {
	for _, server := range s.Servers() {
		if seen[server].ExternalName && !isLoopbackAddress(seen[server].Endpoints[0].Address) {
			return nil, []*finding.Finding{HiddenServers("the ExternalName Service " + text.Printable(server.Service.String()))}
		}
	}
	retired := s.retired()
	unused = retired
	keep := func(kept bundle.Set, why, fix string) {
		if len(kept) > 0 {
			// A server that is on one retired CA may be about to load a certificate from any that was retired later.
			unused = unused.Without(retired[slices.IndexFunc(retired, kept.Has):])
			remarks = append(remarks, finding.New(finding.RetiredCAInUse, "%s, so %s stays in the bundle", why, kept.Describe()).
				WithFix("%s", fix))
		}
	}
	for _, server := range s.Servers() {
		if len(seen[server].Endpoints) == 0 {
			keep(retired, text.Printable(server.String())+" has no endpoint to check", "Start the server, or set a duration as the retention")
		}
		trusted := target.Content{Fields: s.FieldsOf(server)}.Certificates()
		for _, e := range seen[server].Endpoints {
			if e.Chain == nil {
				keep(retired, e.String()+" does not answer", "Repair or remove it, or set a duration as the retention")
			} else if len(retired) > 0 {
				keep(s.needed(e.Chain, trusted, retired, now), e.Presents()+" that does not pass with the current CA", e.RestartAdvice())
			}
		}
	}
	// The next Pod to start presents what the Secret holds.
	if stored := ParseChain(s.Serving); stored != nil && len(retired) > 0 && Judge(stored, retired, "", now).Finding == nil {
		keep(s.needed(stored, retired, retired, now), "The tls.crt in "+s.Secret+" does not pass with the current CA", "Reissue it")
	}
	return unused, remarks
}

// HiddenServers is the warning that until-unused cannot be honoured behind some name.
func HiddenServers(name string) *finding.Finding {
	return finding.New(finding.RetentionUnsupported,
		"The retention until-unused counts as until-expiry, because %s can hide any number of servers", name).
		WithFix("Set a duration on the target instead")
}

func isLoopbackAddress(address string) bool {
	parsed, err := netip.ParseAddrPort(address)
	return err == nil && parsed.Addr().IsLoopback()
}

// endpointNames returns the endpoints that were seen, without what they presented.
func (s Subject) endpointNames(seen Observations) map[target.Server][]Endpoint {
	names := map[target.Server][]Endpoint{}
	for _, server := range s.Servers() {
		for _, e := range seen[server].Endpoints {
			names[server] = append(names[server], Endpoint{Address: e.Address, Pod: e.Pod})
		}
	}
	return names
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
