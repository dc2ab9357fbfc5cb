package status

import (
	"fmt"
	"io"
	"regexp"
	"slices"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/cainjector/cainjector/internal/cli/command"
	"github.com/cainjector/cainjector/internal/finding"
	"github.com/cainjector/cainjector/internal/text"
	"github.com/cainjector/cainjector/pkg/injector"
)

var (
	// endpointName matches how a finding names the endpoint that it is about.
	endpointName = regexp.MustCompile(`(?:Pod (\S+/\S+)|The server) at (\S+:\d+)`)
	// runtimeID matches what a container runtime's errors quote of a Pod's sandbox.
	runtimeID = regexp.MustCompile(`[0-9a-f-]{32,}`)
	// command matches one in a fix that is whole enough to be run.
	commandInFix = regexp.MustCompile("`((?:kubectl|helm|cmctl|cainjector) [^` ]+ [^`]+)`")
)

// paragraph is one thing to say, of any number of targets and Pods.
type paragraph struct {
	// heading is such as "Problem (NoEndpoints)". urgency is lower for what comes first.
	heading string
	urgency int
	// cause and fix are as they were first found.
	cause, fix string
	// targets has their names with their entries, endpoints those that the cause names, and commands all variants of each in the fix.
	targets, endpoints []string
	commands           [][]string
}

// paragraphs joins what differs only in the Pod or the target.
type paragraphs struct {
	list  []*paragraph
	index map[string]*paragraph
}

func (all *paragraphs) add(s injector.Status, heading string, urgency int, cause, fix string) {
	general, entries := finding.CutEntries(cause)
	var endpoint string
	if match := endpointName.FindStringSubmatch(general); match != nil {
		endpoint = strings.TrimPrefix(match[1]+" at "+match[2], " at ")
		general = runtimeID.ReplaceAllString(strings.NewReplacer(match[0], "", match[2], "").Replace(general), "")
	}
	key := strings.Join([]string{heading, general, commandInFix.ReplaceAllString(fix, "")}, "\x00")
	p := all.index[key]
	if p == nil {
		p = &paragraph{heading: heading, urgency: urgency, cause: cause, fix: fix, commands: make([][]string, strings.Count(fix, "`"))}
		all.list, all.index[key] = append(all.list, p), p
	}
	name := nameOf(s)
	if entries != "" {
		name += " [" + entries + "]"
	}
	p.targets, p.endpoints = appendNew(p.targets, name), appendNew(p.endpoints, endpoint)
	for i, match := range commandInFix.FindAllStringSubmatch(fix, len(p.commands)) {
		p.commands[i] = appendNew(p.commands[i], match[1])
	}
}

func appendNew(list []string, item string) []string {
	if item == "" || slices.Contains(list, item) {
		return list
	}
	return append(list, item)
}

// The urgencies of paragraphs.
const (
	failingNow = iota
	failingLater
	otherProblem
	warned
	noted
)

func (all *paragraphs) addTarget(s injector.Status) {
	explain := func(label string, urgency int, findings ...*finding.Finding) {
		for _, f := range findings {
			if f == nil {
				continue
			}
			switch heading, effect := fmt.Sprintf("%s (%s)", label, f.Reason), finding.EffectOf(f); {
			case effect >= finding.CallsMayFail:
				all.add(s, heading, failingNow, f.Cause, f.Fix)
			case effect == finding.CallsWillFail:
				all.add(s, heading, failingLater, f.Cause, f.Fix)
			default:
				all.add(s, heading, urgency, f.Cause, f.Fix)
			}
		}
	}
	list := func(label string, certificates []injector.CertificateStatus) {
		for i, c := range certificates {
			if i == text.MaxListed {
				all.add(s, label, otherProblem, fmt.Sprint(len(certificates)-i, " more"), "")
				break
			}
			all.add(s, label, otherProblem, fmt.Sprintf("%s (%s, expires %s)", c.Subject, short(c), c.NotAfter.UTC().Format(time.DateOnly)), "")
		}
	}
	explain("Problem", otherProblem, serverProblems(s)...)
	explain("Problem", otherProblem, append(slices.Clip(s.Trusting), s.Problem)...)
	if s.State == injector.StateUnknown {
		list("Holds", s.Certificates)
	}
	list("Would add", s.Add)
	list("Would drop", s.Drop)
	explain("Warning", warned, s.Warnings...)
	explain("Note", noted, s.Notes...)
	if s.Adopt != "" {
		all.add(s, "Note", noted, "A Certificate covers its Service", "Have it injected with `"+s.Adopt+"`")
	}
}

// prose prints text for people.
type prose struct {
	io.Writer
	wrap bool
}

func (p prose) paragraphs(statuses []injector.Status) {
	all := paragraphs{index: map[string]*paragraph{}}
	for _, s := range statuses {
		all.addTarget(s)
	}
	slices.SortStableFunc(all.list, func(a, b *paragraph) int { return a.urgency - b.urgency })
	var above []string
	for _, next := range all.list {
		if len(next.targets) == 1 { // Its entries go with the cause, so that all its paragraphs can share one heading.
			next.targets[0], _ = finding.CutEntries(next.targets[0])
		} else {
			next.cause, _ = finding.CutEntries(next.cause)
		}
		if !slices.Equal(next.targets, above) {
			command.PrintLine(p)
			for _, name := range next.targets {
				p.text("", name)
			}
		}
		p.paragraph(next)
		above = next.targets
	}
}

func (p prose) paragraph(g *paragraph) {
	cause := g.cause
	if len(g.endpoints) > 1 {
		match, noun := endpointName.FindStringSubmatch(cause), "Pods"
		if match[1] == "" {
			noun = "servers"
		}
		cause = strings.NewReplacer(match[0], fmt.Sprintf("Each of %d %s", len(g.endpoints), noun), match[2], "its address").Replace(cause)
		cause += ". They are " + strings.Join(g.endpoints, ", ")
	}
	p.text("  ", g.heading+": "+cause+".")
	if g.fix != "" {
		p.fix("    ", "Fix: "+g.fix, g.commands)
	}
}

// fix puts each command on a line of its own, which is never wrapped. variants, if it has any, replace them.
func (p prose) fix(indent, fix string, variants [][]string) {
	commands := commandInFix.FindAllStringSubmatch(fix, -1)
	for i, words := range commandInFix.Split(fix, -1) {
		if words = strings.TrimSpace(strings.TrimLeft(words, ".,; ")); i == len(commands) {
			if words != "" {
				p.text(indent, words+".")
			}
			return
		}
		p.text(indent, words)
		lines := commands[i][1:]
		if i < len(variants) {
			lines = variants[i]
		}
		for _, line := range lines {
			command.PrintLine(p, indent+"  "+line)
		}
	}
}

// text prints a sentence or more, on one line unless it is for a terminal.
func (p prose) text(indent, sentences string) {
	line := indent
	for i, word := range strings.Split(text.Printable(sentences), " ") {
		if i > 0 && p.wrap && utf8.RuneCountInString(line+word) >= pageWidth {
			fmt.Fprintln(p, line)
			line = indent + "  "
		} else if i > 0 {
			line += " "
		}
		line += word
	}
	fmt.Fprintln(p, line)
}
