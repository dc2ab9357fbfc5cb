package finding

import (
	"fmt"
	"io"
	"regexp"
	"slices"
	"strings"
	"unicode/utf8"
)

// A Page indents only commands as far as commandIndent, so no text from the cluster can pass for a command.
const (
	paragraphIndent = "  "
	supportIndent   = "    "
	commandIndent   = "        "
)

// Page prints text for people.
type Page struct {
	io.Writer
	// Width is the column at which lines are wrapped. Zero turns wrapping off.
	Width int
}

// Text prints sentences, escaped and wrapped.
func (p Page) Text(sentences string) {
	p.wrap("", sentences)
}

// unbreakable matches a word. A command in backquotes counts as part of one word, so that it is never wrapped.
var unbreakable = regexp.MustCompile("(?:`[^`]*`|[^ ])+")

// wrap prints escaped text at an indent. It indents each line after the first by two more spaces.
func (p Page) wrap(indent, sentences string) {
	line := indent
	for i, word := range unbreakable.FindAllString(sentences, -1) {
		word = escape(word)
		if i > 0 && p.Width > 0 && utf8.RuneCountInString(line+word) >= p.Width {
			fmt.Fprintln(p, line)
			line = indent + "  "
		} else if i > 0 {
			line += " "
		}
		line += word
	}
	fmt.Fprintln(p, line)
}

// Fix prints a fix that belongs to no finding.
func (p Page) Fix(fix Fix) {
	p.fix("", fix)
}

// fix prints a fix. Each command gets a line of its own, which is never wrapped.
func (p Page) fix(indent string, fix Fix) {
	if len(fix.Commands) == 0 {
		p.wrap(indent, fix.Text+".")
		return
	}
	p.wrap(indent, fix.Text+":")
	for _, command := range fix.Commands {
		fmt.Fprintln(p, commandIndent+command.String())
	}
}

// LabeledFinding is a finding on a target, under a label such as "Problem".
type LabeledFinding struct {
	Target, Label string
	*Finding
}

// paragraph is a group of items that have the same cause, evidence and fix. Their targets and endpoints may differ.
type paragraph []LabeledFinding

// Findings prints the items in order, each paragraph below the names of its targets.
func (p Page) Findings(items []LabeledFinding) {
	var paragraphs []paragraph
	index := map[string]int{}
	for _, item := range items {
		key := fmt.Sprintf("%q %q %q %t", []any{item.Label, item.Reason, item.Cause, item.args, item.Secret, item.Evidence},
			item.Fix.Text, item.Fix.Hint.Purpose, item.Endpoint.Pod == "")
		if _, known := index[key]; !known {
			index[key], paragraphs = len(paragraphs), append(paragraphs, nil)
		}
		paragraphs[index[key]] = append(paragraphs[index[key]], item)
	}

	var above []string
	said := map[Cause][]string{}
	for _, g := range paragraphs {
		names, entries := g.targets()
		if !slices.Equal(names, above) {
			fmt.Fprintln(p)
			for _, name := range names {
				p.Text(name)
			}
		}
		p.paragraph(g, entries, said)
		above = names
	}
}

// targets returns the names of the paragraph's targets, each followed by its webhooks. If there is only one target, its
// webhooks are returned separately, so that all of that target's paragraphs can share a heading.
func (g paragraph) targets() (names, entries []string) {
	byTarget := map[string][]string{}
	for _, item := range g {
		names = appendNew(names, item.Target)
		byTarget[item.Target] = appendNew(byTarget[item.Target], item.Entries...)
	}
	if len(names) == 1 {
		return names, byTarget[names[0]]
	}
	for i, name := range names {
		names[i] += entriesSuffix(byTarget[name])
	}
	return names, nil
}

// withoutRepeats leaves out the evidence that an earlier paragraph with the same cause has given, if that saves at least two
// sentences. It adds the paragraph's evidence to said.
func withoutRepeats(evidence []string, cause Cause, said map[Cause][]string) []string {
	fresh := slices.DeleteFunc(slices.Clone(evidence), func(sentence string) bool { return slices.Contains(said[cause], sentence) })
	said[cause] = append(said[cause], fresh...)
	if len(evidence)-len(fresh) < 2 {
		return evidence
	}
	return append(fresh, "See the evidence above")
}

func (p Page) paragraph(g paragraph, entries []string, said map[Cause][]string) {
	first, heading := g[0], g[0].Label
	if first.Reason != "" {
		heading += " (" + string(first.Reason) + ")"
	}
	var findings []*Finding
	var others, advice []string
	for _, item := range g {
		findings = append(findings, item.Finding)
		advice = appendNew(advice, item.Fix.DeployerAdvice...)
		if item.Endpoint != first.Endpoint {
			others = appendNew(others, strings.TrimPrefix(item.Endpoint.Pod+" at "+item.Endpoint.Address, " at "))
		}
	}
	evidence, consequences := supportingSentences(findings...)
	if !first.hasSteps {
		evidence = withoutRepeats(evidence, first.Cause, said)
	}
	sentences := slices.Concat(evidence, consequences)
	if len(others) > 0 {
		sentences = append(sentences, "The same holds for "+strings.Join(others, ", "))
	}
	p.wrap(paragraphIndent, heading+": "+first.Sentence()+entriesSuffix(entries)+".")
	for _, sentence := range sentences {
		p.wrap(supportIndent, "- "+sentence)
	}
	if first.Fix.Text != "" {
		p.fix(supportIndent, Fix{Text: "Fix: " + first.Fix.Text, Commands: g.commands()})
	}
	if first.Fix.Hint.Command != nil {
		p.fix(supportIndent, Fix{Text: first.Fix.Hint.Purpose, Commands: g.hints()})
	}
	for _, sentence := range advice {
		p.wrap(supportIndent, sentence+".")
	}
}

// commands returns the first command of every item, then the second command of every item, and so on. It leaves out repeats.
func (g paragraph) commands() (all []Command) {
	for step, more := 0, true; more; step++ {
		more = false
		for _, item := range g {
			if step >= len(item.Fix.Commands) {
				continue
			}
			all, more = appendNewCommand(all, item.Fix.Commands[step]), true
		}
	}
	return all
}

// hints returns the command of each item's hint, without repeats.
func (g paragraph) hints() (all []Command) {
	for _, item := range g {
		all = appendNewCommand(all, item.Fix.Hint.Command)
	}
	return all
}

func appendNewCommand(list []Command, command Command) []Command {
	if slices.ContainsFunc(list, func(other Command) bool { return slices.Equal(other, command) }) {
		return list
	}
	return append(list, command)
}

func appendNew(list []string, items ...string) []string {
	for _, item := range items {
		if !slices.Contains(list, item) {
			list = append(list, item)
		}
	}
	return list
}
