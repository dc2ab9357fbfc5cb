package injector

import (
	"encoding/json"
	"slices"
	"strconv"
	"strings"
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

// newPatch returns the JSON patch that makes a change and removes the managedFields entries at disown.
//
// It is never an apply: that would make the injector a co-owner of each webhook entry,
// and the entry's real owner could then neither remove nor rename it.
func newPatch(t *target, c change, disown []int) []byte {
	// A stale resource version fails with 409, which also keeps the indexes below honest.
	// A failed test operation would give the same 422 as invalid data.
	operations := []operation{{Op: "replace", Path: "/metadata/resourceVersion", Value: quote(t.resourceVersion)}}

	var created []string
	var value json.RawMessage
	for i, f := range c.edits {
		if parent := f.pointer[:strings.LastIndex(f.pointer, "/")]; f.orphan && !slices.Contains(created, parent) {
			created = append(created, parent)
			operations = append(operations, operation{Op: "add", Path: parent, Value: json.RawMessage("{}")})
		}
		if i == 0 || !f.certificates.Equal(c.edits[i-1].certificates) {
			value = quote(t.binding.kind.encoding.encode(f.certificates.PEM()))
		}
		operations = append(operations, operation{Op: "add", Path: f.pointer, Value: value})
	}

	switch pointer := jsonPointer("metadata", "annotations", RetiredAnnotation); {
	case !c.reclocks:
	case c.retired == "":
		operations = append(operations, operation{Op: "remove", Path: pointer})
	default:
		operations = append(operations, operation{Op: "add", Path: pointer, Value: quote(c.retired)})
	}

	for _, index := range slices.Backward(slices.Sorted(slices.Values(disown))) {
		operations = append(operations, operation{Op: "remove", Path: jsonPointer("metadata", "managedFields", strconv.Itoa(index))})
	}

	body, _ := json.Marshal(operations) // So do strings and valid JSON.
	return body
}
