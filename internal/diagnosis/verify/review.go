package verify

import (
	"encoding/json"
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
	UID       types.UID     `json:"uid"`
	Allowed   bool          `json:"allowed"`
	Patch     []byte        `json:"patch"`
	PatchType *string       `json:"patchType"`
	Result    metav1.Status `json:"result"`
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
	var review struct {
		Response *response `json:"response"`
	}
	decoded, _ := json.Marshal(into) // API types always encode.
	err = json.Unmarshal(decoded, &review)
	return review.Response, into.GetObjectKind().GroupVersionKind(), errors.WithStack(err)
}

// bodyFinding judges the body of a reply. The differential test holds it to the API server's own verdicts.
func bodyFinding(r probe.Review, w *target.Webhook) *finding.Finding {
	reply, replied, err := decodeReply(r)
	isV1 := r.GroupVersionKind().Version == "v1" // The API server checks less of v1beta1.
	switch {
	case err != nil:
		return finding.New(finding.ReplyNotAReview, w.Path, r.APIVersion, r.Kind).WithDetail(r.Reply.Message())
	case reply == nil:
		return finding.New(finding.ReplyWithoutResponse)
	case isV1 && replied != r.GroupVersionKind():
		return finding.New(finding.ReplyWithoutType, r.APIVersion, r.Kind)
	case isV1 && reply.UID != r.UID:
		return finding.New(finding.ReplyWithOtherUID)
	case w.Conversion == nil:
		return patchFinding(reply, w.Mutating, isV1)
	case reply.Result.Status != metav1.StatusSuccess:
		return finding.New(finding.ReplyWithoutSuccess, text.Quote(reply.Result.Status)).WithDetail(reply.Result.Message)
	}
	return nil
}

func patchFinding(reply *response, mutating, isV1 bool) *finding.Finding {
	hasPatch, patchType := len(reply.Patch) > 0, ptr.Deref(reply.PatchType, string(reviewv1.PatchTypeJSONPatch))
	if isV1 && (hasPatch != (reply.PatchType != nil) || hasPatch && !mutating || patchType == "") {
		return finding.New(finding.PatchRejected)
	}
	if !mutating || !hasPatch || !reply.Allowed {
		return nil
	}
	if operations, err := jsonpatch.DecodePatch(reply.Patch); err != nil {
		return finding.New(finding.PatchUndecodable).WithDetail(err.Error())
	} else if len(operations) > 0 && isV1 && patchType != string(reviewv1.PatchTypeJSONPatch) { // In v1beta1, the type is ignored.
		return finding.New(finding.PatchTypeUnknown, text.Quote(patchType))
	}
	return nil
}
