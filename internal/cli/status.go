package cli

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/pkg/errors"
	"github.com/spf13/cobra"
	"golang.org/x/term"
	"k8s.io/apimachinery/pkg/api/validate/content"
	"k8s.io/apimachinery/pkg/util/wait"
	cliflag "k8s.io/component-base/cli/flag"

	"github.com/cainjector/cainjector/pkg/injector"
)

const statusHelp = `Show how each annotated target stands with its source, and how to fix what is wrong.

It runs the daemon's own plan from live reads and writes nothing, so it needs no daemon. Give it
the same injection flags as the daemon. A namespaced target is named KIND/NAMESPACE/NAME.

Exit status: 0 if every target is injected or needs nothing and every server passed, 1 if not, 2 if the command failed.

Examples:
  cainjector status --all --verify
  cainjector status crd/widgets.example.com -o wide
  cainjector status --verify --wait --timeout=2m`

// The values of --dial.
const (
	dialAuto        = "auto"
	dialDirect      = "direct"
	dialPortForward = "port-forward"
)

// assumedVerifyInterval stands in for the daemon's where that is not known, so that until-unused raises no false warning.
const assumedVerifyInterval = 5 * time.Minute

// waitPeriod is the pause between two checks of --wait.
const waitPeriod = time.Second

type statusFlags struct {
	commonFlags
	output              string
	wait                bool
	verify, all, strict bool
	trusting            string
	dial                string
	timeout             time.Duration
}

func newStatusCommand() *cobra.Command {
	var (
		s      statusFlags
		groups cliflag.NamedFlagSets
	)
	flags := groups.FlagSet("status")
	flags.StringVarP(&s.output, "output", "o", "", "The format: wide, json or yaml. Without it, a table.")
	flags.BoolVar(&s.wait, "wait", false, "Wait until the exit status would be 0.")
	flags.BoolVar(&s.all, "all", false, "Also audit the webhook configurations, APIServices and CRDs that have no annotation.")
	flags.StringVar(&s.trusting, "trusting", "", "List every object whose bundle holds a certificate, given as a PEM file or a SHA-256 fingerprint. Any is a failure.")
	flags.BoolVar(&s.strict, "strict", false, "Let warnings and notes count towards the exit status.")
	flags.BoolVar(&s.verify, "verify", false, "Also make a TLS handshake with every ready endpoint that a target calls, and judge what it presents.")
	flags.StringVar(&s.dial, "dial", dialAuto, "How --verify reaches Pods: direct, port-forward, or auto, which is direct in a Pod and port-forward elsewhere.")
	flags.DurationVar(&s.timeout, "timeout", 5*time.Minute, "How long the command may take, waiting included.")
	s.addTo(&groups)

	cmd := &cobra.Command{Use: "status [KIND/NAME...]", Long: statusHelp, RunE: s.run}
	setUp(cmd, groups)
	return cmd
}

func (s *statusFlags) run(cmd *cobra.Command, args []string) error {
	env, err := s.resolve(cmd.Flags())
	named, argsErr := parseTargets(args, env.options.Kinds)
	portForward, dialErr := parseDial(s.dial)
	printReport, outputErr := newPrinter(s.output, s.verify)
	var revoked injector.Revoked
	var trustingErr error
	if cmd.Flags().Changed("trusting") {
		revoked, trustingErr = parseTrusting(s.trusting)
		env.options.Kinds = env.kinds // A kind that is not injected into still trusts.
	}
	if err := aggregate(err, argsErr, trustingErr, dialErr, positive("timeout", s.timeout), outputErr); err != nil {
		return err
	}
	if err := s.startLogging(); err != nil {
		return err
	}

	if !cmd.Flags().Changed("verify-interval") {
		env.options.VerifyInterval = assumedVerifyInterval
	}
	query := injector.Query{Targets: named, Unmanaged: s.all, Trusting: revoked, Verify: s.verify, PortForward: portForward}
	ctx, cancel := context.WithTimeout(cmd.Context(), s.timeout)
	defer cancel()
	inspect := func(ctx context.Context) (report, error) {
		statuses, err := query.Run(ctx, env.config, env.options)
		if s.trusting != "" && ctx.Err() == nil {
			return newReport(statuses, s.strict).asProof(env, revoked, err, time.Now()), nil
		}
		return newReport(statuses, s.strict), err
	}
	if s.wait {
		inspect = waiting(inspect, terminalOnly(cmd.ErrOrStderr()))
	}
	result, err := inspect(ctx)
	if err != nil {
		return err
	}
	if err := printReport(cmd.OutOrStdout(), result, time.Now()); err != nil {
		return errors.Wrap(err, "printing")
	}
	if result.OK {
		return nil
	}
	if s.wait {
		cmd.PrintErrf("Gave up waiting: %s.\n", result.progress())
	}
	return cmp.Or(result.incomplete(), errReported)
}

