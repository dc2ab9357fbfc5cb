// Package cli is the entry point of the command line. It builds the root command, and turns an error into an exit status.
// Each command has a package below it.
package cli

import (
	"context"
	"fmt"
	"io"

	"github.com/pkg/errors"
	"k8s.io/klog/v2"

	"github.com/cainjector/cainjector/internal/cli/command"
	"github.com/cainjector/cainjector/internal/text"
)

const (
	// exitFailure is the status of a daemon that had to stop, and of a command that found a problem.
	exitFailure = 1
	// exitError is the status of a command that could not do its job.
	exitError = 2
)

// Run runs a command line and returns its exit status.
func Run(ctx context.Context, args []string, stdout, stderr io.Writer) int {
	return invocation{args: args}.run(ctx, stdout, stderr)
}

func (i invocation) run(ctx context.Context, stdout, stderr io.Writer) int {
	defer klog.Flush()
	root := i.command()
	root.SetOut(stdout)
	root.SetErr(stderr)

	switch err := root.ExecuteContext(ctx); {
	case err == nil:
		return 0
	case errors.Is(err, command.ErrReported):
		return exitFailure
	default:
		for _, line := range command.Messages(err) {
			fmt.Fprintln(stderr, "error:", text.Printable(line))
		}
		return exitError
	}
}
