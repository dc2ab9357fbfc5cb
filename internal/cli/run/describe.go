package run

import (
	"cmp"
	"io"
	"slices"

	"github.com/pkg/errors"
	"github.com/spf13/pflag"
	"k8s.io/apimachinery/pkg/types"
	cliflag "k8s.io/component-base/cli/flag"

	"github.com/cainjector/cainjector/internal/cli/command"
	"github.com/cainjector/cainjector/internal/cli/flags"
	"github.com/cainjector/cainjector/internal/lease"
)

// Describe returns the settings and the Lease of a daemon that runs in a namespace with the given arguments. Even with an
// error, it returns the settings that could be read.
func Describe(namespace string, args []string, read flags.ReadFile) (lease.Settings, types.NamespacedName, error) {
	var (
		d      daemonFlags
		groups cliflag.NamedFlagSets
	)
	d.addTo(&groups)
	fs := pflag.NewFlagSet("", pflag.ContinueOnError)
	for _, group := range groups.FlagSets {
		fs.AddFlagSet(group)
	}
	fs.SetNormalizeFunc(cliflag.WordSepNormalizeFunc)
	fs.SetOutput(io.Discard)

	// The first pass sets nothing, and only detects a flag of a later release. The second pass skips such a flag, so that
	// --distrust is still read.
	unknownErr := fs.ParseAll(args, func(*pflag.Flag, string) error { return nil })
	if len(fs.Args()) > 0 && !slices.Equal(fs.Args(), []string{"run"}) {
		unknownErr = errors.New("the container's command is not the daemon with its flags")
	}
	fs.ParseErrorsAllowlist.UnknownFlags = true
	parseErr := fs.Parse(args)
	settings, err := d.ResolveSettings(fs, read)
	key := types.NamespacedName{Namespace: cmp.Or(d.election.Namespace, namespace), Name: d.election.Name}
	return settings.Announced(), key, command.Aggregate(cmp.Or(unknownErr, parseErr), err)
}