// parseDial reports whether to reach Pods by port-forwarding.
func parseDial(mode string) (bool, error) {
	switch mode {
	case dialDirect, dialPortForward:
		return mode == dialPortForward, nil
	case dialAuto:
		return !inPod(), nil
	}
	return false, errors.Errorf("--dial is %q and must be direct, port-forward or auto", mode)
}

type inspector func(context.Context) (report, error)

// waiting repeats inspect until all is well or the context ends, and then gives the last answer.
func waiting(inspect inspector, progress io.Writer) inspector {
	const clearLine = "\r\x1b[K"
	return func(ctx context.Context) (last report, lastErr error) {
		defer fmt.Fprint(progress, clearLine)
		started, answered := time.Now(), false
		// The last answer says more than the poll's own error, which is only that time ran out.
		_ = wait.PollUntilContextCancel(ctx, waitPeriod, true, func(ctx context.Context) (bool, error) {
			result, err := inspect(ctx)
			if deadline, _ := ctx.Deadline(); err != nil && answered && (ctx.Err() != nil || time.Now().After(deadline)) {
				return true, nil //nolint:nilerr // Time ran out during this check, so the one before stands.
			}
			last, lastErr, answered = result, err, true
			state := result.progress()
			if err != nil {
				state = "the cluster cannot be read"
			}
			fmt.Fprintf(progress, "%sWaiting for %s: %s", clearLine, time.Since(started).Round(time.Second), state)
			return err == nil && result.OK, nil
		})
		return last, lastErr
	}
}

func terminalOnly(w io.Writer) io.Writer {
	if file, ok := w.(*os.File); ok && term.IsTerminal(int(file.Fd())) {
		return w
	}
	return io.Discard
}

// parseTargets reads KIND/NAME and KIND/NAMESPACE/NAME.
func parseTargets(args []string, kinds []*injector.Kind) ([]injector.TargetRef, error) {
	var errs []error
	var refs []injector.TargetRef
	for _, arg := range args {
		parts := strings.Split(arg, "/")
		if len(parts) < 2 || len(parts) > 3 || slices.ContainsFunc(parts, func(part string) bool { return part == "" || len(content.IsPathSegmentName(part)) > 0 }) {
			errs = append(errs, errors.Errorf("%q is not KIND/NAME or KIND/NAMESPACE/NAME", arg))
			continue
		}
		matches := slices.DeleteFunc(slices.Clone(kinds), func(kind *injector.Kind) bool { return !kind.HasName(parts[0]) })
		if len(matches) != 1 {
			errs = append(errs, errors.Errorf("%q must name exactly one of the enabled kinds: %s", parts[0], strings.Join(kindNames(kinds), ", ")))
			continue
		}
		ref := injector.TargetRef{Kind: matches[0], Name: parts[len(parts)-1]}
		if len(parts) == 3 {
			ref.Namespace = parts[1]
		}
		if !slices.Contains(refs, ref) {
			refs = append(refs, ref)
		}
	}
	return refs, aggregate(errs...)
}
