package main

import (
	"cmp"
	"encoding/json"
	"maps"
	"net/url"
	"slices"
	"strings"

	"github.com/pkg/errors"
	"k8s.io/apimachinery/pkg/util/sets"
)

// component is a CycloneDX component.
type component struct {
	Type    string `json:"type"`
	Name    string `json:"name"`
	Version string `json:"version"`
	PURL    string `json:"purl"`
}

func goModule(kind, name, version string) component {
	return component{Type: kind, Name: name, Version: version, PURL: "pkg:golang/" + name + "@" + url.QueryEscape(version)}
}

// writeSBOM lists the modules that are linked into any of the binaries.
func (r release) writeSBOM(archives []archive) error {
	linked := sets.New[component]()
	for _, a := range archives {
		linked.Insert(goModule("library", "stdlib", a.build.GoVersion))
		for _, module := range a.build.Deps {
			linked.Insert(goModule("library", module.Path, module.Version))
		}
	}
	data, err := json.MarshalIndent(struct {
		Format      string               `json:"bomFormat"`
		SpecVersion string               `json:"specVersion"`
		Metadata    map[string]component `json:"metadata"`
		Components  []component          `json:"components"`
	}{
		"CycloneDX", "1.5", map[string]component{"component": goModule("application", strings.TrimPrefix(homepage, "https://"), r.version)},
		slices.SortedFunc(maps.Keys(linked), func(a, b component) int { return cmp.Compare(a.PURL, b.PURL) }),
	}, "", "  ")
	return cmp.Or(errors.WithStack(err), r.write("cainjector_"+r.version+".cdx.json", data))
}
