package flags

import (
	"encoding/json"
	"fmt"
	"slices"

	"github.com/pkg/errors"

	"github.com/cainjector/cainjector/internal/cli/command"
	"github.com/cainjector/cainjector/internal/target"
	"github.com/cainjector/cainjector/internal/text"
)

// LoadDeclarations reads the file that --extra-kinds names. It returns nil for an empty path.
func LoadDeclarations(read ReadFile, path string) ([]target.Declaration, error) {
	if path == "" {
		return nil, nil
	}
	where := "--extra-kinds " + path
	document, err := readDocument(read, path)
	if err != nil {
		return nil, errors.Wrap(err, where)
	}
	var file struct {
		Kinds []json.RawMessage `json:"kinds"`
	}
	err = decodeStrictly(document, &file, where)
	if err == nil && file.Kinds == nil {
		err = errors.Errorf("%s: the file has no list of kinds", where)
	}
	errs := []error{err}

	var declarations []target.Declaration
	for i, entry := range file.Kinds {
		var declaration target.Declaration
		_ = json.Unmarshal(entry, &declaration) // Only for the name. The strict reading reports what is wrong.
		where := fmt.Sprintf("%s: kinds[%d] (%s)", where, i, declaration.Resource)
		if err := decodeStrictly(entry, &declaration, where); err != nil {
			errs = append(errs, err)
			continue
		}
		switch _, err := declaration.Kind(); {
		case err != nil:
			errs = append(errs, errors.Wrap(err, where))
		case slices.ContainsFunc(declarations, func(other target.Declaration) bool { return other.Resource == declaration.Resource }):
			errs = append(errs, errors.Errorf("%s: the resource is declared twice; list all its fields in one entry", where))
		default:
			declarations = append(declarations, declaration)
		}
	}
	return declarations, command.Aggregate(errs...)
}

// KindsOf returns the kind that each declaration describes.
func KindsOf(declarations []target.Declaration) (kinds []*target.Kind, _ error) {
	for _, declaration := range declarations {
		kind, err := declaration.Kind()
		if err != nil {
			return nil, errors.Wrapf(err, "the kind %s", text.Quote(declaration.Resource))
		}
		kinds = append(kinds, kind)
	}
	return kinds, nil
}
