package target

import (
	"bytes"
	"fmt"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/cainjector/cainjector/internal/finding"
	"github.com/cainjector/cainjector/internal/intern"
	"github.com/cainjector/cainjector/pkg/bundle"
)

// Content is the part of a target that is not metadata.
type Content struct {
	Fields []Field
	// Finding, if set, says why no bundle can be written.
	Finding *finding.Finding
	// Unavailable is the reason and the message of an APIService that is not Available.
	Unavailable string
	// OtherSize is a lower bound on the size of the rest of the object, in bytes.
	OtherSize int
}

// Field is one CA field of a target.
type Field struct {
	// Pointer is the field's JSON pointer.
	Pointer      string
	Certificates bundle.Set
	// Other describes the field's value if the value is anything but certificates alone. Otherwise it is nil.
	Other *bundle.Contents
	// Lenient are the certificates in the field that Go's TLS client skips and another TLS library would read.
	Lenient bundle.Set
	// Webhook is set for an admission or conversion webhook.
	Webhook *Webhook
	// Server is the server whose certificate is verified with the field's bundle.
	Server Server

	// ParentMissing is true if the map that holds the field has to be created.
	ParentMissing bool
	// Clean is false if the field holds a PEM block that is not a certificate.
	Clean bool
	// Empty is true if the field holds nothing, so that the API server uses its system's roots.
	Empty bool
	// Blank is true if the field holds only white space. From Kubernetes 1.34, a blank field of a conversion webhook counts
	// as empty.
	Blank bool
	// FailsOpen is true for a webhook with failurePolicy: Ignore.
	FailsOpen bool
	// SkipsVerification is true for an APIService with insecureSkipTLSVerify.
	SkipsVerification bool

	// parsed keeps the field's entry in parsedValues alive.
	parsed *parsedValue
}

// ContentOf finds the CA fields of an object.
func ContentOf(kind *Kind, object map[string]any) Content {
	c := Content{OtherSize: kind.sizeOf(object)}
	if kind.unsuitable != nil {
		c.Finding = kind.unsuitable(object)
	}
	if kind.name == KindAPIService {
		c.Unavailable = unavailability(object)
	}
	var parsed *parsedValue
	var last any
	for _, path := range kind.paths {
		for _, place := range path.find(object) {
			// A configuration's entries nearly always hold the same bundle, so they share one parse.
			switch value := place.value.(type) {
			case string:
				c.OtherSize -= len(value)
				if last != value {
					parsed = intern.Of(parsedValues[kind.encoding], value, func() parsedValue { return parseText(kind.encoding, value) })
				}
			case nil:
				parsed = &emptyValue
			default:
				parsed = &emptyValue
				c.Finding = finding.New(finding.FieldNotText, place.pointer)
			}
			c.Fields, last = append(c.Fields, newField(kind, object, place, parsed)), place.value
		}
	}
	return c
}

func newField(kind *Kind, object map[string]any, at fieldLocation, parsed *parsedValue) Field {
	f := parsed.field(at.pointer)
	f.ParentMissing, f.Server = at.parent == nil, serverOf(at.parent)
	f.FailsOpen, f.SkipsVerification = at.grandparent["failurePolicy"] == "Ignore", at.parent["insecureSkipTLSVerify"] == true
	switch kind.name {
	case KindMutatingWebhookConfiguration, KindValidatingWebhookConfiguration:
		f.Webhook = manifestWebhook(at.grandparent, at.parent, kind.name == KindMutatingWebhookConfiguration)
	case KindCustomResourceDefinition:
		f.Webhook = conversionWebhook(object, at.parent)
		f.Empty = f.Empty || f.Blank // Only for conversion does the API server take white space for nothing.
	}
	return f
}

// Certificates returns the certificates that any of the fields holds. The result must not be changed.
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

// parsedValue is the parsed value of a CA field.
type parsedValue struct {
	certificates bundle.Set
	clean        bool
	other        *bundle.Contents
	lenient      bundle.Set
	// empty is true for no value, and blank for white space.
	empty, blank bool
}

// field returns a field that holds the value.
func (v *parsedValue) field(pointer string) Field {
	return Field{
		Pointer: pointer, Certificates: v.certificates, Other: v.other, Lenient: v.lenient,
		Clean: v.clean, Empty: v.empty, Blank: v.blank, parsed: v,
	}
}

// parsedValues lets all the fields that hold the same bundle share one parsed copy of it.
var parsedValues = map[Encoding]*intern.Table[parsedValue]{EncodingBase64: {}, EncodingPEM: {}}

var emptyValue = parseValue(nil, true)

// parseText reads a field that holds a string.
func parseText(encoding Encoding, value string) parsedValue {
	data, err := encoding.decode(value)
	parsed := parseValue(data, value == "")
	if err != nil {
		parsed.other.Unsupported, parsed.lenient = NotBase64, bundle.Scan([]byte(value))
		if len(parsed.lenient) > 0 {
			parsed.other.Unsupported = PlainPEM
		}
	}
	return parsed
}

// PlainPEM and NotBase64 describe a wrong value in a field that takes base64. Such a value can occur in a manifest, or under
// a schema that does not check the encoding.
var (
	PlainPEM = &bundle.Unsupported{
		What:   "plain PEM, and the field needs base64",
		Remedy: "Encode the PEM with `base64 -w0`, or Helm's b64enc",
	}
	NotBase64 = &bundle.Unsupported{
		What:   "text that is not base64",
		Remedy: "Replace the text with the CA's certificate, as PEM in base64",
	}
)

func parseValue(data []byte, empty bool) parsedValue {
	parsed := parsedValue{empty: empty, blank: len(data) > 0 && len(bytes.TrimSpace(data)) == 0}
	parsed.certificates, parsed.clean = bundle.ParseField(data)
	if !empty && (!parsed.clean || len(parsed.certificates) == 0) {
		parsed.other, parsed.lenient = new(bundle.Parse(data)), bundle.Scan(data).Without(parsed.certificates)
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
