package status

import (
	"slices"
	"strings"

	"github.com/pkg/errors"
	"k8s.io/apimachinery/pkg/api/validate/content"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/cainjector/cainjector/internal/cli/command"
	"github.com/cainjector/cainjector/internal/cli/flags"
	"github.com/cainjector/cainjector/pkg/injector"
)

// targetArg names a target, or with no name all of a kind, before it is known which kinds there are.
type targetArg struct {
	kind, namespace, name string
}

// cutNames takes out the arguments if they are bare names, as errors give them. They are unless the first names a kind.
func cutNames(args []string, kinds []*injector.Kind) (rest, names []string) {
	isKind := func(arg string) bool {
		return slices.ContainsFunc(kinds, func(k *injector.Kind) bool { return k.HasName(arg) })
	}
	if len(args) == 0 || isKind(args[0]) || slices.ContainsFunc(args, func(arg string) bool { return strings.ContainsAny(arg, "/,") }) {
		return args, nil
	}
	return nil, args
}

// parseTargets reads kubectl's forms: KIND[,KIND...], KIND NAME..., and KIND/NAME... A namespaced name is NAMESPACE/NAME.
func parseTargets(args []string) (targets []targetArg, _ error) {
	if len(args) > 0 && !strings.Contains(args[0], "/") {
		kinds, names := strings.Split(args[0], ","), args[1:]
		args = nil
		for _, kind := range kinds {
			if len(names) == 0 {
				targets = append(targets, targetArg{kind: kind})
			}
			for _, name := range names {
				args = append(args, kind+"/"+name)
			}
		}
	}

	var errs []error
	for _, arg := range args {
		switch parts := strings.Split(arg, "/"); {
		case len(parts) < 2 || len(parts) > 3 ||
			slices.ContainsFunc(parts, func(part string) bool { return part == "" || len(content.IsPathSegmentName(part)) > 0 }):
			errs = append(errs, errors.Errorf("%q is not KIND/NAME or KIND/NAMESPACE/NAME", arg))
		case len(parts) == 2:
			targets = append(targets, targetArg{kind: parts[0], name: parts[1]})
		default:
			targets = append(targets, targetArg{kind: parts[0], namespace: parts[1], name: parts[2]})
		}
	}
	return targets, command.Aggregate(errs...)
}

// resolveTargets finds the kind of each.
func resolveTargets(targets []targetArg, kinds []*injector.Kind) (refs []injector.TargetRef, _ error) {
	var errs []error
	for _, t := range targets {
		matches := slices.DeleteFunc(slices.Clone(kinds), func(kind *injector.Kind) bool { return !kind.HasName(t.kind) })
		if sets.New(flags.KindNames(matches)...).Len() != 1 {
			errs = append(errs, errors.Errorf("%q must name exactly one of the enabled kinds: %s", t.kind, strings.Join(flags.KindNames(kinds), ", ")))
		}
		for _, kind := range matches { // Two injectors may declare one resource with different fields.
			if ref := (injector.TargetRef{Kind: kind, Namespace: t.namespace, Name: t.name}); !slices.Contains(refs, ref) {
				refs = append(refs, ref)
			}
		}
	}
	return refs, command.Aggregate(errs...)
}
