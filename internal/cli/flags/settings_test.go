package flags

import (
	"slices"
	"testing"

	"github.com/spf13/pflag"

	"github.com/cainjector/cainjector/internal/lease"
	"github.com/cainjector/cainjector/internal/target"
)

func TestKindsOfANewerLeader(t *testing.T) {
	configMaps := target.Declaration{Resource: "configmaps", Fields: []string{"data.ca"}}
	newer := target.Declaration{Resource: "configmaps", Fields: []string{"data.ca"}, Encoding: "der"}
	builtin := KindNames(target.BuiltinKinds())
	for name, c := range map[string]struct {
		controllers   []string
		declared      []target.Declaration
		want, unknown []string
	}{
		"all are known":                         {[]string{"apiservice", "configmaps"}, []target.Declaration{configMaps}, []string{"apiservice", "configmaps"}, nil},
		"one is new":                            {[]string{"apiservice", "gateway"}, nil, []string{"apiservice"}, []string{`the kind "gateway"`}},
		"none is known":                         {[]string{"gateway"}, nil, builtin, []string{`the kind "gateway"`}},
		"the only one is declared in a new way": {[]string{"configmaps"}, []target.Declaration{newer}, builtin, []string{`the kind "configmaps"`}},
	} {
		theirs := &lease.Settings{Retain: "until-expiry", Controllers: c.controllers, ExtraKinds: c.declared}
		adopted := new(Plan).Adopt(Settings{}, theirs, nil, pflag.NewFlagSet("", pflag.ContinueOnError))
		if got := KindNames(adopted.Served().EnabledKinds()); !slices.Equal(got, c.want) || !slices.Equal(adopted.Unknown, c.unknown) {
			t.Errorf("%s: status goes on with %v and without %v, want %v and %v", name, got, adopted.Unknown, c.want, c.unknown)
		}
	}
}
