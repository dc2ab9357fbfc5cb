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
	// maxAttempts is the most requests that are sent for one webhook. The next request is tried if the API server or a
	// policy rejects a request.
	maxAttempts = 3
	// sendTimeout is longer than the 34 s that the API server gives a write.
	sendTimeout = 40 * time.Second
)

// ProbeRequest is a dry run: an empty patch of an existing object, or the creation of an object.
type ProbeRequest struct {
	match.Action
	// Object is the object to create. For a patch, it has only the metadata that selectors and conditions may read.
	Object *unstructured.Unstructured
	// Guessed is true if the object has values that only fit its schema, and may mean nothing to a handler.
	Guessed bool
}

// String describes the request, as in "UPDATE of configmaps shop/settings".
func (r *ProbeRequest) String() string {
	resource := path.Join(r.Resource.GroupResource().String(), r.Subresource)
	return fmt.Sprintf("%s of %s %s", r.Operation, resource, path.Join(r.Object.GetNamespace(), r.Object.GetName()))
}

// matchable returns the request in the form that package match needs. It has no user, so a condition on the user is
// undecided.
func (r *ProbeRequest) matchable() match.AdmissionRequest {
	return match.AdmissionRequest{
		Action: &r.Action, Namespace: r.Object.GetNamespace(), Name: r.Object.GetName(), Labels: labels.Merge(r.Object.GetLabels(), nil),
		User: &user.DefaultInfo{}, DryRun: true, Object: r.Object.UnstructuredContent,
	}
}

// sentRequest is the result of a request.
type sentRequest struct {
	*ProbeRequest
	passed, timedOut bool
	err              probe.CallError
}

// session is one call of Caller.Call. It makes each read once and sends each request once, however many webhooks need them.
type session struct {
	Caller
	reads
	answers kube.Once[string, *sentRequest]

	mu   sync.Mutex
	sent []*sentRequest
}

// call tries the requests for a webhook, until a request passes or shows a failure.
func (s *session) call(ctx context.Context, w *webhook) {
	attempts := 0
	for request, certain := range s.requestsFor(ctx, w) {
		body, _ := json.Marshal(request.Object) // An unstructured object always encodes.
		sent, _ := s.answers.Do(fmt.Sprint(request.Action, string(body)), func() (*sentRequest, error) {
			return s.record(request, s.send(ctx, request, body)), nil
		})
		w.Request, w.Passed, w.Error, w.Certain = sent.ProbeRequest, sent.passed, sent.err, certain
		answered := sent.err.Kind == probe.Denial && sent.err.Name == w.Entry()
		attempts++
		if sent.passed || answered || sent.err.IsFailure() || attempts == maxAttempts || sent.timedOut {
			break
		}
	}
	if w.Webhook.Conversion != nil && !w.Unused {
		s.convertStored(ctx, w)
	}
}

// send is the only function that makes these requests, so dryRun is set in one place.
func (s *session) send(ctx context.Context, r *ProbeRequest, body []byte) error {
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

func (s *session) record(r *ProbeRequest, err error) *sentRequest {
	sent := &sentRequest{ProbeRequest: r, passed: err == nil, timedOut: apierrors.IsTimeout(err) || errors.Is(err, context.DeadlineExceeded)}
	if err != nil {
		sent.err = probe.ParseError(err.Error())
		// The API server notices that a name is taken only after admission, so AlreadyExists is a pass. A webhook's denial
		// may have that reason too, and does not count.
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
