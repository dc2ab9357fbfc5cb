package status

import (
	"fmt"
	"strings"

	"github.com/cainjector/cainjector/internal/cli/flags"
	"github.com/cainjector/cainjector/internal/finding"
	"github.com/cainjector/cainjector/internal/inspect"
	"github.com/cainjector/cainjector/internal/text"
)

// revocationStep is what is safe to do next in a revocation.
type revocationStep string

// The steps of a revocation, in order.
const (
	// stepCompleteSearch follows a search that was incomplete, and so proves nothing.
	stepCompleteSearch revocationStep = "complete-search"
	stepReissue        revocationStep = "reissue"
	stepCheckServers   revocationStep = "check-servers"
	stepDistrust       revocationStep = "distrust"
	stepRemove         revocationStep = "remove"
	stepWait           revocationStep = "wait"
	stepDone           revocationStep = "done"
)

func dependsOnRevoked(s inspect.TargetStatus) bool {
	return s.Verdict.Has(finding.RevokedCAInUse)
}

// hasUnseenServer reports whether a target holds a revoked certificate, and has a server whose chain was not seen to pass.
func hasUnseenServer(s inspect.TargetStatus) bool {
	v := s.Verification
	return holdsRevoked(s) && (v != nil && v.Passed < v.Tried || s.Verdict.Has(finding.ControlPlaneURL))
}

func (r statusReport) nextStep() revocationStep {
	switch holders := r.count(holdsRevoked); {
	case r.count(dependsOnRevoked) > 0:
		return stepReissue
	case holders == 0 && len(r.Errors) > 0:
		return stepCompleteSearch
	case r.settling:
		return stepWait
	case holders == 0:
		return stepDone
	case !r.verified || r.count(hasUnseenServer) > 0:
		return stepCheckServers
	case r.distrustCommand != nil:
		return stepDistrust
	}
	return stepRemove
}

// stepFix says how to take the next step. It is zero if there is no step to take.
func (r statusReport) stepFix() finding.Fix {
	switch r.NextStep {
	case stepReissue:
		return finding.NewFix("Next, reissue the certificates of the servers above from a new CA, and have the servers load the new certificates")
	case stepCheckServers:
		return finding.NewFix("Next, check every server, or use --exclude to leave out the targets that you know to be safe")
	case stepDistrust:
		if r.count(func(s inspect.TargetStatus) bool { return holdsRevoked(s) && !flags.IsBuiltinKind(s.Kind) }) > 0 {
			return finding.NewFix("Next, check that no user of the declared kinds' bundles depends on the CA, and distrust it", r.distrustCommand)
		}
		return finding.NewFix("Next, distrust the CA and its key", r.distrustCommand)
	case stepRemove:
		return finding.NewFix("The CA is already distrusted. Next, apply the fix for each object above")
	case stepCompleteSearch, stepWait, stepDone:
	}
	return finding.Fix{}
}

func (r statusReport) proofSummary() []string {
	holders := "The CA is trusted by " + text.Count(r.count(holdsRevoked), "object") + "."
	switch r.NextStep {
	case stepCompleteSearch:
		return []string{"Not proven: nothing was found, but the search was not complete."}
	case stepWait:
		return []string{"Not proven: " + r.progress() + "."}
	case stepDone:
		return []string{"No bundle of these kinds trusts the CA: " + strings.Join(r.Kinds, ", ") + ".",
			"Other objects were not searched, such as Secrets, or ConfigMaps of no declared kind. Neither were files, " +
				"such as the manifests from which an API server can load webhooks."}
	case stepReissue:
		return []string{
			holders,
			fmt.Sprintf("Servers of %s depend on the CA, so do not distrust it yet.", text.Count(r.count(dependsOnRevoked), "object")),
		}
	case stepCheckServers:
		return []string{holders, "Not every server was seen to work without the CA, so do not distrust it yet."}
	case stepDistrust, stepRemove:
	}
	return []string{holders, "No server depends on the CA."}
}
