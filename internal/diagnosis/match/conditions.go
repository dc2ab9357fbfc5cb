package match

import (
	"context"
	"regexp"
	"slices"
	"strings"
	"sync"

	admissionv1 "k8s.io/api/admissionregistration/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apiserver/pkg/admission"
	"k8s.io/apiserver/pkg/admission/plugin/cel"
	"k8s.io/apiserver/pkg/admission/plugin/webhook/matchconditions"
	"k8s.io/apiserver/pkg/cel/environment"
)

// compiler is built on first use, because CEL's environment takes a megabyte.
var compiler = sync.OnceValue(func() cel.ConditionCompiler {
	return cel.NewConditionCompiler(environment.MustBaseEnvSet(environment.DefaultCompatibilityVersion()))
})

var (
	// aboutObject matches every expression that can tell two objects of one namespace apart. It also matches some
	// expressions that cannot, which only costs time.
	aboutObject   = regexp.MustCompile(`(?i)object|\bname\b`)
	stringLiteral = regexp.MustCompile(`'(?:[^'\\\n]|\\.)*'|"(?:[^"\\\n]|\\.)*"`)
	// nameInExpression matches the object's name, together with any has() that tests for it.
	nameInExpression = regexp.MustCompile(`(has\(\s*)?\b(object\.metadata|request)\.name\b`)
)

// conditions are the matchConditions of one webhook.
type conditions struct {
	// onRequest has the conditions whose result is the same for all objects of a namespace. onObject has the other
	// conditions.
	onRequest, onObject program
	// results caches the result of onRequest for each sender.
	results map[sender]Certainty
}

type sender struct {
	action          *Action
	namespace, user string
}

// program compiles conditions when it is first called. It is nil if there are no conditions.
type program func() matchconditions.Matcher

func newConditions(given []admissionv1.MatchCondition) *conditions {
	var onRequest, onObject []cel.ExpressionAccessor
	for i := range given {
		if aboutObject.MatchString(stringLiteral.ReplaceAllString(given[i].Expression, "")) {
			onObject = append(onObject, (*matchconditions.MatchCondition)(&given[i]))
		} else {
			onRequest = append(onRequest, (*matchconditions.MatchCondition)(&given[i]))
		}
	}
	return &conditions{onRequest: compile(onRequest), onObject: compile(onObject), results: map[sender]Certainty{}}
}

func compile(expressions []cel.ExpressionAccessor) program {
	if len(expressions) == 0 {
		return nil
	}
	return sync.OnceValue(func() matchconditions.Matcher {
		compiled := compiler().CompileCondition(expressions, cel.OptionalVariableDeclarations{HasAuthorizer: true}, environment.StoredExpressions)
		return matchconditions.NewMatcher(compiled, new(admissionv1.Fail), "webhook", "validating", "")
	})
}

func (c *conditions) match(r AdmissionRequest) Certainty {
	result := c.matchSender(r)
	switch {
	case result == No || c.onObject == nil:
		return result
	case r.Labels == nil:
		return Undecided
	}
	return min(result, c.onObject.evaluate(r, r.Object()))
}

func (c *conditions) matchSender(r AdmissionRequest) Certainty {
	if c.onRequest == nil {
		return Yes
	}
	key := sender{r.Action, r.Namespace, r.User.GetName()}
	result, known := c.results[key]
	if !known {
		result = c.onRequest.evaluate(r, nil)
		c.results[key] = result
	}
	return result
}

// evaluate runs the conditions with only the known fields, and without an authorizer. CEL returns an error exactly when the
// result depends on what is missing, so an error means Undecided.
func (p program) evaluate(r AdmissionRequest, fields map[string]any) Certainty {
	attributes := r.attributes(&unstructured.Unstructured{Object: fields})
	switch result := p().Match(context.Background(), &admission.VersionedAttributes{
		Attributes: attributes, VersionedKind: attributes.GetKind(),
		VersionedObject: admission.NewLazyObject(attributes.GetObject()), VersionedOldObject: admission.NewLazyObject(attributes.GetOldObject()),
	}, nil, nil); {
	case result.Error != nil:
		return Undecided
	case result.Matches:
		return Yes
	}
	return No
}

// WithGenerateName returns a copy of the conditions that reads an object's generateName wherever the object has no name yet.
func WithGenerateName(given []admissionv1.MatchCondition) []admissionv1.MatchCondition {
	changed := slices.Clone(given)
	for i := range changed {
		changed[i].Expression = nameInExpression.ReplaceAllStringFunc(changed[i].Expression, func(name string) string {
			test := "has(" + name + ")"
			if strings.HasPrefix(name, "has(") || strings.Contains(given[i].Expression, test) {
				return name
			}
			return "(" + test + " ? " + name + " : object.metadata.generateName)"
		})
	}
	return changed
}
