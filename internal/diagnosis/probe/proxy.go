package probe

import (
	"context"
	"encoding/json"
	"strings"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// admissionTimeout is longer than the longest timeout that an admission webhook can have.
const admissionTimeout = 32 * time.Second

// reachThroughProxy has the API server send GET / to a Pod, by the network path that its own calls take.
func (r *round) reachThroughProxy(ctx context.Context, e Endpoint) Reply {
	if !r.rights.MayTry(ctx, ProxyRight, e.Pod.Namespace) {
		return Reply{Outcome: Forbidden, Detail: "the right to " + ProxyRight.String() + " is missing"}
	}
	request := r.Client.Get(pods, e.Pod.Namespace).Name("https:" + e.Pod.Name + ":" + e.Port()).SubResource("proxy")
	reply := fromProxy(r.sendToAPIServer(ctx, request, "/", stepTimeout))
	if reply.Outcome == Silent {
		held, _ := r.admissions.Do(e.Pod.Namespace, func() (Reply, error) { return r.checkAdmission(ctx, e.Pod.Namespace), nil })
		if held.Outcome != NotTried {
			return held
		}
	}
	return reply
}

// checkAdmission tells a silent Pod from a slow webhook that guards pods/proxy. It sends a proxy request for a Pod that does not
// exist, which passes through admission and then needs no network. The reply is zero unless admission refuses that request,
// or is slow.
func (r *round) checkAdmission(ctx context.Context, namespace string) Reply {
	request := r.Client.Get(pods, namespace).Name("cainjector-probe").SubResource("proxy")
	reply := r.sendToAPIServer(ctx, request, "/", admissionTimeout)
	if refused := fromProxy(reply); refused.Outcome == Intercepted {
		return refused
	} else if reply.Duration > stepTimeout/2 {
		took := reply.Duration.Round(time.Second).String()
		return Reply{Outcome: Intercepted, Detail: "the API server takes " + took + " to admit a request for pods/proxy"}
	}
	return Reply{}
}

// unreachedPrefix begins the API server's error for a request that it could not pass on.
const unreachedPrefix = "error trying to reach service: "

// IsLost reports whether a request that the API server had to pass on got no answer, or was refused a connection.
func (r Reply) IsLost() bool {
	outcome := r.Outcome
	if cause, unreached := strings.CutPrefix(r.Message(), unreachedPrefix); unreached {
		outcome = outcomeOf(cause)
	}
	return outcome == Silent || outcome == Refused
}

// fromProxy tells the Pod's responses from the API server's own errors. A Status object comes from the API server, unless
// only an aggregated API could have sent it.
func fromProxy(reply Reply) Reply {
	var status metav1.Status
	if reply.Outcome != Answered || json.Unmarshal(reply.Body, &status) != nil || status.Kind != "Status" ||
		status.Reason == metav1.StatusReasonForbidden && strings.Contains(status.Message, `cannot get path "/"`) {
		return reply
	}
	if cause, unreached := strings.CutPrefix(status.Message, unreachedPrefix); unreached {
		return Reply{Outcome: outcomeOf(cause), Detail: cause, Duration: reply.Duration}
	}
	own := Reply{Outcome: NotMade, Detail: reply.Message()}
	if WebhookInError(status.Message) != "" {
		own.Outcome = Intercepted
	} else if strings.Contains(status.Message, `resource "pods/proxy"`) {
		own.Outcome = Forbidden
	}
	return own
}
