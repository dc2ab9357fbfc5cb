package resolve

import (
	"context"
	"slices"

	"github.com/cainjector/cainjector/internal/finding"
	"github.com/cainjector/cainjector/internal/text"
	"github.com/cainjector/cainjector/pkg/sources"
)

// Scope says in which namespaces sources may be read.
type Scope struct {
	// Namespaces, unless empty, lists the only namespaces that are read.
	Namespaces []string
	Ignored    []string
}

// Has reports whether the objects of a namespace may be read.
func (s Scope) Has(namespace string) bool {
	return !slices.Contains(s.Ignored, namespace) && (len(s.Namespaces) == 0 || slices.Contains(s.Namespaces, namespace))
}

func (s Scope) check(ref sources.Ref) error {
	switch {
	case ref.Namespace == "":
	case slices.Contains(s.Ignored, ref.Namespace):
		return sources.Refuse(finding.SourceOutOfScope, "%s is in a namespace that the injector ignores", ref).
			WithFix("Move the source, or take %s out of --ignore-namespaces", ref.Namespace)
	case len(s.Namespaces) > 0 && !slices.Contains(s.Namespaces, ref.Namespace):
		return sources.Refuse(finding.SourceOutOfScope, "%s is outside the namespaces that the injector reads", ref).
			WithFix("Move the source, or add %s to --namespace, which limits where sources are read", ref.Namespace)
	}
	return nil
}

// accessGuard wraps the getter for one read of a source. It enforces two rules on every source, including an embedding
// program's sources: an object must be within the scope, and a target needs consent to use an object in another namespace.
type accessGuard struct {
	sources.Getter
	scope  Scope
	tenant string // the target's namespace

	// objects are the objects that the source has read, in order.
	objects []*sources.Object
	gets    int
	denied  bool // another tenant's object was asked for, and no consent has been seen since
}

func (g *accessGuard) Get(ctx context.Context, ref sources.Ref) (*sources.Object, error) {
	if err := g.scope.check(ref); err != nil {
		return nil, err
	}
	object, err := g.Getter.Get(ctx, ref)
	g.gets++
	if err == nil {
		g.objects = append(g.objects, object)
	}
	// A limit that stops the first read reveals nothing about the other tenant.
	stopped := g.gets == 1 && sources.ReasonOf(err) == finding.WatchLimitReached
	if g.tenant != "" && ref.Namespace != "" && ref.Namespace != g.tenant && !stopped {
		g.denied = err != nil || !allowsNamespace(object.Annotations[AllowNamespacesAnnotation], g.tenant)
	}
	return object, err
}

// read reads the selected source. If another namespace has not consented, the refusal is the same whether or not the object
// exists there.
func (g *accessGuard) read(ctx context.Context, selected Selection) (sources.CA, error) {
	ca, err := selected.Source.Read(ctx, g, selected.Request)
	if g.denied && (err == nil || sources.AsRefusal(err) != nil) {
		return sources.CA{}, sources.Refuse(finding.NamespaceNotAllowed,
			"The source %s is in another namespace, and does not exist or does not allow namespace %s",
			text.Quote(selected.Request.Value), g.tenant).
			WithFix("Use a source in %s, or have the source's owner add %s to the annotation %s on the object that holds the CA",
				g.tenant, g.tenant, AllowNamespacesAnnotation)
	}
	return ca, err
}

func allowsNamespace(list, namespace string) bool {
	names := text.SplitList(list)
	return slices.Contains(names, namespace) || slices.Contains(names, "*")
}

// consulted returns the objects whose annotations apply to the target. err is the result of the read.
func (g *accessGuard) consulted(err error) []*sources.Object {
	// The object behind WrongAnnotation was read only to make a suggestion.
	if g.denied || sources.ReasonOf(err) == finding.WrongAnnotation {
		return nil
	}
	return g.objects
}
