package manifest

import (
	"slices"
	"strconv"

	"go.yaml.in/yaml/v3"
)

const mergeTag = "!!merge"

func resolved(node *yaml.Node) *yaml.Node {
	if node.Kind == yaml.AliasNode {
		return node.Alias
	}
	return node
}

// entries yields the keys and values of a mapping, including the mappings that it merges. As in kubectl, a later key
// overrides an earlier key.
func entries(mapping *yaml.Node, yield func(key, value *yaml.Node)) {
	if mapping.Kind != yaml.MappingNode {
		return
	}
	for pair := range slices.Chunk(mapping.Content, 2) {
		if pair[0].Tag != mergeTag {
			yield(resolved(pair[0]), resolved(pair[1]))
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
}

// parseYAML returns the root of a document, or nil if it is empty or malformed.
func parseYAML(text []byte) *yaml.Node {
	var document yaml.Node
	if yaml.Unmarshal(text, &document) != nil || len(document.Content) == 0 {
		return nil
	}
	return document.Content[0]
}

// child returns the value under a key or an index, and the node that has the value's line. Both are nil if there is no such
// value.
func child(parent *yaml.Node, name string) (at, value *yaml.Node) {
	if index, err := strconv.Atoi(name); err == nil && parent.Kind == yaml.SequenceNode && index >= 0 && index < len(parent.Content) {
		return parent.Content[index], resolved(parent.Content[index])
	}
	entries(parent, func(k, v *yaml.Node) {
		if k.Value == name {
			at, value = k, v
		}
	})
	return at, value
}
