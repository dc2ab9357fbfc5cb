package plan

import (
	"encoding/json"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/cainjector/cainjector/internal/target"
)

// operation is one step of a JSON patch.
type operation struct {
	Op    string          `json:"op"`
	Path  string          `json:"path"`
	Value json.RawMessage `json:"value,omitempty"`
}

func quote(value string) json.RawMessage {
	encoded, _ := json.Marshal(value) // A string always encodes.
	return encoded
}

// Patch returns the JSON patch that makes a change and removes the managedFields entries at the indexes in disown.
//
// It is never an apply: that would make the injector a co-owner of each webhook entry,
// and the entry's real owner could then neither remove nor rename it.
func Patch(t *target.Target, c Change, disown []int) []byte {
	// If the target has changed since it was read, this makes the patch fail with 409, so the list indexes
	// below cannot hit the wrong entries. A failed test operation would give the same 422 as invalid data.
	operations := []operation{{Op: "replace", Path: "/metadata/resourceVersion", Value: quote(t.ResourceVersion)}}

	var created []string
	var value json.RawMessage
	for i, f := range c.Edits {
		if parent := f.Pointer[:strings.LastIndex(f.Pointer, "/")]; f.ParentMissing && !slices.Contains(created, parent) {
			created = append(created, parent)
			operations = append(operations, operation{Op: "add", Path: parent, Value: json.RawMessage("{}")})
		}
		if i == 0 || !f.Certificates.Equal(c.Edits[i-1].Certificates) {
			value = quote(t.Encode(f.Certificates.PEM()))
		}
		operations = append(operations, operation{Op: "add", Path: f.Pointer, Value: value})
	}

	for _, key := range slices.Sorted(maps.Keys(c.Annotations)) {
		if pointer := target.Pointer("metadata", "annotations", key); c.Annotations[key] == "" {
			operations = append(operations, operation{Op: "remove", Path: pointer})
		} else {
			operations = append(operations, operation{Op: "add", Path: pointer, Value: quote(c.Annotations[key])})
		}
	}

	// The last entry goes first, so that the indexes of the others stay valid.
	for _, index := range slices.Backward(slices.Sorted(slices.Values(disown))) {
		operations = append(operations, operation{Op: "remove", Path: target.Pointer("metadata", "managedFields", strconv.Itoa(index))})
	}

	body, _ := json.Marshal(operations) // Marshal cannot fail on strings and valid JSON.
	return body
}
