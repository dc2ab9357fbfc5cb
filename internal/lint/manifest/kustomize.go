package manifest

import (
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/util/sets"
	"sigs.k8s.io/yaml"
)

// kustomizationNames are the names that kustomize accepts for a kustomization.
var kustomizationNames = []string{"kustomization.yaml", "kustomization.yml", "Kustomization"}

// harmlessFields are the fields of a kustomization that change nothing that the checks read.
var harmlessFields = sets.New("apiVersion", "kind", "metadata", "resources", "bases", "images", "replicas", "buildMetadata", "sortOptions")

// commentedItem matches a file in a list that is commented out, as kubebuilder leaves the patches that are not in use.
var commentedItem = regexp.MustCompile(`(?m)^[ \t]*#[# \t]*-[ \t]*(?:path:[ \t]*)?([\w./-]+\.(?:ya?ml|json))\s*$`)

// Kustomizations knows which files are not applied as they are, because kustomize uses them as patches or changes their objects.
type Kustomizations struct {
	// byDirectory has nil for a directory that has no kustomization. All the paths in Kustomizations are canonical.
	byDirectory map[string]*kustomization
	// unfinished has the patches, and the files and directories whose objects some kustomization changes.
	unfinished sets.Set[string]
	included   sets.Set[string]
}

// kustomization is a parsed kustomization file. Its paths are as the file gives them, until Kustomizations.read makes the
// paths of its resources canonical.
type kustomization struct {
	// name is the kustomization's directory, as the user would write it.
	name               string
	resources, patches []string
	// changes is true if the kustomization changes the objects of its resources. A component changes objects too, but cannot
	// be built by itself.
	changes, isComponent bool
}

// FindKustomizations reads the kustomizations in the files' directories, and the kustomizations that they include.
func FindKustomizations(files []string) *Kustomizations {
	k := &Kustomizations{byDirectory: map[string]*kustomization{}, unfinished: sets.New[string](), included: sets.New[string]()}
	for _, file := range files {
		k.read(filepath.Dir(file))
	}
	for directory, found := range k.byDirectory {
		if found != nil && found.changes {
			k.markUnfinished(directory)
		}
	}
	return k
}

// IsUnfinished reports whether a file is a patch, or has objects that a kustomization changes.
func (k *Kustomizations) IsUnfinished(file string) bool {
	return k.unfinished.Has(canonical(file))
}

// IsKustomization reports whether a file is a kustomization, and so holds no Kubernetes object.
func (k *Kustomizations) IsKustomization(file string) bool {
	return slices.Contains(kustomizationNames, filepath.Base(file)) && k.byDirectory[canonical(filepath.Dir(file))] != nil
}

// Roots returns the directories to build. Each has a kustomization that changes objects, and that no other kustomization
// includes.
func (k *Kustomizations) Roots() (roots []string) {
	for directory, found := range k.byDirectory {
		if found != nil && !found.isComponent && !k.included.Has(directory) &&
			(found.changes || k.unfinished.HasAny(found.resources...)) {
			roots = append(roots, found.name)
		}
	}
	slices.Sort(roots)
	return roots
}

func (k *Kustomizations) read(name string) {
	directory := canonical(name)
	if _, known := k.byDirectory[directory]; known {
		return
	}
	found := parseKustomization(directory)
	k.byDirectory[directory] = found
	if found == nil {
		return
	}
	found.name = name
	for _, patch := range found.patches {
		k.unfinished.Insert(canonical(filepath.Join(directory, patch)))
	}
	for i, resource := range found.resources {
		found.resources[i] = canonical(filepath.Join(directory, resource))
		k.read(filepath.Join(name, resource))
	}
	k.included.Insert(found.resources...)
}

func (k *Kustomizations) markUnfinished(path string) {
	if k.unfinished.Has(path) {
		return
	}
	k.unfinished.Insert(path)
	if found := k.byDirectory[path]; found != nil {
		for _, resource := range found.resources {
			k.markUnfinished(resource)
		}
	}
}

// parseKustomization reads a directory's kustomization. It returns nil if there is no such file, or the file does not parse.
// Reading that file as a manifest then reports the error.
func parseKustomization(directory string) *kustomization {
	var data []byte
	for _, name := range kustomizationNames {
		if info, err := os.Stat(filepath.Join(directory, name)); err == nil && info.Mode().IsRegular() && info.Size() <= MaxSize {
			data, _ = os.ReadFile(filepath.Join(directory, name))
			break
		}
	}
	var fields map[string]any
	var typed struct {
		APIVersion, Kind                                    string
		Resources, Bases, Components, PatchesStrategicMerge []string
		Patches, PatchesJSON6902                            []any
	}
	if len(data) == 0 || yaml.Unmarshal(data, &fields) != nil || yaml.Unmarshal(data, &typed) != nil ||
		typed.APIVersion != "" && !strings.HasPrefix(typed.APIVersion, "kustomize.config.k8s.io/") { // Flux has a kind of that name too.
		return nil
	}
	k := &kustomization{
		resources: slices.Concat(typed.Resources, typed.Bases, typed.Components), patches: typed.PatchesStrategicMerge,
		isComponent: typed.Kind == "Component",
	}
	for field, value := range fields {
		k.changes = k.changes || value != nil && !harmlessFields.Has(field)
	}
	for _, item := range slices.Concat(typed.Patches, typed.PatchesJSON6902) {
		if object, isObject := item.(map[string]any); isObject {
			item = object["path"]
		}
		if path, isPath := item.(string); isPath { // Early releases of kustomize took a bare path.
			k.patches = append(k.patches, path)
		}
	}
	for _, commented := range commentedItem.FindAllSubmatch(data, -1) {
		if path := string(commented[1]); !slices.Contains(k.resources, path) {
			k.patches = append(k.patches, path)
		}
	}
	return k
}

// canonical returns the absolute path without links, as far as the path exists.
func canonical(path string) string {
	absolute, _ := filepath.Abs(path) // It fails only without a working directory, where no file can be read either.
	if resolved, err := filepath.EvalSymlinks(absolute); err == nil {
		return resolved
	}
	return absolute
}
