package verify

import (
	"fmt"
	"sync"

	"github.com/pkg/errors"
	jsonpatch "gopkg.in/evanphx/json-patch.v4"
	reviewv1 "k8s.io/api/admission/v1"
	reviewv1beta1 "k8s.io/api/admission/v1beta1"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	apiextensionsv1beta1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1beta1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/runtime/serializer"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/utils/ptr"

	"github.com/cainjector/cainjector/internal/diagnosis/probe"
	"github.com/cainjector/cainjector/internal/finding"
	"github.com/cainjector/cainjector/internal/target"
	"github.com/cainjector/cainjector/internal/text"
)

// reviewScheme has what a reply can be decoded as.
var reviewScheme = sync.OnceValue(func() *runtime.Scheme {
	scheme := runtime.NewScheme()
	scheme.AddKnownTypes(reviewv1.SchemeGroupVersion, &reviewv1.AdmissionReview{})
	scheme.AddKnownTypes(reviewv1beta1.SchemeGroupVersion, &reviewv1beta1.AdmissionReview{})
	scheme.AddKnownTypes(apiextensionsv1.SchemeGroupVersion, &apiextensionsv1.ConversionReview{})
	scheme.AddKnownTypes(apiextensionsv1beta1.SchemeGroupVersion, &apiextensionsv1beta1.ConversionReview{})
	return scheme
})

// response is what the versions of both kinds of review have between them.
type response struct {
	uid       types.UID
	allowed   bool
	patch     []byte
	patchType *string
	result    metav1.Status
}

// decodeReply reads a body with the API server's codec, into the version that was sent. The response is nil if there is none.
func decodeReply(r probe.Review) (*response, schema.GroupVersionKind, error) {
	into, err := reviewScheme().New(r.GroupVersionKind())
	if err == nil {
		err = runtime.DecodeInto(serializer.NewCodecFactory(reviewScheme()).LegacyCodec(r.GroupVersionKind().GroupVersion()), r.Reply.Body, into)
	}
	if err != nil {
		return nil, schema.GroupVersionKind{}, errors.WithStack(err)
	}
	var found *response
	switch review := into.(type) {
	case *reviewv1.AdmissionReview:
		if r := review.Response; r != nil {
			found = &response{uid: r.UID, allowed: r.Allowed, patch: r.Patch, patchType: (*string)(r.PatchType)}
		}
	case *reviewv1beta1.AdmissionReview:
		if r := review.Response; r != nil { // The patch is taken for a JSON patch, whatever its type says.
			found = &response{allowed: r.Allowed, patch: r.Patch}
		}
	case *apiextensionsv1.ConversionReview:
		if r := review.Response; r != nil {
			found = &response{uid: r.UID, result: r.Result}
		}
	case *apiextensionsv1beta1.ConversionReview:
		if r := review.Response; r != nil {
			found = &response{result: r.Result}
		}
	}
	return found, into.GetObjectKind().GroupVersionKind(), nil
}

// bodyFinding judges the body of a reply. The differential test holds it to the API server's own verdicts.
func bodyFinding(r probe.Review, w *target.Webhook) *finding.Finding {
	asAsked := fmt.Sprintf("Have it reply with %s and %s, as it was asked", r.APIVersion, r.Kind)
	reply, replied, err := decodeReply(r)
	isV1 := r.GroupVersionKind().Version == "v1" // The API server checks less of v1beta1.
	switch {
	case err != nil:
		return callFailed("answers a review at %s with something else", w.Path).WithDetail(r.Reply.Message()).WithFix("%s", asAsked)
	case reply == nil:
		return callFailed("replies to a review with no response in it").WithFix("Have it fill in response")
	case isV1 && replied != r.GroupVersionKind():
		return callFailed("replies without the apiVersion and the kind").WithFix("%s", asAsked)
	case isV1 && reply.uid != r.UID:
		return callFailed("replies with another uid than the request's").WithFix("Have it copy request.uid to response.uid")
	case w.Conversion == nil:
		return patchFinding(reply, w.Mutating, isV1)
	case reply.result.Status != metav1.StatusSuccess:
		return callFailed("replies to a conversion with the result.status %s", text.Quote(reply.result.Status)).WithDetail(reply.result.Message).
			WithFix("Have it reply with Success")
	}
	return nil
}

func patchFinding(reply *response, mutating, isV1 bool) *finding.Finding {
	hasPatch, patchType := len(reply.patch) > 0, ptr.Deref(reply.patchType, string(reviewv1.PatchTypeJSONPatch))
	if isV1 && (hasPatch != (reply.patchType != nil) || hasPatch && !mutating || patchType == "") {
		return callFailed("replies with a patch or a patchType that the API server rejects").
			WithFix("Have a mutating webhook return both or neither, and a validating one neither")
	}
	if !mutating || !hasPatch || !reply.allowed {
		return nil
	}
	if operations, err := jsonpatch.DecodePatch(reply.patch); err != nil {
		return callFailed("replies with a patch that does not decode").WithDetail(err.Error()).WithFix("Have it return a JSON patch, in base64")
	} else if len(operations) > 0 && patchType != string(reviewv1.PatchTypeJSONPatch) {
		return callFailed(
			"replies with the patchType %s",
			text.Quote(patchType),
		).WithFix("Have it reply with JSONPatch, the only one that there is")
	}
	return nil
}
