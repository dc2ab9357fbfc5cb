package workload

import (
	"cmp"
	"context"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	networkingv1 "k8s.io/api/networking/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/cainjector/cainjector/internal/cluster/kube"
	"github.com/cainjector/cainjector/internal/diagnosis/probe"
	"github.com/cainjector/cainjector/internal/finding"
	"github.com/cainjector/cainjector/internal/text"
)

const (
	// maxLogLines is how many are kept, of the last logLinesRead.
	maxLogLines, logLinesRead = 5, 200
	maxLogLineLength          = 200
	maxLogSize                = 1 << 20
)

// keyMaterial matches what may be part of a private key or a token.
var keyMaterial = regexp.MustCompile(`-----BEGIN.*|[A-Za-z0-9+/]{60,}=*|^[A-Za-z0-9+/]{16,}=*$`)

// Worst returns the selected Pod that is furthest from ready, or nil.
func (e Evidence) Worst() *Pod {
	if len(e.Selected) == 0 {
		return nil
	}
	return slices.MaxFunc(e.Selected, func(a, b *Pod) int { return cmp.Compare(a.State, b.State) })
}

// investigate reads what explains a server that is down or out of reach.
func (g *gathering) investigate(ctx context.Context, request Request) {
	if pod := g.Worst(); pod != nil && pod.State != Ready {
		pod.Warning = g.lastWarning(ctx, pod.Key.Namespace, pod.uid)
		if pod.State == Crashing {
			pod.Log = g.lastWords(ctx, pod)
		}
		g.explainSecrets(ctx, pod)
	} else if pod == nil && len(g.Workloads) > 0 && g.Workloads[0].CreateFailure == "" { // Only a Deployment has that in its status.
		w := *g.Workloads[0]
		w.CreateFailure, g.Workloads[0] = g.lastWarning(ctx, w.Object.Namespace, w.Object.UID), &w
	}
	for _, pod := range g.Pods {
		g.explainSecrets(ctx, pod)
	}

	var err error
	if request.Policies {
		g.Policies, err = kube.List[networkingv1.NetworkPolicy](ctx, g.Client, client.InNamespace(request.Namespace))
		g.Gaps.note(err)
	}
	if request.Services {
		g.Services, err = g.services.Do(struct{}{}, func() ([]Service, error) { return kube.ListAs(ctx, g.Client, newService) })
		g.Gaps.note(err)
	}
}

// lastWarning returns the message of an object's latest such Event. The kubelet's on a back-off says nothing of its cause.
func (g *gathering) lastWarning(ctx context.Context, namespace string, uid types.UID) (message string) {
	about := client.MatchingFields{"involvedObject.uid": string(uid), "type": corev1.EventTypeWarning}
	warnings, err := kube.List[corev1.Event](ctx, g.Client, client.InNamespace(namespace), about)
	g.Gaps.note(err)
	var latest time.Time
	for _, event := range warnings {
		if event.Reason != "BackOff" && event.Reason != "MissingClusterDNS" && !strings.HasPrefix(event.Message, "Error: ") &&
			!probe.LastSeen(event).Before(latest) {
			message, latest = event.Message, probe.LastSeen(event)
		}
	}
	return message
}

// lastWords returns the end of the log of the container that crashed.
func (g *gathering) lastWords(ctx context.Context, pod *Pod) []string {
	ctx, cancel := kube.RequestContext(ctx, kube.ReadTimeout)
	defer cancel()
	log, err := g.Client.Get(corev1.SchemeGroupVersion.WithResource("pods"), pod.Key.Namespace).Name(pod.Key.Name).
		SubResource("log").SetHeader("Accept", "*/*").
		Param("container", pod.Container).Param("previous", strconv.FormatBool(pod.LastEnd.Replaced)).
		Param("tailLines", strconv.Itoa(logLinesRead)).Param("limitBytes", strconv.Itoa(maxLogSize)).DoRaw(ctx)
	if !g.Gaps.note(kube.Needing(finding.Right{Verb: "get", Resource: "pods", Subresource: "log"}, err)) {
		return nil
	}
	return lastLines(string(log))
}

// lastLines returns the last few lines that are not blank. A stack trace after a panic of Go's does not count.
func lastLines(log string) (lines []string) {
	for line := range strings.Lines(log) {
		if line = strings.TrimSpace(line); line != "" {
			lines = append(lines, text.Clip(keyMaterial.ReplaceAllString(line, text.Redacted), maxLogLineLength))
		}
		if strings.HasPrefix(line, "panic: ") {
			break
		}
	}
	return lines[max(0, len(lines)-maxLogLines):]
}
