package flags

import (
	"bytes"
	"encoding/json"
	"io"

	"github.com/pkg/errors"
	goyaml "go.yaml.in/yaml/v2"
	kjson "sigs.k8s.io/json"
	"sigs.k8s.io/yaml"

	"github.com/cainjector/cainjector/internal/cli/command"
)

// ReadFile reads a file that a flag names. It is os.ReadFile, unless the flags come from a Deployment, whose files are in
// ConfigMaps.
type ReadFile func(path string) ([]byte, error)

// readDocument returns a YAML or JSON file as JSON. It rejects a duplicate key and a second document, either of which would
// silently lose part of the file.
func readDocument(read ReadFile, path string) (json.RawMessage, error) {
	data, err := read(path)
	if err != nil {
		return nil, errors.WithStack(err)
	}

	var documents []any
	decoder := goyaml.NewDecoder(bytes.NewReader(data))
	decoder.SetStrict(true)
	for {
		var document any
		if err := decoder.Decode(&document); errors.Is(err, io.EOF) {
			break
		} else if err != nil {
			return nil, errors.WithStack(err)
		}
		if document != nil {
			documents = append(documents, document)
		}
	}
	if len(documents) != 1 {
		return nil, errors.Errorf("the file must hold one YAML or JSON document, and holds %d", len(documents))
	}

	data, err = goyaml.Marshal(documents[0])
	if err != nil {
		return nil, errors.WithStack(err)
	}
	document, err := yaml.YAMLToJSON(data)
	return document, errors.WithStack(err)
}

// decodeStrictly reports each unknown field. where begins the messages.
func decodeStrictly[T any](document json.RawMessage, into *T, where string) error {
	unknown, err := kjson.UnmarshalStrict(document, into)
	var errs []error
	for _, err := range append(unknown, err) {
		errs = append(errs, errors.Wrap(err, where))
	}
	return command.Aggregate(errs...)
}
