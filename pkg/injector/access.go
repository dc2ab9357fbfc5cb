package injector

import (
	"context"
	"slices"
	"strings"
	"unicode"

	"github.com/cainjector/cainjector/internal/text"
	"github.com/cainjector/cainjector/pkg/sources"
)

// scope is where sources may be read.
type scope struct {
	only, ignored []string
}

func (s scope) check(ref sources.Ref) error {
	switch {
	case ref.Namespace == "":
	case slices.Contains(s.ignored, ref.Namespace):
		return sources.Refuse(sources.ReasonOutOfScope, "%s is in a namespace that the injector ignores", ref).
			WithFix("Move it, or take %s out of --ignore-namespaces", ref.Namespace)
	case len(s.only) > 0 && !slices.Contains(s.only, ref.Namespace):
		return sources.Refuse(sources.ReasonOutOfScope, "%s is outside the namespaces that the injector reads", ref).
			WithFix("Move it, or add %s to --namespace", ref.Namespace)
	}
	return nil
}

// guard stands between a source and its getter for one read. Every source, an embedder's too, is
// thereby held to the scope, and to the rule that a tenant needs consent to use another's object.
type guard struct {
	sources.Getter
	scope  scope
	tenant string // the target's namespace

	gets     int
	trespass bool // another tenant's object was asked for, and no consent has been seen since
}

func (g *guard) Get(ctx context.Context, ref sources.Ref) (*sources.Object, error) {
	if err := g.scope.check(ref); err != nil {
		return nil, err
	}
	object, err := g.Getter.Get(ctx, ref)
	g.gets++
	// A limit that stops the first read reveals nothing about the other tenant.
	stopped := g.gets == 1 && sources.ReasonOf(err) == sources.ReasonLimitReached
	if g.tenant != "" && ref.Namespace != "" && ref.Namespace != g.tenant && !stopped {
		g.trespass = err != nil || !allowsNamespace(object.Annotations[AllowNamespacesAnnotation], g.tenant)
	}
	return object, err
}

// read reads a source. Without consent, the refusal is the same whatever the other namespace holds.
func (g *guard) read(ctx context.Context, asked selection) (sources.CA, error) {
	ca, err := asked.source.Read(ctx, g, asked.request)
	if g.trespass && (err == nil || sources.AsRefusal(err) != nil) {
		return sources.CA{}, sources.Refuse(ReasonNamespaceNotAllowed, "The source %s is in another namespace, and does not exist or does not allow namespace %s", text.Quote(asked.request.Value), g.tenant).
			WithFix("Use a source in %s, or have its owner add %s to the annotation %s on the object that holds the CA", g.tenant, g.tenant, AllowNamespacesAnnotation)
	}
	return ca, err
}

func allowsNamespace(list, namespace string) bool {
	names := strings.FieldsFunc(list, func(r rune) bool { return r == ',' || unicode.IsSpace(r) })
	return slices.Contains(names, namespace) || slices.Contains(names, "*")
}
