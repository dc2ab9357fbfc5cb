package docs

import (
	"flag"
	"fmt"
	"go/ast"
	"go/parser"
	"go/token"
	"maps"
	"os"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/cainjector/cainjector/internal/finding"
)

var update = flag.Bool("update", false, "rewrite the generated parts of the manual")

// marker separates the written part of a page from the generated part below it.
const marker = "<!-- The rest of this page is generated from the code: go test ./test/docs -update -->\n"

// expectGenerated compares the generated part of a page with want, or rewrites that part under -update.
func expectGenerated(t *testing.T, page, want string) {
	t.Helper()
	written, got, found := strings.Cut(read(t, page), marker)
	switch {
	case !found:
		t.Fatalf("%s lacks the line %q", page, marker)
	case *update:
		if err := os.WriteFile("../../"+page, []byte(written+marker+want), 0o644); err != nil {
			t.Fatal(err)
		}
	case got != want:
		t.Errorf("%s is stale; run go test ./test/docs -update (-want +got):\n%s", page, cmp.Diff(want, got))
	}
}

func TestTheListOfFlagsIsUpToDate(t *testing.T) {
	trailingSpace := regexp.MustCompile(`(?m) +$`)
	var want strings.Builder
	for _, line := range []string{"run --help", "status --help", "preflight --help", "inject --help", "check --help", "options"} {
		args := strings.Fields(line)
		printed := strings.TrimSpace(trailingSpace.ReplaceAllString(run(t, args...), ""))
		fmt.Fprintf(&want, "\n## `cainjector %s`\n\n```\n%s\n```\n", args[0], printed)
	}
	expectGenerated(t, "docs/flags.md", want.String())
}

func TestTheListOfReasonsIsUpToDate(t *testing.T) {
	_, unlisted := finding.All()
	var want strings.Builder
	for _, group := range declarations(t) {
		heading, remark, _ := strings.Cut(oneLine(group.Doc), ".")
		fmt.Fprintf(&want, "\n## %s\n\n", heading)
		if remark != "" {
			fmt.Fprintf(&want, "%s\n\n", strings.TrimSpace(remark))
		}
		want.WriteString("| Name | Effect | Meaning |\n|---|---|---|\n")
		for _, spec := range group.Specs {
			name, comment := declared(spec.(*ast.ValueSpec))
			want.WriteString(row(t, name, comment))
			delete(unlisted, name)
		}
	}
	if len(unlisted) > 0 {
		t.Errorf("these are declared outside internal/finding/reasons_*.go: %v", slices.Sorted(maps.Keys(unlisted)))
	}
	expectGenerated(t, "docs/reasons.md", want.String())
}

// declarations returns the var blocks in which the reasons and the causes are declared.
func declarations(t *testing.T) (groups []*ast.GenDecl) {
	t.Helper()
	for _, name := range files(t, "internal/finding/reasons_*.go") {
		file, err := parser.ParseFile(token.NewFileSet(), name, read(t, name), parser.ParseComments)
		if err != nil {
			t.Fatal(err)
		}
		for _, declaration := range file.Decls {
			if group, ok := declaration.(*ast.GenDecl); ok && group.Tok == token.VAR {
				groups = append(groups, group)
			}
		}
	}
	return groups
}

// declared returns the name that a call of reason or cause declares, and the comment above the call.
func declared(spec *ast.ValueSpec) (finding.Cause, string) {
	name := spec.Names[0].Name // A reason that pkg/sources names has a variable of the same name.
	if literal, ok := spec.Values[0].(*ast.CallExpr).Args[0].(*ast.BasicLit); ok {
		name, _ = strconv.Unquote(literal.Value)
	}
	return finding.Cause(name), oneLine(spec.Doc)
}

func oneLine(comment *ast.CommentGroup) string {
	return strings.Join(strings.Fields(comment.Text()), " ")
}

var (
	effects = map[finding.Effect]string{
		finding.Suggestion: "Suggestion", finding.Note: "Note", finding.Warning: "Warning", finding.Excluded: "Excluded",
		finding.OutOfReach: "Out of reach", finding.Unknown: "Not checked", finding.Refused: "Not injected",
		finding.CallsWillFail: "Calls will fail", finding.TrustsRevoked: "Trusts the CA", finding.CallsMayFail: "Calls may fail",
		finding.CallsFail: "Calls fail",
	}
	reaches = map[finding.Reach]string{finding.Series: "; Metric", finding.Event: "; Event"}
	// firstWord matches a first word that may be capitalized, unlike the name of a flag or an annotation.
	firstWord = regexp.MustCompile(`^[a-z]+ `)
	// subjects replaces the two placeholders that stand for the subject of a sentence.
	subjects = strings.NewReplacer("{server}", "The server", "{presented}", "The server presents a certificate that")
)

// row returns the table row of a reason or a cause.
func row(t *testing.T, name finding.Cause, comment string) string {
	t.Helper()
	reasons, wordings := finding.All()
	wording := wordings[name]
	meaning := subjects.Replace(wording.Sentence) + "."
	if rest, found := strings.CutPrefix(comment, string(name)+" means that "); found {
		meaning = firstWord.ReplaceAllStringFunc(rest, func(word string) string { return strings.ToUpper(word[:1]) + word[1:] })
	} else if wording.Sentence == "" {
		t.Errorf(`%s has no sentence, so it needs a comment that begins "%[1]s means that"`, name)
	}

	if info, isReason := reasons[finding.Reason(name)]; isReason {
		return fmt.Sprintf("| **`%s`** | %s%s | %s |\n", name, effects[info.Effect], reaches[info.Reach], meaning)
	}
	of := "several reasons"
	if wording.Reason != "" {
		of = "`" + string(wording.Reason) + "`"
	}
	return fmt.Sprintf("| `%s` | A cause of %s | %s |\n", name, of, meaning)
}
