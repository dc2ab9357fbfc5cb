package target

import (
	"bytes"
	"fmt"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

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
}

// ContentOf finds the CA fields of an object.
func ContentOf(kind *Kind, object map[string]any) Content {
	var c Content
	if kind.unsuitable != nil {
		c.Unsuitable = kind.unsuitable(object)
	}
	if kind.name == KindAPIService {
		c.Unavailable = unavailability(object)
	}
	var last string // A configuration's entries nearly always hold the same bundle, so they share one parse.
	for _, path := range kind.paths {
		for _, place := range path.find(object) {
			value, isText := place.value.(string)
			if !isText && place.value != nil {
				c.Unsuitable = sources.Refuse(ReasonUnsuitable, "The field %s is not a string, and a CA bundle would destroy what it holds", place.pointer).
					WithFix("Correct the kind's fields in --extra-kinds")
			}
			f := Field{Pointer: place.pointer, ParentMissing: place.parent == nil, Server: serverOf(place.parent)}
			f.FailsOpen, f.SkipsVerification = place.grandparent["failurePolicy"] == "Ignore", place.parent["insecureSkipTLSVerify"] == true
			if n := len(c.Fields); n > 0 && value == last {
				previous := c.Fields[n-1]
				f.Certificates, f.Clean, f.Empty, f.Other = previous.Certificates, previous.Clean, previous.Empty, previous.Other
			} else {
				f.parse(kind, value)
			}
			c.Fields, last = append(c.Fields, f), value
		}
	}
	return c
}

// Certificates returns those that any of the fields holds.
func (c Content) Certificates() bundle.Set {
	var all bundle.Set
	for _, f := range c.Fields {
		all = all.Union(f.Certificates)
	}
	return all
}

// parse fills in what a field holds.
func (f *Field) parse(kind *Kind, value string) {
	data := kind.encoding.decode(value)
	f.Certificates, f.Clean = bundle.ParseField(data)
	// Only for conversion does the API server take white space for nothing.
	f.Empty = value == "" || kind.name == KindCustomResourceDefinition && len(data) > 0 && len(bytes.TrimSpace(data)) == 0
	if value != "" && (!f.Clean || len(f.Certificates) == 0) {
		f.Other = new(bundle.Parse(data))
	}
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
