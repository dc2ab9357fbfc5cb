package manifest

import (
	"bytes"
	"cmp"
	"fmt"
	"regexp"

	"go.yaml.in/yaml/v3"
)

const (
	// MaxSize is the size of the largest file that is read, in bytes.
	MaxSize = 64 << 20
	// maxValues is the most values that are decoded at once: in a YAML document, or in one object of a JSON document.
	maxValues = 1_500_000
	// The aliases of a file may add maxAliasRatio times its size, and at most maxAliasBytes.
	maxAliasRatio, maxAliasBytes = 100, 8 << 20
	// valueSize is what each value counts towards the budget for aliases, in addition to its text.
	valueSize = 8
	// maxListDepth is the deepest nesting of lists within lists.
	maxListDepth = 8
)

var tooManyValues = fmt.Sprintf("the document has more than %d lines and items; check it in parts", maxValues)

// countValues estimates the number of values in YAML or JSON, without parsing the text.
func countValues(text []byte) (n int) {
	for _, mark := range []string{"\n", "\r ", ",", "[", "{", "- -"} {
		n += bytes.Count(text, []byte(mark))
	}
	return n
}

// anchor matches where a YAML anchor may begin. It matches some prose too, which costs only a second parse.
var anchor = regexp.MustCompile(`&[\w-]`)

// aliasBudget is how many bytes the aliases of a file may still add.
type aliasBudget int

// spend subtracts what a document's aliases add. It returns the line of the first alias that exceeds the budget, or zero.
func (b *aliasBudget) spend(text []byte) (line int) {
	if !bytes.Contains(text, []byte("*")) || !anchor.Match(text) {
		return 0
	}
	sizes := map[*yaml.Node]int{} // of each anchor's value, once that is complete
	var walk func(*yaml.Node) int
	walk = func(node *yaml.Node) int {
		if node.Kind == yaml.AliasNode {
			size, complete := sizes[node.Alias]
			*b -= aliasBudget(size)
			if !complete || *b < 0 {
				line = cmp.Or(line, node.Line)
				return 0
			}
			return size
		}
		size := valueSize + len(node.Value)
		for _, item := range node.Content {
			size += walk(item)
		}
		if node.Anchor != "" {
			sizes[node] = size
		}
		return size
	}
	if root := parseYAML(text); root != nil {
		walk(root)
	}
	return line
}
