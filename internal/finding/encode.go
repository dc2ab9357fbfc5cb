package finding

import (
	"bufio"
	"bytes"
	"cmp"
	"encoding/json"
	"fmt"
	"io"
	"unicode"
	"unicode/utf16"

	"github.com/pkg/errors"
	"go.yaml.in/yaml/v3"
	utiljson "k8s.io/apimachinery/pkg/util/json"

	"github.com/cainjector/cainjector/internal/text"
)

// WriteJSON writes a value as indented JSON. It also escapes the characters that JSON allows and a terminal would act on,
// such as U+009B.
func WriteJSON[T any](w io.Writer, value T) error {
	var encoded bytes.Buffer
	encoder := json.NewEncoder(&encoded)
	encoder.SetIndent("", "  ")
	encoder.SetEscapeHTML(false)
	if err := encoder.Encode(value); err != nil {
		return errors.WithStack(err)
	}
	return writeEscaped(w, encoded.String(), func(r rune) (escaped string) {
		for _, unit := range utf16.AppendRune(nil, r) {
			escaped += fmt.Sprintf(`\u%04x`, unit)
		}
		return escaped
	})
}

// WriteYAML writes a value as YAML, with the same fields and the same escaping as WriteJSON.
func WriteYAML[T any](w io.Writer, value T) error {
	var plain any
	data, err := json.Marshal(value)
	if err := cmp.Or(err, utiljson.Unmarshal(data, &plain)); err != nil {
		return errors.WithStack(err)
	}

	var encoded bytes.Buffer
	encoder := yaml.NewEncoder(&encoded)
	encoder.SetIndent(2)
	encoder.CompactSeqIndent()
	if err := cmp.Or(encoder.Encode(quoteUnprintable(plain)), encoder.Close()); err != nil {
		return errors.WithStack(err)
	}
	return writeEscaped(w, encoded.String(), func(r rune) string { return fmt.Sprintf(`\U%08x`, r) })
}

// quoteUnprintable puts the strings that are not printable in double quotes, the only style of YAML that has escapes.
func quoteUnprintable(value any) any {
	switch value := value.(type) {
	case string:
		if text.Printable(value) != value {
			return &yaml.Node{Kind: yaml.ScalarNode, Style: yaml.DoubleQuotedStyle, Value: value}
		}
	case []any:
		for i, item := range value {
			value[i] = quoteUnprintable(item)
		}
	case map[string]any:
		for key, item := range value {
			value[key] = quoteUnprintable(item)
		}
	}
	return value
}

// writeEscaped writes a document with its unprintable characters escaped. Apart from line ends, every such character must be
// inside a quoted string.
func writeEscaped(w io.Writer, document string, escape func(rune) string) error {
	buffered := bufio.NewWriter(w) // Flush returns the first error of any write.
	for _, r := range document {
		if r == '\n' || unicode.IsPrint(r) {
			_, _ = buffered.WriteRune(r)
		} else {
			_, _ = buffered.WriteString(escape(r))
		}
	}
	return errors.WithStack(buffered.Flush())
}
