// Package manifest reads Kubernetes objects from YAML and JSON files, and remembers the line of each field. The check
// command reads its input with this package, and hands the objects to package lint.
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
	at   position
}

// position is where an object is in its file.
type position struct {
	// root parses the text that holds the object. It is called only when a line is asked for, and may return nil.
	root func() *yaml.Node
	// pointer is the JSON pointer from root to the object. offset is the number of lines before the text.
	pointer string
	offset  int
}

// Line returns the line of the field at a JSON pointer. If the field is missing, it returns the line of the nearest
// ancestor.
func (o *Object) Line(pointer string) int {
	node := o.at.root()
	if node == nil {
		return o.at.offset + 1
	}
	line := node.Line
	for _, token := range strings.Split(o.at.pointer+pointer, "/")[1:] {
		var at *yaml.Node
		at, node = child(node, pointerUnescaper.Replace(token))
		if node == nil {
			break
		}
		line = at.Line
	}
	return o.at.offset + line
}

var pointerUnescaper = strings.NewReplacer("~1", "/", "~0", "~")

// Error describes input that cannot be read.
type Error struct {
	File string
	// Line is zero if the error is about the whole file.
	Line    int
	Message string
	// Foreign is true if the file is neither YAML nor JSON, and shows no sign of being meant for Kubernetes.
	Foreign bool
}

func (e *Error) Error() string {
	if e.Line == 0 {
		return e.File + ": " + e.Message
	}
	return fmt.Sprintf("%s:%d: %s", e.File, e.Line, e.Message)
}
