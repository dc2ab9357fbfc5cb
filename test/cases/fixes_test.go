package cases

import (
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/pkg/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// printedCommand matches a line of a fix that is to be run.
var printedCommand = regexp.MustCompile(`(?m)^ {8}(?:kubectl|cainjector|sh) .*`)

// harmlessCommand matches a printed command that changes nothing, provided that the editor changes nothing.
var harmlessCommand = regexp.MustCompile(`(?m)^ {8}kubectl (?:describe|edit|events|get|logs) .*`)

// problemOrWarning matches the whole paragraph of a problem or a warning.
var problemOrWarning = regexp.MustCompile(`(?m)^  (?:Problem|Warning)\b.*\n(?: {4}.*\n)*`)

// checkCommands checks that each problem and warning says what to run, and runs the commands.
func (r *run) checkCommands(page string) {
	lacking := slices.DeleteFunc(problemOrWarning.FindAllString(page, -1), func(paragraph string) bool {
		return strings.Contains(paragraph, "\n        ")
	})
	if (len(lacking) > 0) != (r.Expect.NoCommand != "") {
		r.Errorf("noCommand is %q, and these findings have no command: %s", r.Expect.NoCommand, lacking)
	}
	if r.Expect.Repairs {
		r.repair(page)
	} else {
		r.runPrinted(harmlessCommand.FindAllString(page, -1))
	}
}

// runPrinted runs command lines exactly as they were printed, with the case's sed script as the editor.
func (r *run) runPrinted(commands []string) {
	script := filepath.Join(r.TempDir(), "edit.sed")
	r.must(os.WriteFile(script, []byte(r.render(r.Edit)), 0o600))
	for _, command := range commands {
		r.shell("export KUBE_EDITOR='sed -i -f " + script + "'\n" + command)
	}
}

// repair runs the commands in the output exactly as printed, and waits until a real request passes.
func (r *run) repair(page string) {
	commands := printedCommand.FindAllString(page, -1)
	if len(commands) == 0 {
		r.Fatal("the page has no command")
	}
	r.runPrinted(commands)
	r.inject()
	eventually(r.T, func() error {
		refused := r.reconcile()
		if got, err := r.request(); refused != nil || got != passes {
			r.touchWebhooks()
			return errors.Errorf("after the printed commands, the real request %s (%v, %v)", got, refused, err)
		}
		return nil
	})
	if r.Expect.Request != passes {
		return
	}
	if after, said := r.runCommand(); !slices.Equal(said.findings(), r.Expect.Remaining) {
		r.Errorf("after the printed commands, got the findings %v, want %v:\n%s", said.findings(), r.Expect.Remaining, after)
	}
}

// touchWebhooks changes each webhook configuration of the case. If the API server rebuilds its list of webhooks just as one of them is
// updated, it can cache the earlier version until the next update. The other cases make it rebuild that list all the time.
func (r *run) touchWebhooks() {
	for _, o := range r.objectsOf(validating, mutating) {
		patch := fmt.Appendf(nil, `{"metadata":{"annotations":{"example.com/touched":%q}}}`, time.Now())
		_, err := r.resourceOf(o).Patch(r.Context(), o.GetName(), types.MergePatchType, patch, metav1.PatchOptions{})
		r.must(client.IgnoreNotFound(err))
	}
}
