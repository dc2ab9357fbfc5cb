package verify

import (
	"bytes"
	"crypto/x509"
	"net"
	"slices"
	"time"

	"github.com/cainjector/cainjector/internal/diagnosis/probe"
	"github.com/cainjector/cainjector/internal/finding"
	"github.com/cainjector/cainjector/internal/target"
	"github.com/cainjector/cainjector/pkg/bundle"
)

// unused returns the retired CAs that no endpoint needs, and a remark on whatever keeps each other retired CA in the bundle.
// All retired CAs are kept for an endpoint that has not shown a passing chain, and for a server that has no endpoint.
func (t Target) unused(seen probe.Observations, now time.Time) (unused bundle.Set, remarks []*finding.Finding) {
	for _, server := range t.Servers() {
		if name := seen[server].ExternalName; name != "" && !net.ParseIP(name).IsLoopback() {
			return nil, []*finding.Finding{finding.New(finding.HiddenServers, "the ExternalName Service "+server.Service.String())}
		}
	}
	retired := t.retired()
	unused = retired
	keep := func(kept bundle.Set, why *finding.Finding) {
		if len(kept) > 0 {
			// A server that depends on a retired CA may be about to load a certificate from any CA that was retired later.
			unused = unused.Without(retired[slices.IndexFunc(retired, kept.Has):])
			remarks = append(remarks, why.WithConsequence("So "+kept.Describe()+" stays in the bundle"))
		}
	}
	for _, server := range t.Servers() {
		if len(seen[server].Endpoints) == 0 {
			keep(retired, finding.New(finding.NoEndpointToCheck, server))
		}
		trusted := target.Content{Fields: t.FieldsOf(server)}.Certificates()
		for _, e := range seen[server].Endpoints {
			if e.Chain == nil {
				keep(retired, finding.New(finding.EndpointNotSeen).At(At(e)))
			} else if len(retired) > 0 {
				keep(t.needed(e.Chain, trusted, retired, now),
					finding.New(finding.RetiredCAInUse).At(At(e)).WithEvidence(Presented(e.Chain)).FixedBy(DeletePod(e)))
			}
		}
	}
	// The next Pod to start presents what the Secret holds.
	if stored := ParseChain(t.Serving); stored != nil && len(retired) > 0 && Judge(stored, retired, "", now).Fault == nil {
		keep(t.needed(stored, retired, retired, now), finding.New(finding.SecretOnRetiredCA, t.Secret))
	}
	return unused, remarks
}

// endpointNames returns the addresses and Pods of the endpoints that were seen, without their chains.
func (t Target) endpointNames(seen probe.Observations) map[target.Server][]probe.Endpoint {
	names := map[target.Server][]probe.Endpoint{}
	for _, server := range t.Servers() {
		for _, e := range seen[server].Endpoints {
			names[server] = append(names[server], probe.Endpoint{Address: e.Address, Pod: e.Pod})
		}
	}
	return names
}

// needed returns the retired CAs that a chain may depend on.
func (t Target) needed(chain probe.Chain, trusted, retired bundle.Set, now time.Time) bundle.Set {
	if Judge(chain, t.Current, "", now).Fault == nil {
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
