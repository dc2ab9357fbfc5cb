package target_test

import (
	"reflect"
	"testing"

	"github.com/cainjector/cainjector/internal/target"
	"github.com/cainjector/cainjector/pkg/bundle"
	"github.com/cainjector/cainjector/test/pki"
)

func TestSharingKeepsTheContentAndDropsTheCopies(t *testing.T) {
	parse := func(pairs ...*pki.Pair) bundle.Set { return bundle.Parse([]byte(pki.Bundle(pairs...))).Certificates }
	old, current := pki.NewCA("old"), pki.NewCA("current")
	source := parse(current)
	given := &target.Target{Content: target.Content{Fields: []target.Field{{Certificates: parse(old)}, {Certificates: parse(old, current)}}}}
	before := &given.Fields[1].Certificates[1].DER[0]

	shared := given.Sharing(source)
	if !reflect.DeepEqual(shared, given) || &shared.Fields[1].Certificates[1].DER[0] != &source[0].DER[0] {
		t.Errorf("got %+v", shared)
	}
	if &given.Fields[1].Certificates[1].DER[0] != before || shared.Sharing(source) != nil {
		t.Error("the original was changed, or there was more to share")
	}
}
