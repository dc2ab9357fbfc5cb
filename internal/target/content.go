package target

import (
	"bytes"
	"fmt"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/cainjector/cainjector/internal/intern"
	"github.com/cainjector/cainjector/pkg/bundle"
	"github.com/cainjector/cainjector/pkg/sources"
)

// Content is the part of a target that is not metadata.
type Content struct {
	Fields []Field
	// Unsuitable, if set, says why no bundle can be written.
	Unsuitable *sources.Refusal
	// Unavailable is the reason and the message of an APIService that is not Available.
	Unavailable string
	// OtherSize is the least that the rest of the object counts towards its size limit, in bytes.
	OtherSize int
}

// Field is one CA field of a target.
type Field struct {
	// Pointer is the field's JSON pointer.
	Pointer string
	// ParentMissing is true if the map that holds the field has to be created.
	ParentMissing bool
	Certificates  bundle.Set
	// Clean is false if the field holds a PEM block that is not a certificate.
	Clean bool
	// Empty is true if the field holds nothing, so that the API server uses its system's roots.
	Empty bool
	// Other describes what the field holds, if that is anything but certificates alone. Otherwise it is nil.
	Other *bundle.Contents

	// Server is what the field authenticates.
	Server Server
	// FailsOpen is true for a webhook with failurePolicy: Ignore.
	FailsOpen bool
	// SkipsVerification is true for an APIService with insecureSkipTLSVerify.
	SkipsVerification bool

	// parsed keeps what the field holds in the table that shares it.
	parsed *parsedValue
}

// ContentOf finds the CA fields of an object.
func ContentOf(kind *Kind, object map[string]any) Content {
	c := Content{OtherSize: kind.sizeOf(object)}
	if kind.unsuitable != nil {
		c.Unsuitable = kind.unsuitable(object)
	}
	if kind.name == KindAPIService {
		c.Unavailable = unavailability(object)
	}
	var parsed *parsedValue
	var last string
	for _, path := range kind.paths {
		for _, place := range path.find(object) {
			value, isText := place.value.(string)
			if !isText && place.value != nil {
				c.Unsuitable = sources.Refuse(ReasonUnsuitable, "The field %s is not a string, and a CA bundle would destroy what it holds", place.pointer).
					WithFix("Correct the kind's fields in --extra-kinds")
			}
			f := Field{Pointer: place.pointer, ParentMissing: place.parent == nil, Server: serverOf(place.parent)}
			f.FailsOpen, f.SkipsVerification = place.grandparent["failurePolicy"] == "Ignore", place.parent["insecureSkipTLSVerify"] == true
			if parsed == nil || value != last { // A configuration's entries nearly always hold the same bundle.
				parsed, last = parsedValues[kind.encoding].Of(value, func() parsedValue { return parseValue(kind.encoding, value) }), value
			}
			f.Certificates, f.Clean, f.Other, f.parsed = parsed.certificates, parsed.clean, parsed.other, parsed
			// Only for conversion does the API server take white space for nothing.
			f.Empty = value == "" || parsed.blank && kind.name == KindCustomResourceDefinition
			c.Fields = append(c.Fields, f)
			c.OtherSize -= len(value)
		}
	}
	return c
}

// Certificates returns those that any of the fields holds. The result must not be changed.
func (c Content) Certificates() bundle.Set {
	var all bundle.Set
	for _, f := range c.Fields {
		if len(all) == 0 {
			all = f.Certificates
		} else if !all.Equal(f.Certificates) {
			all = all.Union(f.Certificates)
		}
	}
	return all
}

// parsedValue is what the value of a field amounts to.
type parsedValue struct {
	certificates bundle.Set
	clean        bool
	other        *bundle.Contents
	// blank is true for white space.
	blank bool
}

// parsedValues shares the parse of a bundle among all the fields that hold it.
var parsedValues = map[Encoding]*intern.Table[parsedValue]{EncodingBase64: {}, EncodingPEM: {}}

func parseValue(encoding Encoding, value string) parsedValue {
	data := encoding.decode(value)
	parsed := parsedValue{blank: len(data) > 0 && len(bytes.TrimSpace(data)) == 0}
	parsed.certificates, parsed.clean = bundle.ParseField(data)
	if value != "" && (!parsed.clean || len(parsed.certificates) == 0) {
		parsed.other = new(bundle.Parse(data))
	}
	return parsed
}

func unavailability(apiService map[string]any) string {
	conditions, _, _ := unstructured.NestedSlice(apiService, "status", "conditions")
	for _, item := range conditions {
		if condition, _ := item.(map[string]any); condition["type"] == "Available" && condition["status"] != "True" {
			return fmt.Sprintf("%v: %v", condition["reason"], condition["message"])
		}
	}
	return ""
}
