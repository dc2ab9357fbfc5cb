package cli

import (
	"encoding/json"
	"fmt"
	"slices"

	"github.com/pkg/errors"

	"github.com/cainjector/cainjector/pkg/injector"
)

// loadKinds reads the file that --extra-kinds names, if it names one.
func loadKinds(path string) ([]*injector.Kind, error) {
	if path == "" {
		return nil, nil
	}
	where := "--extra-kinds " + path
	document, err := readDocument(path)
	if err != nil {
		return nil, errors.Wrap(err, where)
	}
	var file struct {
		Kinds []json.RawMessage `json:"kinds"`
	}
	if err = decodeStrictly(document, &file, where); err == nil && file.Kinds == nil {
		err = errors.Errorf("%s: the file has no list of kinds", where)
	}
	errs := []error{err}

	var kinds []*injector.Kind
	for i, entry := range file.Kinds {
		var declaration injector.Declaration
		_ = json.Unmarshal(entry, &declaration) // Only for the name. The strict reading reports what is wrong.
		where := fmt.Sprintf("%s: kinds[%d] (%s)", where, i, declaration.Resource)
		if err := decodeStrictly(entry, &declaration, where); err != nil {
			errs = append(errs, err)
			continue
		}
		switch kind, err := declaration.Kind(); {
		case err != nil:
			errs = append(errs, errors.Wrap(err, where))
		case slices.Contains(kindNames(kinds), kind.Name()):
			errs = append(errs, errors.Errorf("%s: the resource is declared twice; list all its fields in one entry", where))
		default:
			kinds = append(kinds, kind)
		}
	}
	return kinds, aggregate(errs...)
}
