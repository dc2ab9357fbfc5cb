// Package check is the check command, which finds mistakes in manifests. It reads the files, hands their objects to package
// lint, and prints the findings.
package check

import (
	"fmt"
	"io"
	"os"
	"path"
	"slices"
	"strings"
	"time"

	"github.com/pkg/errors"
	"github.com/spf13/cobra"
	cliflag "k8s.io/component-base/cli/flag"

	"github.com/cainjector/cainjector/internal/cli/command"
	"github.com/cainjector/cainjector/internal/cli/flags"
	"github.com/cainjector/cainjector/internal/finding"
	"github.com/cainjector/cainjector/internal/lint"
	"github.com/cainjector/cainjector/internal/target"
	"github.com/cainjector/cainjector/internal/text"
)

const checkHelp = `Find mistakes in manifests before they are applied. check needs no cluster.

It reads files, the YAML and JSON files below directories, and standard input for "-". It does not
report a reference to an object outside the input, so charts can be checked one at a time.

Exit status: 0 if there is no error, 1 if there is an error, 2 if the input is empty or cannot be read.

Examples:
  helm template my-release ./chart | cainjector check -
  kustomize build config/default | cainjector check --strict -o github -`

type checkFlags struct {
	output, namespace, extraKinds string
	strict                        bool
	ignored                       []string
	accept                        flags.Accept
}

// checkReport is the outcome of check. docs/check.md describes its JSON form.
type checkReport struct {
	OK       bool           `json:"ok"`
	Objects  int            `json:"objects"`
	Findings []lint.Finding `json:"findings"`
	// Accepted counts the findings that --accept names.
	Accepted int      `json:"accepted,omitempty"`
	Skipped  []string `json:"skipped,omitempty"`
	// Kustomized are the files that were left out, because kustomize changes their objects. Kustomizations are the
	// directories to build instead.
	Kustomized     []string `json:"kustomized,omitempty"`
	Kustomizations []string `json:"kustomizations,omitempty"`
}

// checkPrinters are the formats of --output.
var checkPrinters = map[string]func(io.Writer, checkReport) error{"": printFindings, "json": finding.WriteJSON[checkReport],
	"github": printWorkflowCommands}

// NewCommand returns the check command.
func NewCommand() *cobra.Command {
	var (
		c      checkFlags
		groups cliflag.NamedFlagSets
	)
	fs := groups.FlagSet("check")
	fs.StringVarP(&c.output, "output", "o", "", "The output format: json, or github for workflow annotations. The default is text.")
	fs.StringVarP(&c.namespace, "namespace", "n", "", "The namespace of the objects that name none. By default they match any namespace.")
	fs.StringVar(&c.extraKinds, "extra-kinds", "", "A YAML file that declares more kinds of target.")
	fs.StringSliceVar(&c.ignored, "ignore", nil, "Below a directory, leave out the files and directories with these names or patterns.")
	fs.BoolVar(&c.strict, "strict", false, "Let warnings count towards the exit status.")
	c.accept.AddTo(fs)

	cmd := &cobra.Command{
		Use:   "check FILE|DIRECTORY|-...",
		Short: "Find mistakes in manifests, without a cluster",
		Long:  checkHelp,
		RunE:  c.run,
	}
	command.SetUp(cmd, groups)
	return cmd
}

