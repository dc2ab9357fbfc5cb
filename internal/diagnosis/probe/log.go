package probe

import (
	"bufio"
	"io"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/pkg/errors"
)

// maxLineLength is the longest line that is read whole. A longer line is read in pieces.
const maxLineLength = 1 << 20

// keywords has a substring of every pattern of ParseErrors. Most lines of a log contain no keyword, and are skipped without
// running a regular expression.
var keywords = []string{"webhook", "operation does", " for path", "resulted in error", "/v", "not available", "unable to handle", ".svc"}

// ReadErrors reads a text of any length, and returns the last error of each kind on each target.
func ReadErrors(text io.Reader, now time.Time) (latest []CallError, _ error) {
	index := map[CallError]int{}
	var unfinished string
	for lines := bufio.NewReaderSize(text, maxLineLength); ; {
		piece, _, err := lines.ReadLine()
		if errors.Is(err, io.EOF) {
			return latest, nil
		} else if err != nil {
			return nil, errors.WithStack(err)
		}
		line := strings.TrimSpace(string(piece))
		// The expression of a matchCondition may span lines.
		switch {
		case strings.Contains(line, "' resulted in error"):
			line, unfinished = unfinished+line, ""
		case strings.Contains(line, "expression '"):
			unfinished = line + " "
		case unfinished != "" && len(unfinished) < maxExpressionLength:
			unfinished += line + " "
		}
		if !slices.ContainsFunc(keywords, func(word string) bool { return strings.Contains(line, word) }) {
			continue
		}
		for _, e := range ParseErrors(line) {
			key := CallError{Kind: e.Kind, Name: e.Name}
			if _, known := index[key]; !known {
				index[key], latest = len(latest), append(latest, e)
			}
			e.Time = timeOf(line, now)
			latest[index[key]] = e
		}
	}
}

// maxExpressionLength is how far ReadErrors searches for the end of an expression that spans lines.
const maxExpressionLength = 1 << 12

var (
	// logTime matches a time at the start of a line, or in a field of a structured log. A time elsewhere may be part of the
	// error.
	logTime  = regexp.MustCompile(`(?:^|(?:time|ts|timestamp)"?[:=]\s?"?)(\d{4}-\d\d-\d\dT[\d:.]+(?:Z|[+-]\d\d:\d\d))`)
	klogTime = regexp.MustCompile(`^[IWEF](\d{4} \d\d:\d\d:\d\d)`)
)

// timeOf returns when a line of a log was written, or zero. klog gives no year and no zone, and containers run in UTC.
func timeOf(line string, now time.Time) (written time.Time) {
	if match := logTime.FindStringSubmatch(line); match != nil {
		written, _ = time.Parse(time.RFC3339, match[1])
	} else if match := klogTime.FindStringSubmatch(line); match != nil {
		written, _ = time.Parse("20060102 15:04:05", now.UTC().Format("2006")+match[1])
	}
	if written.After(now.Add(time.Minute)) {
		return time.Time{}
	}
	return written
}
