package match

import (
	"context"
	"regexp"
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

// aboutObject matches every expression that can tell two objects of one namespace apart, and some others.
var aboutObject = regexp.MustCompile(`(?i)object|\bname\b`)

// conditions are the matchConditions of one webhook. Nil is none.
type conditions struct {
	matcher func() matchconditions.Matcher
	// results is nil if they depend on the object.
	results map[sender]Result
}

type sender struct {
	action          *Action
	namespace, user string
}

func newConditions(given []admissionv1.MatchCondition) *conditions {
	if len(given) == 0 {
		return nil
	}
	c := &conditions{results: map[sender]Result{}}
	expressions := make([]cel.ExpressionAccessor, len(given))
	for i := range given {
		if expressions[i] = (*matchconditions.MatchCondition)(&given[i]); aboutObject.MatchString(given[i].Expression) {
			c.results = nil
		}
	}
	c.matcher = sync.OnceValue(func() matchconditions.Matcher {
		compiled := compiler().CompileCondition(expressions, cel.OptionalVariableDeclarations{HasAuthorizer: true}, environment.StoredExpressions)
		return matchconditions.NewMatcher(compiled, new(admissionv1.Fail), "webhook", "validating", "")
	})
	return c
}

func (c *conditions) match(r Request) Result {
	if c == nil {
		return Yes
	} else if c.results == nil && r.Labels == nil {
		return Undecided
	}
	key := sender{r.Action, r.Namespace, r.User.GetName()}
	result, known := c.results[key]
	if !known {
		if result = c.evaluate(r); c.results != nil {
			c.results[key] = result
		}
	}
	return result
}

// evaluate gives CEL no authorizer and only the known fields. It fails if the outcome depends on the rest, and only then.
func (c *conditions) evaluate(r Request) Result {
	object := &unstructured.Unstructured{}
	if c.results == nil {
		object.Object = r.Object()
	}
	attributes := r.attributes(object)
	switch result := c.matcher().Match(context.Background(), &admission.VersionedAttributes{
		Attributes: attributes, VersionedKind: attributes.GetKind(),
		VersionedObject: admission.NewLazyObject(object), VersionedOldObject: admission.NewLazyObject(attributes.GetOldObject()),
	}, nil, nil); {
	case result.Error != nil:
		return Undecided
	case result.Matches:
		return Yes
	}
	return No
}
