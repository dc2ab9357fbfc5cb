package sources

import (
	"context"
	"regexp"
	"strings"

	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/cainjector/cainjector/internal/text"
)

// placeholder matches what kustomize, a shell or Helm should have replaced.
var placeholder = regexp.MustCompile(`\$[({]|\{\{|\b[A-Z]+(_[A-Z]+)*_NAME(SPACE)?\b`)

// ParseRef reads the value "namespace/name" of an annotation. Its error is a *Refusal.
func ParseRef(resource *Resource, annotation, value string) (Ref, error) {
	namespace, name, qualified := strings.Cut(value, "/")
	namespace, name = strings.TrimSpace(namespace), strings.TrimSpace(name)
	if len(validation.IsDNS1123Label(namespace)) == 0 && isName(name) {
		return Ref{Resource: resource, Namespace: namespace, Name: name}, nil
	}

	invalid := func(why string) *Refusal {
		return Refuse(ReasonInvalidReference, "%s is %s, %s", annotation, text.Quote(value), why)
	}
	if !qualified {
		namespace, name = "", namespace
	}
	switch {
	case placeholder.MatchString(value):
		return Ref{}, invalid("in which a variable was never substituted").
			WithFix("Enable the replacements or vars in kustomization.yaml, or write the %s's namespace/name", resource.Kind)
	case namespace == "" && isName(name):
		return Ref{}, invalid("in which the namespace is missing").
			WithFix("Write <namespace>/%s", text.Clip(name, validation.DNS1123LabelMaxLength))
	}
	return Ref{}, invalid("which is not a valid reference").WithFix("Write the namespace/name of one %s, in lower case", resource.Kind)
}

func isName(name string) bool {
	return len(validation.IsDNS1123Subdomain(name)) == 0
}

// get validates a request, and reads the object that the request names.
func get(ctx context.Context, objects Getter, resource *Resource, annotation string, request Request) (Ref, *Object, error) {
	ref, err := ParseRef(resource, annotation, request.Value)
	if err != nil {
		return Ref{}, nil, err
	}
	if err := checkKey(request.Key); err != nil {
		return Ref{}, nil, err
	}
	object, err := objects.Get(ctx, ref)
	return ref, object, err
}

// suggestAnnotation explains err, the failure to read ref, when the user picked the wrong annotation. If an object of the other
// resource has the same name, it returns a refusal that names the annotation for that resource. Otherwise it returns err.
func suggestAnnotation(ctx context.Context, objects Getter, err error, ref Ref, other *Resource, annotation string) error {
	if reason := ReasonOf(err); reason != ReasonNotFound && reason != ReasonNotServed {
		return err
	}
	namesake := Ref{Resource: other, Namespace: ref.Namespace, Name: ref.Name}
	switch _, otherErr := objects.Get(ctx, namesake); {
	case otherErr == nil:
		return Refuse(ReasonWrongAnnotation, "%s does not exist, but %s does", ref, namesake).
			WithFix("To read that %s, use the annotation %s", other.Kind, annotation)
	case AsRefusal(otherErr) == nil:
		return otherErr // The other read has no answer yet. Waiting for it avoids two reports of one mistake.
	}
	return err
}
