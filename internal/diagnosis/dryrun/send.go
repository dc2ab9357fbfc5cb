package dryrun

import (
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"path"
	"sync"
	"time"

	"github.com/pkg/errors"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apiserver/pkg/admission"
	"k8s.io/apiserver/pkg/authentication/user"
	"k8s.io/client-go/rest"

	"github.com/cainjector/cainjector/internal/cluster/kube"
	"github.com/cainjector/cainjector/internal/diagnosis/match"
	"github.com/cainjector/cainjector/internal/diagnosis/probe"
)

const (
	// maxAttempts bounds the requests for one webhook. Another is tried if the API server or a policy turns one down.
	maxAttempts = 3
	// sendTimeout outlasts the 34 s that the API server gives a write.
	sendTimeout = 40 * time.Second
)

// Request is an empty patch of an object that exists, or the creation of one.
type Request struct {
	match.Action
	// Object is what is created. For a patch, it has only the metadata that selectors and conditions may ask for.
	Object *unstructured.Unstructured
	// Guessed is true if the object has values that only fit its schema, and may mean nothing to a handler.
	Guessed bool
}

// String describes the request, as in "UPDATE of configmaps shop/settings".
func (r *Request) String() string {
	resource := path.Join(r.Resource.GroupResource().String(), r.Subresource)
	return fmt.Sprintf("%s of %s %s", r.Operation, resource, path.Join(r.Object.GetNamespace(), r.Object.GetName()))
}

// matchable has no user, so a condition on the user is undecided.
func (r *Request) matchable() match.Request {
	return match.Request{
		Action: &r.Action, Namespace: r.Object.GetNamespace(), Name: r.Object.GetName(), Labels: labels.Merge(r.Object.GetLabels(), nil),
		User: &user.DefaultInfo{}, DryRun: true, Object: r.Object.UnstructuredContent,
	}
}

// answer is how a request ended.
type answer struct {
	*Request
	passed, timedOut bool
	err              probe.CallError
}

// session is one call of Caller.Call. It reads each thing once, and sends each request once, however many webhooks it is for.
type session struct {
	Caller
	reads
	answers kube.Once[string, *answer]

	mu   sync.Mutex
	sent []*answer
}

// call tries the requests for a webhook, until one has passed or has met a failure.
func (s *session) call(ctx context.Context, w *webhook) {
	attempts := 0
	for request, certain := range s.requestsFor(ctx, w) {
		body, _ := json.Marshal(request.Object) // It was decoded from JSON, or made of its types.
		sent, _ := s.answers.Do(fmt.Sprint(request.Action, string(body)), func() (*answer, error) {
			return s.record(request, s.send(ctx, request, body)), nil
		})
		w.Request, w.Passed, w.Error, w.Certain = sent.Request, sent.passed, sent.err, certain
		answered := sent.err.Kind == probe.Denial && sent.err.Name == w.Entry()
		if attempts++; sent.passed || answered || sent.err.IsFailure() || attempts == maxAttempts || sent.timedOut {
			break
		}
	}
	if w.Webhook.Conversion != nil && !w.Unused {
		s.convertStored(ctx, w)
	}
}

// send is the only function that makes these requests, so dryRun is set in one place.
func (s *session) send(ctx context.Context, r *Request, body []byte) error {
	ctx, cancel := kube.RequestContext(ctx, sendTimeout)
	defer cancel()
	request := s.Client.Request(http.MethodPost, r.Resource, r.Object.GetNamespace()).
		SetHeader("Content-Type", runtime.ContentTypeJSON).Body(body)
	if r.Operation == admission.Update {
		request = s.Client.Request(http.MethodPatch, r.Resource, r.Object.GetNamespace()).Name(r.Object.GetName()).
			SetHeader("Content-Type", string(types.MergePatchType)).Body([]byte("{}"))
		if r.Subresource != "" {
			request.SubResource(r.Subresource)
		}
	}
	// The answer has only the object's metadata, so that no Secret's data arrives.
	return errors.WithStack(request.Param("dryRun", metav1.DryRunAll).WarningHandlerWithContext(rest.NoWarnings{}).
		SetHeader("Accept", "application/json;as=PartialObjectMetadata;g=meta.k8s.io;v=v1,application/json").Do(ctx).Error())
}

func (s *session) record(r *Request, err error) *answer {
	sent := &answer{Request: r, passed: err == nil, timedOut: apierrors.IsTimeout(err) || errors.Is(err, context.DeadlineExceeded)}
	if err != nil {
		sent.err = probe.ParseError(err.Error())
		// A name that is taken is noticed after admission. A webhook may give its denial that reason too.
		sent.passed = apierrors.IsAlreadyExists(err) && sent.err.Kind == probe.OtherError
	}
	if sent.err.IsFailure() {
		s.Client.NoteRefusal(sent.err.Text)
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	s.sent = append(s.sent, sent)
	return sent
}
