package command

import (
	"bytes"
	"encoding/json"
	"fmt"
	"io"
	"unicode"

	"github.com/pkg/errors"
	"sigs.k8s.io/yaml"
)

// toJSON also escapes what a terminal would act on and JSON allows, such as U+009B. That can only be within a string.
func toJSON[T any](value T) ([]byte, error) {
	var encoded, escaped bytes.Buffer
	encoder := json.NewEncoder(&encoded)
	encoder.SetIndent("", "  ")
	encoder.SetEscapeHTML(false)
	if err := encoder.Encode(value); err != nil {
		return nil, errors.WithStack(err)
	}
	escaped.Grow(encoded.Len())
	for _, r := range encoded.String() {
		if r > '~' && r <= 0xffff && !unicode.IsPrint(r) {
			fmt.Fprintf(&escaped, `\u%04x`, r)
		} else {
			escaped.WriteRune(r)
		}
	}
	return escaped.Bytes(), nil
}

// PrintJSON prints a value.
func PrintJSON[T any](w io.Writer, value T) error {
	data, err := toJSON(value)
	if err == nil {
		_, err = w.Write(data)
	}
	return errors.WithStack(err)
}

// PrintYAML prints a value.
func PrintYAML[T any](w io.Writer, value T) error {
	data, err := toJSON(value)
	if err == nil {
		data, err = yaml.JSONToYAML(data)
	}
	if err == nil {
		_, err = w.Write(data)
	}
	return errors.WithStack(err)
}
