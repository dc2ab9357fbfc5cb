package flags

import (
	"github.com/pkg/errors"
	"github.com/spf13/pflag"

	"github.com/cainjector/cainjector/internal/target"
)

// Accept is the flag --accept, which check, status and preflight share.
type Accept struct {
	items []string
}

// AddTo adds --accept to a flag set.
func (a *Accept) AddTo(fs *pflag.FlagSet) {
	fs.StringSliceVar(&a.items, "accept", nil, "Known findings to count but not report, as REASON or REASON:KIND/NAME.")
}

// Resolve parses --accept. Its error names every mistake.
func (a *Accept) Resolve() (target.Acceptances, error) {
	parsed, err := target.ParseAcceptances(a.items)
	return parsed, errors.Wrap(err, "--accept")
}
