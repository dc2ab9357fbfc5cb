package target

import (
	"slices"

	"github.com/cainjector/cainjector/pkg/bundle"
)

// maxShared is the most certificates of a field that Sharing looks at. A larger bundle is shared as a whole when it is parsed.
const maxShared = 4

// Sharing returns an equal target whose fields refer to the known certificates in place of copies, or nil if it has no such copy.
func (t *Target) Sharing(known ...bundle.Set) *Target {
	var fields []Field
	for i, f := range t.Fields {
		if len(f.Certificates) > maxShared {
			continue
		}
		shared := share(f.Certificates, known)
		if shared == nil {
			continue
		}
		if fields == nil {
			fields = slices.Clone(t.Fields)
		} else if fields[i-1].Certificates.Equal(shared) {
			shared = fields[i-1].Certificates
		}
		fields[i].Certificates, fields[i].parsed = shared, nil
	}
	if fields == nil {
		return nil
	}
	shared := *t
	shared.Fields = fields
	return &shared
}

// share returns nil if the set has no copy of a known certificate.
func share(set bundle.Set, known []bundle.Set) (shared bundle.Set) {
	for i, own := range set {
		for _, others := range known {
			j := slices.IndexFunc(others, func(c bundle.Certificate) bool { return c.Fingerprint == own.Fingerprint })
			if j < 0 {
				continue
			}
			if &others[j].DER[0] != &own.DER[0] {
				if shared == nil {
					shared = slices.Clone(set)
				}
				shared[i] = others[j]
			}
			break
		}
	}
	if shared != nil && shared.Equal(known[0]) {
		return known[0]
	}
	return shared
}
