package manifest

import (
	"bytes"
	"encoding/json"
	"io"
	"iter"

	"github.com/pkg/errors"
	"go.yaml.in/yaml/v3"
	utilyaml "k8s.io/apimachinery/pkg/util/yaml"
)

// member is a value within a JSON object or array. key is empty for an item of an array.
type member struct {
	key    string
	text   []byte
	offset int
}

// length is a JSON value of which only the size is kept.
type length int

func (l *length) UnmarshalJSON(text []byte) error {
	*l = length(len(text))
	return nil
}

// members yields the values of a valid JSON object or array, and decodes none of them.
func members(text []byte) iter.Seq[member] {
	return func(yield func(member) bool) {
		decoder := json.NewDecoder(bytes.NewReader(text))
		opening, _ := decoder.Token() // The text is valid.
		for decoder.More() {
			var key json.Token
			if opening == json.Delim('{') {
				key, _ = decoder.Token()
			}
			m, err := nextValue(decoder, text)
			m.key, _ = key.(string)
			if err != nil || !yield(m) {
				return
			}
		}
	}
}

func nextValue(decoder *json.Decoder, text []byte) (member, error) {
	var size length
	err := decoder.Decode(&size)
	end := int(decoder.InputOffset())
	return member{text: text[end-int(size) : end], offset: end - int(size)}, errors.WithStack(err)
}

// splitJSON splits a stream of JSON values, as jq prints them. It returns false if the text is not such a stream.
func splitJSON(text []byte) (values []member, ok bool) {
	if !utilyaml.IsJSONBuffer(text) && !bytes.HasPrefix(bytes.TrimSpace(text), []byte("[")) {
		return nil, false
	}
	for decoder := json.NewDecoder(bytes.NewReader(text)); ; {
		value, err := nextValue(decoder, text)
		if err != nil {
			return values, errors.Is(err, io.EOF)
		}
		if len(value.text) > len(`{"kind":""}`) { // Skip the values that are too short to be objects: there may be millions.
			values = append(values, value)
		}
	}
}

// parseJSON parses a valid JSON value into nodes that have line numbers. The YAML parser cannot be used, since it rejects
// JSON's escapes of surrogate pairs.
func parseJSON(text []byte) *yaml.Node {
	decoder := json.NewDecoder(bytes.NewReader(text))
	open := []*yaml.Node{{}}
	for line, counted := 1, int64(0); ; {
		token, err := decoder.Token()
		if err != nil {
			return open[0].Content[0]
		}
		line, counted = line+bytes.Count(text[counted:decoder.InputOffset()], []byte("\n")), decoder.InputOffset()
		node, parent := &yaml.Node{Kind: yaml.ScalarNode, Line: line}, open[len(open)-1]
		switch token {
		case json.Delim('}'), json.Delim(']'):
			open = open[:len(open)-1]
			continue
		case json.Delim('{'):
			node.Kind, open = yaml.MappingNode, append(open, node)
		case json.Delim('['):
			node.Kind, open = yaml.SequenceNode, append(open, node)
		default:
			node.Value, _ = token.(string)
		}
		parent.Content = append(parent.Content, node)
	}
}
