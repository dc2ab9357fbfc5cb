package flags

import (
	"bufio"
	"cmp"
	"io"
	"slices"
	"strings"
	"time"

	"github.com/pkg/errors"
	"k8s.io/apimachinery/pkg/api/validate/content"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/cainjector/cainjector/internal/cli/command"
	"github.com/cainjector/cainjector/internal/diagnosis/probe"
	"github.com/cainjector/cainjector/internal/inspect"
	"github.com/cainjector/cainjector/internal/target"
)

// targetArg is an argument that names a target, before its kind has been looked up. Without a name, it means all targets of
// the kind.
type targetArg struct {
	kind, namespace, name string
}

func (t targetArg) isNamed() bool {
	return t.name != ""
}

// Arguments are the targets that a command is asked about.
type Arguments struct {
	// words are the arguments, if they are not an error message. They are either bare names, or kubectl's forms, which are
	// parsed into targets.
	words   []string
	targets []targetArg
	// names are the arguments that have a form used in errors, such as hook.shop.svc:443. errors are the errors that were
	// read from a pasted text. A pasted text always gives at least one error.
	names  []string
	errors []probe.CallError
}

// ParseArguments reads a command's arguments. They are an error message, given as any number of words or on standard input,
// or else names and kubectl's forms.
func ParseArguments(args []string, stdin io.Reader) (asked Arguments, err error) {
	message := strings.Join(args, " ")
	isProse := slices.ContainsFunc(args, func(arg string) bool { return strings.ContainsAny(arg, " \n\"") || strings.HasPrefix(arg, "Kind=") })
	switch {
	case isProse && len(strings.Fields(message)) == 2 && isNameInError(message):
		args = []string{message} // The two words are an API version and a kind.
	case isProse:
		return readErrors(strings.NewReader(message))
	case message == "-":
		return readErrors(stdin)
	}
	if len(args) > 0 && !IsBuiltinKind(args[0]) && slices.ContainsFunc(args, isNameInError) {
		for _, arg := range args {
			asked.names = append(asked.names, cmp.Or(nameIn(arg), arg))
		}
		return asked, nil
	}
	asked.words = args
	asked.targets, err = parseTargets(args)
	return asked, err
}

func readErrors(text io.Reader) (asked Arguments, err error) {
	buffered := bufio.NewReader(text)
	if _, err := buffered.Peek(1); errors.Is(err, io.EOF) {
		return asked, errors.New("standard input is empty; was 2>&1 left out before the pipe?")
	}
	asked.errors, err = probe.ReadErrors(buffered, time.Now())
	if len(asked.errors) == 0 {
		asked.errors = []probe.CallError{{Kind: probe.OtherError}}
	}
	return asked, errors.Wrap(err, "reading standard input")
}

// OnlyNames replaces the errors among the arguments by the names in those errors. It fails if the errors have no name.
func (a Arguments) OnlyNames() (Arguments, error) {
	if a.errors == nil {
		return a, nil
	}
	named := Arguments{names: a.namesInErrors()}
	if len(named.names) == 0 {
		return named, errors.New("the text has no error that names a webhook or an API")
	}
	return named, nil
}

func (a Arguments) namesInErrors() (names []string) {
	for _, e := range a.errors {
		if e.Kind > probe.Mention && e.Name != "" && !slices.Contains(names, e.Name) {
			names = append(names, e.Name)
		}
	}
	return names
}

// IsBuiltinKind reports whether an argument begins with the name of a built-in kind.
func IsBuiltinKind(arg string) bool {
	kind, _, _ := strings.Cut(arg, "/")
	return hasKind(target.BuiltinKinds(), kind)
}

func isNameInError(arg string) bool {
	return !IsBuiltinKind(arg) && nameIn(arg) != ""
}

// nameIn returns the name in an argument such as hook.shop.svc:443, or "".
func nameIn(arg string) string {
	return append(probe.ParseErrors(arg), probe.CallError{})[0].Name
}

func hasKind(kinds []*target.Kind, name string) bool {
	return slices.ContainsFunc(kinds, func(k *target.Kind) bool { return k.HasName(name) })
}

// NamesTargets reports whether particular targets are asked about, as opposed to whole kinds.
func (a Arguments) NamesTargets() bool {
	return len(a.names)+len(a.namesInErrors()) > 0 || slices.ContainsFunc(a.targets, targetArg.isNamed) ||
		len(a.words) > 0 && !strings.Contains(a.words[0], ",") && !IsBuiltinKind(a.words[0])
}

// Narrow restricts a query to the arguments. The words are bare names, unless the first word names a kind in all. A target's
// kind must be in enabled.
func (a Arguments) Narrow(query *inspect.Query, all, enabled []*target.Kind) (err error) {
	query.Names, query.Errors = a.BareNames(all), a.errors
	if len(query.Names) == 0 {
		query.Targets, err = resolveTargets(a.targets, enabled)
	}
	// A selector could hide the target, and its name would then be reported as unknown.
	if query.Selector != nil && (len(query.Names)+len(query.Errors) > 0 || slices.ContainsFunc(a.targets, targetArg.isNamed)) {
		return errors.New("a name or an error cannot be given together with --selector")
	}
	return err
}

// BareNames returns the names that come without a kind.
func (a Arguments) BareNames(kinds []*target.Kind) []string {
	if len(a.words) == 0 || hasKind(kinds, a.words[0]) || strings.ContainsAny(strings.Join(a.words, ""), "/,") {
		return a.names
	}
	return a.words
}

// List returns the arguments, with an error message reduced to its names.
func (a Arguments) List() []string {
	return slices.Concat(a.words, a.names, a.namesInErrors())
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

// resolveTargets looks up the kind of each target.
func resolveTargets(targets []targetArg, kinds []*target.Kind) (refs []inspect.Ref, _ error) {
	var errs []error
	for _, t := range targets {
		matches := slices.DeleteFunc(slices.Clone(kinds), func(kind *target.Kind) bool { return !kind.HasName(t.kind) })
		if sets.New(KindNames(matches)...).Len() != 1 {
			errs = append(errs, errors.Errorf("%q must name exactly one of the enabled kinds: %s", t.kind, strings.Join(KindNames(kinds), ", ")))
		}
		for _, kind := range matches { // Two injectors may declare one resource with different fields.
			if ref := (inspect.Ref{Kind: kind, Key: types.NamespacedName{Namespace: t.namespace, Name: t.name}}); !slices.Contains(refs, ref) {
				refs = append(refs, ref)
			}
		}
	}
	return refs, command.Aggregate(errs...)
}
