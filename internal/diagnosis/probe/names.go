package probe

import (
	"regexp"
	"strings"

	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/sets"
)

// These match how the errors of the API server, kubectl and Helm name a target. A log may have escaped the quotes.
var (
	entryInError      = regexp.MustCompile(`(?:failed calling|admission) webhook \\*"([a-z0-9.-]+)\\*"`)
	conversionInError = regexp.MustCompile(`(?:^|conversion webhook for )([a-z0-9.-]+)/v\w+, Kind=(\w+)`)
	discoveryInError  = regexp.MustCompile(`(?:server APIs: |resource list for |discovery: |, |^)([a-z0-9.-]+\.[a-z0-9-]+/v\d\w*)(?::|$)`)
	requestInError    = regexp.MustCompile(`unable to handle the request \(\w+ \w+\.([a-z0-9.-]+)`)
	serviceInError    = regexp.MustCompile(`\b[a-z0-9-]+\.[a-z0-9-]+\.svc\b`)
)

// WebhookInError returns the name of the entry that an error of the API server blames, or "".
func WebhookInError(message string) string {
	if match := entryInError.FindStringSubmatch(message); match != nil {
		return match[1]
	}
	return ""
}

// NamesInError returns what some errors call their targets, in the forms of Target.Names.
// A Service counts only on a line that names nothing else, since other targets may call it too.
func NamesInError(message string) (names []string) {
	for line := range strings.Lines(message) {
		line, before := strings.TrimSpace(line), len(names)
		for _, pattern := range []*regexp.Regexp{entryInError, discoveryInError, requestInError} {
			for _, match := range pattern.FindAllStringSubmatch(line, -1) {
				names = append(names, match[1])
			}
		}
		for _, match := range conversionInError.FindAllStringSubmatch(line, -1) {
			names = append(names, schema.GroupKind{Group: match[1], Kind: match[2]}.String())
		}
		if len(names) == before {
			names = append(names, serviceInError.FindAllString(line, -1)...)
		}
	}
	return sets.List(sets.New(names...))
}
