package plan

import (
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/cainjector/cainjector/internal/intern"
	"github.com/cainjector/cainjector/internal/target"
	"github.com/cainjector/cainjector/pkg/bundle"
)

// encodedBundles lets the patches that write the same bundle share its JSON encoding.
var encodedBundles intern.Table[[]byte]

// Patch is a JSON patch.
type Patch struct {
	Body []byte
	// Values are the encoded bundles in the patch. For as long as a caller keeps them, another patch of the same bundle
	// reuses the encoding.
	Values []*[]byte
}

// NewPatch returns the patch that makes a change and removes the managedFields entries at the indexes in disown.
//
// The patch is never a server-side apply. An apply would make the injector a co-owner of each webhook entry, and the entry's
// real owner could then neither remove nor rename the entry.
func NewPatch(t *target.Target, c Change, disown []int) Patch {
	var patch Patch
	// If the target has changed since it was read, this operation makes the patch fail with 409, so the list indexes below
	// cannot hit the wrong entries. A failed "test" operation would give the same 422 as invalid data.
	operations := []operation{{op: "replace", path: "/metadata/resourceVersion", value: quote(t.ResourceVersion)}}

	var created []string
	for i, f := range c.Edits {
		if parent := f.Pointer[:strings.LastIndex(f.Pointer, "/")]; f.ParentMissing && !slices.Contains(created, parent) {
			created = append(created, parent)
			operations = append(operations, operation{op: "add", path: parent, value: []byte("{}")})
		}
		if i == 0 || !f.Certificates.Equal(c.Edits[i-1].Certificates) {
			patch.Values = append(patch.Values, encode(f.Certificates, t.Kind.Encoding()))
		}
		operations = append(operations, operation{op: "add", path: f.Pointer, value: *patch.Values[len(patch.Values)-1]})
	}

	for _, key := range slices.Sorted(maps.Keys(c.Annotations)) {
		pointer := target.Pointer("metadata", "annotations", key)
		if c.Annotations[key] == "" {
			operations = append(operations, operation{op: "remove", path: pointer})
		} else {
			operations = append(operations, operation{op: "add", path: pointer, value: quote(c.Annotations[key])})
		}
	}

	// The last entry is removed first, so that the indexes of the other entries stay valid.
	for _, index := range slices.Backward(slices.Sorted(slices.Values(disown))) {
		operations = append(operations, operation{op: "remove", path: target.Pointer("metadata", "managedFields", strconv.Itoa(index))})
	}
	patch.Body = join(operations)
	if len(patch.Body) < minSharedSize {
		patch.Values = nil
	}
	return patch
}

// minSharedSize is the size of the smallest patch whose values are worth keeping for reuse.
const minSharedSize = 32 << 10

func encode(certificates bundle.Set, encoding target.Encoding) *[]byte {
	var identity strings.Builder
	identity.Grow(len(encoding) + len(certificates)*hex.EncodedLen(sha256.Size))
	identity.WriteString(string(encoding))
	for _, c := range certificates {
		identity.WriteString(string(c.Fingerprint))
	}
	return intern.Of(&encodedBundles, identity.String(), func() []byte { return quote(encoding.Encode(certificates.PEM())) })
}

// operation is one step of a JSON patch. Its value is JSON already.
type operation struct {
	op, path string
	value    []byte
}

// join encodes the operations as a JSON array, and copies each value once. json.Marshal would also scan each value, which is
// most of the cost of a large patch.
func join(operations []operation) []byte {
	var parts [][]byte
	separator := '['
	for _, o := range operations {
		parts = append(parts, fmt.Appendf(nil, `%c{"op":%s,"path":%s`, separator, quote(o.op), quote(o.path)))
		if o.value != nil {
			parts = append(parts, []byte(`,"value":`), o.value)
		}
		parts, separator = append(parts, []byte("}")), ','
	}
	return slices.Concat(append(parts, []byte("]"))...)
}

func quote(value string) []byte {
	encoded, _ := json.Marshal(value) // A string always encodes.
	return encoded
}
