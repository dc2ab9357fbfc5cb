package workload

import (
	"context"
	"regexp"
	"slices"
	"strconv"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"github.com/cainjector/cainjector/internal/cluster/kube"
	"github.com/cainjector/cainjector/internal/finding"
	"github.com/cainjector/cainjector/internal/text"
)

const (
	// logLinesRead is how many lines are read from the end of a log. A finding quotes at most maxLogLines of those lines, or
	// maxLogErrors of the errors among them.
	maxLogLines, maxLogErrors, logLinesRead = 5, 3, 200
	maxLogLineLength                        = 450
	maxLogSize                              = 1 << 20
)

var (
	// keyMaterial matches what may be part of a private key or a token.
	keyMaterial = regexp.MustCompile(`-----BEGIN.*|[A-Za-z0-9+/]{60,}=*|^[A-Za-z0-9+/]{16,}=*$`)
	// errorLevel matches the mark of an error in klog's format, in JSON, in logfmt and in a console log.
	errorLevel = regexp.MustCompile(`^[EF]\d{4} |(?i:\b(?:level|severity)"?[:=] ?"?(?:error|fatal))|\b(?:ERROR|FATAL)\b`)
	digits     = regexp.MustCompile(`\d+`)
)

// readLog returns the end of a container's log. If previous is true, it reads the log of the container's previous instance.
func (g *gatherer) readLog(ctx context.Context, pod *Pod, container string, previous bool) string {
	ctx, cancel := kube.RequestContext(ctx, kube.ReadTimeout)
	defer cancel()
	log, err := g.Client.Get(corev1.SchemeGroupVersion.WithResource("pods"), pod.Key.Namespace).Name(pod.Key.Name).
		SubResource("log").SetHeader("Accept", "*/*").
		Param("container", container).Param("previous", strconv.FormatBool(previous)).
		Param("tailLines", strconv.Itoa(logLinesRead)).Param("limitBytes", strconv.Itoa(maxLogSize)).DoRaw(ctx)
	if !g.Gaps.record(kube.WithRight(finding.Right{Verb: "get", Resource: "pods", Subresource: "log"}, err)) {
		return ""
	}
	return string(log)
}

// lastLines returns the last few lines that are not blank. It stops at a Go panic, and leaves out the stack trace.
func lastLines(log string) (lines []string) {
	for line := range strings.Lines(log) {
		line = strings.TrimSpace(line)
		if line != "" {
			lines = append(lines, maskLogLine(line))
		}
		if strings.HasPrefix(line, "panic: ") {
			break
		}
	}
	return lines[max(0, len(lines)-maxLogLines):]
}

// lastErrors returns the last few error lines that differ in more than their numbers. If no line is marked as an error, it
// returns the last lines.
func lastErrors(log string) (lines []string) {
	for line := range strings.Lines(log) {
		if errorLevel.MatchString(line) {
			line = maskLogLine(strings.TrimSpace(line))
			repeated := digits.ReplaceAllString(line, "")
			lines = append(slices.DeleteFunc(lines, func(earlier string) bool { return digits.ReplaceAllString(earlier, "") == repeated }), line)
		}
	}
	if len(lines) == 0 {
		return lastLines(log)
	}
	return lines[max(0, len(lines)-maxLogErrors):]
}

// maskLogLine masks the credentials in a log line, and shortens the line.
func maskLogLine(line string) string {
	return text.ClipMiddle(keyMaterial.ReplaceAllString(line, text.Redacted), maxLogLineLength)
}
