package manifest

import (
	"bytes"
	"encoding/json"
	"fmt"
	"iter"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"

	"go.yaml.in/yaml/v3"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	utiljson "k8s.io/apimachinery/pkg/util/json"
	sigsyaml "sigs.k8s.io/yaml"
)

const unrendered = "this is a Helm template, not a manifest; render it first, as in `helm template CHART | cainjector check -`"

var (
	yamlErrorLine = regexp.MustCompile(`^yaml: (?:line (\d+): )?`)
	// templateAction matches the actions of a Helm template, which seldom occur in anything else.
	templateAction = regexp.MustCompile(`\{\{-?\s*(\.[A-Z]|\$|/\*|(if|range|with|define|include|template|toYaml|end)\b)`)
	// shellVariable matches a variable that envsubst fills in. Its braces are not valid within a YAML flow mapping.
	shellVariable = regexp.MustCompile(`\$\{(\w+)\}`)
)

// document is the text between two separators.
type document struct {
	text []byte
	// offset is the number of lines before the document.
	offset int
	// values are the document's values, if it is JSON.
	values []member
	isJSON bool
}

// prepare tells JSON from YAML, and refuses YAML that is beyond the limits.
func (d *document) prepare(file string, aliases *aliasBudget) *Error {
	d.values, d.isJSON = splitJSON(d.text)
	if d.isJSON {
		return nil
	}
	if len(d.text) > maxValues && countValues(d.text) > maxValues {
		return &Error{File: file, Line: d.offset + 1, Message: tooManyValues}
	}
	if line := aliases.spend(d.text); line > 0 {
		limit := fmt.Sprintf("%d times the size of the file, or %d MiB", maxAliasRatio, maxAliasBytes>>20)
		return &Error{File: file, Line: d.offset + line, Message: "the document's aliases expand to more than " + limit}
	}
	return nil
}

// explain adds the line in the file to the parser's error, and recognises an unrendered template.
func (d *document) explain(file string, err error) *Error {
	if action := templateAction.FindIndex(d.text); action != nil {
		return &Error{File: file, Line: d.offset + 1 + bytes.Count(d.text[:action[0]], []byte("\n")), Message: unrendered}
	}
	line := 1
	if match := yamlErrorLine.FindStringSubmatch(err.Error()); match != nil && match[1] != "" {
		line, _ = strconv.Atoi(match[1]) // The pattern admits only digits.
	}
	// Some of the converter's errors go on to quote the value, which may be a private key.
	message, _, _ := strings.Cut(yamlErrorLine.ReplaceAllString(err.Error(), ""), ", value: ")
	return &Error{File: file, Line: d.offset + line, Message: "this is not valid YAML or JSON: " + message}
}

// parser collects the objects of one file, until the first error.
type parser struct {
	file string
	keep func(*Object) bool

	kept  []*Object
	total int
	err   *Error
}

// parse converts YAML to JSON with the function that kubectl uses, so that both see the same values.
func (p *parser) parse(d document) {
	if d.isJSON {
		p.addEach(d.text, slices.Values(d.values), position{offset: d.offset}, metav1.TypeMeta{}, 0)
		return
	}
	text := d.text
	converted, err := sigsyaml.YAMLToJSON(text)
	if err != nil && shellVariable.Match(text) {
		text = shellVariable.ReplaceAll(text, []byte("$$($1)"))
		converted, err = sigsyaml.YAMLToJSON(text)
	}
	if err != nil {
		p.err = d.explain(p.file, err)
		return
	}
	p.add(converted, position{root: sync.OnceValue(func() *yaml.Node { return parseYAML(text) }), offset: d.offset}, metav1.TypeMeta{}, 0)
}

