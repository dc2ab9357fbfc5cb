package manifest

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"go.yaml.in/yaml/v3"
)

// maxAliasNodes bounds the values that aliases may add to one document.
const maxAliasNodes = 1_000_000

const mergeTag = "!!merge"

func resolved(node *yaml.Node) *yaml.Node {
	if node.Kind == yaml.AliasNode {
		return node.Alias
	}
	return node
}

// entries yields the keys and values of a mapping, those that it merges first. A later key overrides an earlier one.
func entries(mapping *yaml.Node, yield func(key, value *yaml.Node)) {
	if mapping.Kind != yaml.MappingNode {
		return
	}
	for pair := range slices.Chunk(mapping.Content, 2) {
		if pair[0].Tag != mergeTag {
			continue
		}
		merged := []*yaml.Node{resolved(pair[1])}
		if merged[0].Kind == yaml.SequenceNode {
			merged = merged[0].Content
		}
		for _, other := range slices.Backward(merged) {
			entries(resolved(other), yield)
		}
	}
	for pair := range slices.Chunk(mapping.Content, 2) {
		if pair[0].Tag != mergeTag {
			yield(resolved(pair[0]), resolved(pair[1]))
		}
	}
}

// child returns the value under a key or an index, and the node that has its line. Both are nil if there is none.
func child(parent *yaml.Node, name string) (at, value *yaml.Node) {
	if index, err := strconv.Atoi(name); err == nil && parent.Kind == yaml.SequenceNode && index < len(parent.Content) {
		return parent.Content[index], resolved(parent.Content[index])
	}
	entries(parent, func(k, v *yaml.Node) {
		if k.Value == name {
			at, value = k, v
		}
	})
	return at, value
}

func scalarAt(mapping *yaml.Node, key string) string {
	if _, value := child(mapping, key); value != nil {
		return value.Value
	}
	return ""
}

// valueOf returns a node as unstructured content. Node.Decode will not do: it rejects a key that is
// given twice, which charts do render and Kubernetes accepts, and it makes types that are not JSON's.
func valueOf(node *yaml.Node) any {
	switch node.Kind { //nolint:exhaustive // Documents and aliases have been resolved, which leaves scalars.
	case yaml.MappingNode:
		values := make(map[string]any, len(node.Content)/2)
		entries(node, func(key, value *yaml.Node) { values[key.Value] = valueOf(value) })
		return values
	case yaml.SequenceNode:
		values := make([]any, len(node.Content))
		for i, item := range node.Content {
			values[i] = valueOf(resolved(item))
		}
		return values
	default:
		return scalarOf(node)
	}
}

func scalarOf(node *yaml.Node) any {
	switch node.Tag {
	case "!!null":
		return nil
	case "!!bool":
		return strings.EqualFold(node.Value, "true")
	case "!!int":
		if n, err := strconv.ParseInt(node.Value, 0, 64); err == nil {
			return n
		}
	}
	return node.Value
}

// inspector walks a document before its aliases are expanded.
type inspector struct {
	// sizes holds the number of values under each anchor that has been walked, aliases expanded.
	sizes map[*yaml.Node]int
	added int
}

// walk returns the number of values under a node, or the node at which the document must be refused, and why.
func (i *inspector) walk(node *yaml.Node) (size int, at *yaml.Node, why string) {
	if node.Kind == yaml.AliasNode {
		size, complete := i.sizes[node.Alias]
		if i.added += size; !complete || i.added > maxAliasNodes {
			return 0, node, fmt.Sprintf("the document's aliases expand to more than %d values", maxAliasNodes)
		}
		return size, nil, ""
	}
	size = 1
	for index, item := range node.Content {
		// YAML reads {{ .Values.name }} as a mapping whose key is a mapping.
		if node.Kind == yaml.MappingNode && index%2 == 0 && item.Kind == yaml.MappingNode && item.Style == yaml.FlowStyle {
			return 0, item, unrendered
		}
		n, at, why := i.walk(item)
		if at != nil {
			return 0, at, why
		}
		size += n
	}
	if node.Anchor != "" {
		i.sizes[node] = size
	}
	return size, nil, ""
}
