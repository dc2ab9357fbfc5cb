package cli

import (
	"encoding/json"
	"fmt"
	"slices"

	"github.com/pkg/errors"

	"github.com/cainjector/cainjector/pkg/injector"
)

// loadKinds reads the file that --extra-kinds names, if it names one.
func loadKinds(path string, wrong *mistakes) []*injector.Kind {
	if path == "" {
		return nil
	}
	where := "--extra-kinds " + path
	document, err := readDocument(path)
	if err != nil {
		wrong.add(errors.Wrap(err, where))
		return nil
	}
	var file struct {
		Kinds []json.RawMessage `json:"kinds"`
	}
	if decodeStrictly(document, &file, where, wrong) && file.Kinds == nil {
		wrong.addf("%s: the file has no list of kinds", where)
	}

	var kinds []*injector.Kind
	for i, entry := range file.Kinds {
		var declaration injector.Declaration
		_ = json.Unmarshal(entry, &declaration) // Only for the name. The strict reading reports what is wrong.
		where := fmt.Sprintf("%s: kinds[%d] (%s)", where, i, declaration.Resource)
		if !decodeStrictly(entry, &declaration, where, wrong) {
			continue
		}
		switch kind, err := declaration.Kind(); {
		case err != nil:
			wrong.add(errors.Wrap(err, where))
		case slices.Contains(kindNames(kinds), kind.Name()):
			wrong.addf("%s: the resource is declared twice; list all its fields in one entry", where)
		default:
			kinds = append(kinds, kind)
		}
	}
	return kinds
}