// addEach adds each of the values in a JSON text. If the text comes straight from the file, at has no root, and each value
// is parsed separately for its lines.
func (p *parser) addEach(text []byte, values iter.Seq[member], at position, implied metav1.TypeMeta, depth int) {
	index, counted := 0, 0
	for value := range values {
		at.offset += bytes.Count(text[counted:value.offset], []byte("\n")) // Converted text has one line.
		itemAt := at
		if at.root != nil {
			itemAt.pointer += "/" + strconv.Itoa(index)
		}
		p.add(value.text, itemAt, implied, depth)
		if p.err != nil {
			return
		}
		index, counted = index+1, value.offset
	}
}

// add adds a JSON value, which may be an object, a list, an array of objects, or something that is not meant for Kubernetes.
// implied is the type of a list's items, which the API server leaves out of each item.
func (p *parser) add(text []byte, at position, implied metav1.TypeMeta, depth int) {
	if text[0] != '{' && text[0] != '[' {
		return
	}
	h := header{TypeMeta: implied, items: member{text: text}}
	if text[0] == '{' {
		h = headerOf(text, implied)
	}
	o := &Object{File: p.file, at: at}
	if at.root == nil {
		o.at.root = sync.OnceValue(func() *yaml.Node { return parseJSON(text) })
	}
	switch {
	case h.items.text != nil && depth < maxListDepth:
		at.offset += bytes.Count(text[:h.items.offset], []byte("\n"))
		if at.root != nil && h.items.key != "" {
			at.pointer += "/items"
		}
		p.addEach(h.items.text, members(h.items.text), at, h.itemType(), depth+1)
	case h.items.text != nil && bytes.Contains(text, []byte(`"kind"`)):
		p.err = &Error{File: p.file, Line: at.offset + 1, Message: fmt.Sprintf("lists are nested more than %d deep", maxListDepth)}
	case h.Kind != "" && h.APIVersion != "":
		p.addObject(o, text, h.TypeMeta)
	case h.hasMetadata && h.Kind+h.APIVersion != "":
		p.err = &Error{File: p.file, Line: at.offset + 1, Message: "the object has no apiVersion or no kind, so kubectl rejects it"}
	}
}

// addObject counts an object, and decodes it if keep wants it.
func (p *parser) addObject(o *Object, text []byte, of metav1.TypeMeta) {
	p.total++
	o.SetAPIVersion(of.APIVersion)
	o.SetKind(of.Kind)
	if !p.keep(o) {
		return
	}
	if len(text) > maxValues && countValues(text) > maxValues {
		p.err = &Error{File: p.file, Line: o.at.offset + 1, Message: tooManyValues}
		return
	}
	if err := utiljson.Unmarshal(text, &o.Object); err != nil {
		p.err = &Error{File: p.file, Line: o.Line(""), Message: "this is not valid JSON: " + err.Error()}
		return
	}
	if of.Kind == "CustomResourceDefinition" { // Its schemas are most of any manifest, and of no interest.
		unstructured.RemoveNestedField(o.Object, "spec", "versions")
	}
	p.kept = append(p.kept, o)
}

// header is the part of a JSON object that says what it is.
type header struct {
	metav1.TypeMeta
	hasMetadata bool
	// items has no text unless the object is a list.
	items member
}

func headerOf(text []byte, implied metav1.TypeMeta) (h header) {
	for m := range members(text) {
		switch m.key {
		case "apiVersion":
			_ = json.Unmarshal(m.text, &h.APIVersion) // Anything but a string names no type.
		case "kind":
			_ = json.Unmarshal(m.text, &h.Kind)
		case "metadata":
			h.hasMetadata = true
		case "items":
			if m.text[0] == '[' {
				h.items = m
			}
		}
	}
	if h.Kind+h.APIVersion == "" {
		h.TypeMeta = implied
	}
	return h
}

// itemType returns the type that a list implies for its items. A plain List implies no type.
func (h header) itemType() metav1.TypeMeta {
	if kind, isList := strings.CutSuffix(h.Kind, "List"); isList && kind != "" {
		return metav1.TypeMeta{APIVersion: h.APIVersion, Kind: kind}
	}
	return metav1.TypeMeta{}
}
