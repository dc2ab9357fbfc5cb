package status

import (
	"context"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/cainjector/cainjector/internal/cli/flags"
	"github.com/cainjector/cainjector/internal/cluster/kube"
	"github.com/cainjector/cainjector/internal/diagnosis"
	"github.com/cainjector/cainjector/internal/target"
	"github.com/cainjector/cainjector/internal/text"
)

// completionTimeout keeps a shell from hanging on a cluster that does not answer.
const completionTimeout = 3 * time.Second

func (s *statusFlags) registerCompletions(cmd *cobra.Command) {
	fixed := func(values ...string) cobra.CompletionFunc {
		return cobra.FixedCompletions(values, cobra.ShellCompDirectiveNoFileComp)
	}
	for flag, complete := range map[string]cobra.CompletionFunc{
		"output":       fixed(outputFormats...),
		"dial":         fixed(dialAuto, dialDirect, dialPortForward),
		"in-namespace": s.completeNamespaces,
		"namespace":    s.completeNamespaces,
		"context": func(*cobra.Command, []string, string) ([]string, cobra.ShellCompDirective) {
			_, all := s.Contexts()
			return all, cobra.ShellCompDirectiveNoFileComp
		},
	} {
		_ = cmd.RegisterFlagCompletionFunc(flag, complete) // The flags exist.
	}
}

// fromCluster returns the candidates that begin with a prefix, with the candidates that list reads from the cluster. An
// unreadable cluster adds no candidates, and is not an error.
func (s *statusFlags) fromCluster(
	cmd *cobra.Command, prefix string, candidates []string, list func(context.Context, *kube.Client) []string,
) ([]string, cobra.ShellCompDirective) {
	ctx, cancel := context.WithTimeout(cmd.Context(), completionTimeout)
	defer cancel()
	if config, _, err := s.Config(); err == nil {
		if client, err := kube.NewClient(config); err == nil {
			candidates = append(candidates, list(ctx, client)...)
		}
	}
	candidates = slices.DeleteFunc(candidates, func(name string) bool {
		return !strings.HasPrefix(name, prefix) || text.Printable(name) != name
	})
	return sets.List(sets.New(candidates...)), cobra.ShellCompDirectiveNoFileComp
}

func (s *statusFlags) completeNamespaces(cmd *cobra.Command, _ []string, prefix string) ([]string, cobra.ShellCompDirective) {
	return s.fromCluster(cmd, prefix, nil, func(ctx context.Context, client *kube.Client) []string {
		names, _ := kube.ListAs(ctx, client, (*corev1.Namespace).GetName)
		return names
	})
}

// completeTargets offers the names of a kind that has been given, and otherwise kinds, KIND/NAME and the names in errors.
func (s *statusFlags) completeTargets(cmd *cobra.Command, args []string, prefix string) ([]string, cobra.ShellCompDirective) {
	var candidates []string
	kinds := target.BuiltinKinds()
	typedKind, _, hasSlash := strings.Cut(prefix, "/")
	afterKind := len(args) > 0 && slices.ContainsFunc(kinds, func(k *target.Kind) bool { return k.HasName(args[0]) })
	if afterKind {
		typedKind = args[0]
	}
	if afterKind || hasSlash {
		kinds = slices.DeleteFunc(kinds, func(k *target.Kind) bool { return !k.HasName(typedKind) })
	} else if len(args) == 0 {
		candidates = flags.KindNames(target.BuiltinKinds())
	}
	return s.fromCluster(cmd, prefix, candidates, func(ctx context.Context, client *kube.Client) (names []string) {

		for _, kind := range kinds {
			found, _ := diagnosis.NewLister(client)(ctx, kind)
			for _, t := range found {
				switch {
				case afterKind:
					names = append(names, t.Key.Name)
				case hasSlash:
					names = append(names, typedKind+"/"+t.Key.Name)
				default:
					names = append(append(names, kind.Name()+"/"+t.Key.Name), t.Names()...)
				}
			}
		}
		return names
	})
}
