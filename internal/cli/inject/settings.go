package inject

import (
	"context"
	"fmt"

	"github.com/pkg/errors"

	"github.com/cainjector/cainjector/internal/cli/installed"
	"github.com/cainjector/cainjector/internal/cluster/kube"
)

// findInjector finds the installed injector's settings and revocations. It fails if the user's rights could hide a
// revocation or a setting.
func (i *injectFlags) findInjector(ctx context.Context, client *kube.Client) (installed.Injectors, installed.InForce, error) {
	reader := installed.NewReader(client, i.injectors, false)
	if !i.leases {
		reader.SkipLeases()
	}
	all, err := reader.Read(ctx)
	if err != nil {
		return all, installed.InForce{}, err
	}
	inForce, err := all.InForce()
	switch unconfirmed := all.Unconfirmed.Where(installed.Record.IsOurs); {
	case all.LeasesUnread:
		err = errors.New("you may not list Leases, which record what is revoked; where no daemon has ever run, give --leases=false")
	case all.DeploymentsUnread && i.leases && !inForce.FromLeader && !i.injectors.Chooses():
		err = errors.New("no cainjector leads, and you may not list Deployments, which hold an installed injector's settings; " +
			"to go on with your own flags, give --settings-from=none")
	case all.RBACUnread && len(unconfirmed) > 0 && !i.injectors.Chooses() && (inForce.Settings == nil || !i.injectors.NamesNamespaces()):
		err = errors.Errorf("%s may have the injector's settings, and you may not confirm it; %s",
			unconfirmed, installed.HowToSettle(unconfirmed))
	}
	return all, inForce, err
}

// describeSettings says whose settings the command uses, and what it could not find out about the daemon.
func describeSettings(all installed.Injectors, inForce installed.InForce) []string {
	sentences := []string{"No injector's settings are used, so only this command's flags count."}
	if inForce.Settings != nil {
		sentences = []string{fmt.Sprintf("Using the settings of %s.", inForce.From)}
	}
	switch {
	case all.DeploymentsUnread:
		sentences = append(sentences, "You may not list Deployments, so the flags and the rights of an installed injector are not known.")
	case inForce.Settings != nil && inForce.Account.Name == "":
		sentences = append(sentences, "The injector's Deployment was not found, so whether it may read the sources is not known.")
	}
	if unconfirmed := all.Unconfirmed.Where(installed.Record.IsOurs); len(unconfirmed) > 0 {
		sentences = append(sentences, unconfirmed.Ignored())
	}
	return append(sentences, all.Mistakes()...)
}