func (c *checkFlags) run(cmd *cobra.Command, args []string) error {
	declarations, err := flags.LoadDeclarations(os.ReadFile, c.extraKinds)
	declared, _ := flags.KindsOf(declarations) // Loading has validated them.
	accepted, acceptErr := c.accept.Resolve()
	errs := []error{err, acceptErr}
	if c.namespace != "" {
		_, err := flags.Namespaces("namespace", []string{c.namespace})
		errs = append(errs, err)
	}
	printReport, known := checkPrinters[c.output]
	if !known {
		errs = append(errs, errors.Errorf("--output is %q and must be json or github", c.output))
	}
	if len(args) == 0 {
		errs = append(errs, errors.New("name a file or a directory, or - for standard input"))
	}
	if err := command.Aggregate(errs...); err != nil {
		return err
	}

	checker := lint.Checker{Kinds: append(target.BuiltinKinds(), declared...), Namespace: c.namespace, Accepted: accepted, Now: time.Now()}
	input := manifests{keep: checker.Needs, ignored: c.ignored}
	if err := input.readAll(args, cmd.InOrStdin()); err != nil {
		return err
	}
	all, err := checker.Run(cmd.Context(), input.objects)
	if err != nil {
		return err
	}
	findings := slices.DeleteFunc(all, func(f lint.Finding) bool { return f.Accepted })
	result := checkReport{
		Accepted:       len(all) - len(findings),
		OK:             !slices.ContainsFunc(findings, func(f lint.Finding) bool { return c.strict || f.Severity == lint.SeverityError }),
		Objects:        input.total,
		Skipped:        input.skipped,
		Kustomized:     input.kustomized,
		Kustomizations: input.kustomizations,
		Findings:       append([]lint.Finding{}, findings...), // [] and not null
	}
	if err := printReport(cmd.OutOrStdout(), result); err != nil || result.OK {
		return errors.Wrap(err, "printing")
	}
	return command.ErrReported
}

// kustomizeNotice says which files were left out for kustomize, and how to check them. It returns "" if no file was left
// out.
func (r checkReport) kustomizeNotice() string {
	if len(r.Kustomized) == 0 {
		return ""
	}
	notice := "Left out " + text.Count(len(r.Kustomized), "file") + " that kustomize changes or uses as patches. " +
		"`kustomize build DIRECTORY | cainjector check -` gives the full check"
	if len(r.Kustomizations) == 0 {
		return notice + "."
	}
	return notice + ", for " + text.List(r.Kustomizations) + "."
}

func objectOf(f lint.Finding) string {
	return f.Kind + " " + path.Join(f.Namespace, f.Name)
}

func printFindings(w io.Writer, r checkReport) error {
	counts := map[lint.Severity]int{}
	for _, f := range r.Findings {
		counts[f.Severity]++
		command.PrintLine(w, fmt.Sprintf("%s:%d: %s (%s): %s: %s.", f.File, f.Line, f.Severity, f.Reason, objectOf(f), f.Cause))
		command.PrintLine(w, "  Fix: "+f.Fix+".")
	}
	if len(r.Skipped) > 0 {
		command.PrintLine(w, fmt.Sprintf("Skipped %s that could not be read as YAML or JSON: %s.",
			text.Count(len(r.Skipped), "file"), text.List(r.Skipped)))
	}
	if notice := r.kustomizeNotice(); notice != "" {
		command.PrintLine(w, notice)
	}
	tally := text.Count(counts[lint.SeverityError], "error") + ", " + text.Count(counts[lint.SeverityWarning], "warning")
	if r.Accepted > 0 {
		tally += ", " + text.Count(r.Accepted, "accepted finding")
	}
	_, err := fmt.Fprintf(w, "Checked %s: %s.\n", text.Count(r.Objects, "object"), tally)
	return errors.WithStack(err)
}

// These replacers escape the parts of a GitHub Actions workflow command. text.Printable has already escaped any line ends.
var (
	workflowMessage  = strings.NewReplacer("%", "%25")
	workflowProperty = strings.NewReplacer("%", "%25", ":", "%3A", ",", "%2C")
)

func printWorkflowCommands(w io.Writer, r checkReport) error {
	for _, f := range r.Findings {
		file := workflowProperty.Replace(text.Printable(f.File))
		message := workflowMessage.Replace(text.Printable(objectOf(f) + ": " + f.Error()))
		if _, err := fmt.Fprintf(w, "::%s file=%s,line=%d,title=%s::%s\n", f.Severity, file, f.Line, f.Reason, message); err != nil {
			return errors.WithStack(err)
		}
	}
	if notice := r.kustomizeNotice(); notice != "" {
		command.PrintLine(w, "::notice::"+workflowMessage.Replace(notice))
	}
	return nil
}
