// Package manifest reads Kubernetes objects from YAML and JSON files, and remembers the line of each field.
package manifest

import (
	"fmt"
	"strings"

	"go.yaml.in/yaml/v3"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
)

// Object is one object of a manifest.
type Object struct {
	unstructured.Unstructured
	// File is the name that the object was read under.
	File string

	node *yaml.Node
	// offset is the number of lines in the file before the object's document.
	offset int
}

// Line returns the line of the field at a JSON pointer, or else that of its nearest ancestor.
func (o *Object) Line(pointer string) int {
	node, line := o.node, o.node.Line
	for _, token := range strings.Split(pointer, "/")[1:] {
		var at *yaml.Node
		if at, node = child(node, pointerUnescaper.Replace(token)); node == nil {
			break
		}
		line = at.Line
	}
	return o.offset + line
}

var pointerUnescaper = strings.NewReplacer("~1", "/", "~0", "~")

// Error is input that cannot be read.
type Error struct {
	File string
	// Line is zero if the error is not about one.
	Line    int
	Message string
}

func (e *Error) Error() string {
	if e.Line == 0 {
		return e.File + ": " + e.Message
	}
	return fmt.Sprintf("%s:%d: %s", e.File, e.Line, e.Message)
}

// objectsIn returns the objects of a document: none if it is not for Kubernetes, and the items of a list.
func objectsIn(node *yaml.Node, file string, offset int) (objects []*Object) {
	kind, apiVersion := scalarAt(node, "kind"), scalarAt(node, "apiVersion")
	if _, items := child(node, "items"); items != nil && strings.HasSuffix(kind, "List") {
		for _, item := range items.Content {
			objects = append(objects, objectsIn(resolved(item), file, offset)...)
		}
		return objects
	}
	if kind == "" || apiVersion == "" {
		return nil
	}
	if kind == "CustomResourceDefinition" { // Its schemas are most of any manifest, and of no interest.
		if _, spec := child(node, "spec"); spec != nil {
			if _, versions := child(spec, "versions"); versions != nil && versions.Anchor == "" {
				versions.Content = nil
			}
		}
	}
	content, _ := valueOf(node).(map[string]any)
	return []*Object{{Unstructured: unstructured.Unstructured{Object: content}, File: file, node: node, offset: offset}}
}
