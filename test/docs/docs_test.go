// Package docs checks that the manual keeps up with the product.
package docs

import (
	"io/fs"
	"os"
	"path"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/cainjector/cainjector/internal/cli"
)

var repository = os.DirFS("../..")

func files(t *testing.T, patterns ...string) (names []string) {
	t.Helper()
	for _, pattern := range patterns {
		matches, err := fs.Glob(repository, pattern)
		if err != nil || len(matches) == 0 {
			t.Fatalf("no file matches %s: %v", pattern, err)
		}
		names = append(names, matches...)
	}
	return names
}

func read(t *testing.T, patterns ...string) string {
	t.Helper()
	var all []byte
	for _, name := range files(t, patterns...) {
		content, err := fs.ReadFile(repository, name)
		if err != nil {
			t.Fatal(err)
		}
		all = append(all, content...)
	}
	return string(all)
}

func run(t *testing.T, args ...string) string {
	t.Helper()
	var out strings.Builder
	if status := cli.Run(t.Context(), args, &out, &out); status != 0 {
		t.Fatalf("exit status %d: %s", status, &out)
	}
	return out.String()
}

// captures returns what the pattern's group matches, each time.
func captures(pattern, text string) (found []string) {
	for _, match := range regexp.MustCompile(pattern).FindAllStringSubmatch(text, -1) {
		found = append(found, match[1])
	}
	return found
}

func TestNamesAreDocumented(t *testing.T) {
	code := read(t, "pkg/*/*.go", "internal/*/*.go", "internal/*/*/*.go")
	for sort, test := range map[string]struct{ names, pages []string }{
		"metrics": {captures(`"(cainjector_\w+)"`, code), []string{"docs/monitoring.md"}},
		"alerts":  {captures(`alert: (\w+)`, read(t, "deploy/helm/templates/prometheusrule.yaml")), []string{"docs/monitoring.md"}},
	} {
		t.Run(sort, func(t *testing.T) {
			if len(test.names) == 0 {
				t.Fatal("none was found in the product")
			}
			pages := read(t, test.pages...)
			for _, name := range test.names {
				if !strings.Contains(pages, "`"+name+"`") {
					t.Errorf("%s is missing from %v", name, test.pages)
				}
			}
		})
	}
}

func TestLinksLeadSomewhere(t *testing.T) {
	for _, page := range files(t, "README.md", "docs/*.md") {
		for _, link := range captures(`\]\(([^):]+)\)`, read(t, page)) {
			file, anchor, _ := strings.Cut(link, "#")
			target := page
			if file != "" {
				target = path.Join(path.Dir(page), file)
			}
			if _, err := fs.Stat(repository, target); err != nil {
				t.Errorf("%s: %v", page, err)
			} else if anchor != "" && !slices.Contains(anchors(read(t, target)), anchor) {
				t.Errorf("%s: %s has no heading #%s", page, target, anchor)
			}
		}
	}
}

func anchors(page string) (names []string) {
	for _, heading := range captures(`(?m)^#+ (.+)`, strings.ToLower(page)) {
		names = append(names, strings.ReplaceAll(regexp.MustCompile(`[^\w -]`).ReplaceAllString(heading, ""), " ", "-"))
	}
	return names
}

func TestTheArchitectureShowsEveryPackage(t *testing.T) {
	page, rules := read(t, "docs/architecture.md"), read(t, ".golangci.yml")
	for _, dir := range files(t, "internal/*", "pkg/*") {
		if !strings.Contains(page, "`"+dir+"`") || !strings.Contains(rules, path.Base(dir)) {
			t.Errorf("docs/architecture.md or the rules of depguard omit %s", dir)
		}
	}
	for _, file := range files(t, "internal/[^c]*/*/*.go", "internal/cluster/*/*.go") {
		if dir := path.Dir(file); !strings.Contains(page, "`"+path.Base(dir)+"`") {
			t.Errorf("docs/architecture.md omits %s", dir)
		}
	}
}

func TestTheREADMEShowsTheOutputOfACase(t *testing.T) {
	golden := read(t, "test/cases/testdata/status/error-on-stdin/output.txt")
	_, output, _ := strings.Cut(golden, "\n") // The first line is the command.
	// The README wraps the lines, as a terminal would.
	unwrapped := func(text string) string { return strings.Join(strings.Fields(text), " ") }
	if !strings.Contains(unwrapped(read(t, "README.md")), unwrapped(output)) {
		t.Errorf("README.md does not show this output:\n%s", output)
	}
}
