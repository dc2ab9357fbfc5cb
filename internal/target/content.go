package target

import (
	"net/url"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/cainjector/cainjector/pkg/bundle"
	"github.com/cainjector/cainjector/pkg/sources"
)

// Content is the part of a target that is not metadata.
type Content struct {
	Fields []Field
	// Unsuitable, if set, says why no bundle can be written.
	Unsuitable *sources.Refusal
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
	// Host is the name of the server that the field authenticates, if that is known.
	Host string
}

// ContentOf finds the CA fields of an object.
func ContentOf(kind *Kind, object map[string]any) Content {
	var c Content
	if kind.unsuitable != nil {
		c.Unsuitable = kind.unsuitable(object)
	}
	var last string // A configuration's entries nearly always hold the same bundle, so they share one parse.
	for _, path := range kind.paths {
		for _, place := range path.find(object, "") {
			value, isText := place.value.(string)
			if !isText && place.value != nil {
				c.Unsuitable = sources.Refuse(ReasonUnsuitable, "The field %s is not a string, and a CA bundle would destroy what it holds", place.pointer).
					WithFix("Correct the kind's fields in --extra-kinds")
			}
			f := Field{Pointer: place.pointer, ParentMissing: place.parent == nil, Host: hostOf(place.parent)}
			if n := len(c.Fields); n > 0 && value == last {
				f.Certificates, f.Clean = c.Fields[n-1].Certificates, c.Fields[n-1].Clean
			} else {
				f.Certificates, f.Clean = bundle.ParseField(kind.encoding.decode(value))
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

// hostOf returns the name that a client configuration verifies, from its service or its URL.
func hostOf(config map[string]any) string {
	name, _, _ := unstructured.NestedString(config, "service", "name")
	namespace, _, _ := unstructured.NestedString(config, "service", "namespace")
	if name != "" && namespace != "" {
		return name + "." + namespace + ".svc"
	}
	address, _, _ := unstructured.NestedString(config, "url")
	if parsed, err := url.Parse(address); err == nil {
		return parsed.Hostname()
	}
	return ""
}
