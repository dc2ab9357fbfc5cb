package manifest

import (
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/pkg/errors"
	utilerrors "k8s.io/apimachinery/pkg/util/errors"
	"k8s.io/apimachinery/pkg/util/sets"
)

// Files returns the YAML and JSON files below a directory. It follows links, and visits no directory twice.
// It leaves out hidden directories, and whatever has a name that matches one of the ignored patterns.
func Files(root string, ignored []string) (files []string, _ error) {
	visited := sets.New[string]()
	var walk func(dir string) error
	walk = func(dir string) error {
		absolute, err := filepath.Abs(dir)
		if err == nil {
			absolute, err = filepath.EvalSymlinks(absolute)
		}
		if err != nil || visited.Has(absolute) {
			return errors.WithStack(err)
		}
		visited.Insert(absolute)
		entries, err := os.ReadDir(dir)
		errs := []error{errors.WithStack(err)}
		for _, entry := range entries {
			name := filepath.Join(dir, entry.Name())
			switch info, err := os.Stat(name); {
			case matchesAny(ignored, entry.Name()):
			case err == nil && info.IsDir():
				if !strings.HasPrefix(entry.Name(), ".") {
					errs = append(errs, walk(name))
				}
			case slices.Contains([]string{".yaml", ".yml", ".json"}, strings.ToLower(filepath.Ext(name))),
				slices.Contains(kustomizationNames, entry.Name()):
				files = append(files, name)
			}
		}
		return utilerrors.NewAggregate(errs)
	}
	err := walk(root)
	return files, err
}

func matchesAny(patterns []string, name string) bool {
	return slices.ContainsFunc(patterns, func(pattern string) bool {
		matched, _ := path.Match(pattern, name) // A malformed pattern ignores nothing.
		return matched
	})
}
