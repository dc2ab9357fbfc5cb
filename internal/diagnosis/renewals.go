package diagnosis

import (
	"context"
	"time"

	"github.com/cainjector/cainjector/internal/cluster/kube"
	"github.com/cainjector/cainjector/internal/diagnosis/cause"
	"github.com/cainjector/cainjector/internal/diagnosis/workload"
)

// withRenewals finds out who renews a target's certificates and its bundle, if that affects a finding. It returns the case,
// judged again with that knowledge.
func (c Checker) withRenewals(ctx context.Context, reader *workload.Reader, found cause.Case, now time.Time) cause.Case {
	t := &found.Target
	if source, needed := found.UnmountedSource(); needed && c.Investigate {
		found.Source = reader.Issuance(ctx, source)
	}
	var certificates []workload.Certificate
	for _, namespace := range found.CertificateNamespaces(now) {
		if c.CertificatesIn != nil && c.CertificatesIn(namespace) {
			certificates = append(certificates, reader.Certificates(ctx, namespace)...)
		}
	}
	t.Renewals = found.Renewals(certificates)

	if account, needed := found.AccountToReview(now); needed {
		allowed, err := reader.MayWrite(ctx, account, t.Kind.GroupResource(), t.Key.Name)
		found.Access = cause.Access{Allowed: allowed, Unknown: err != nil, MissingRights: kube.MissingRights(err)}
		t.SelfManaged = t.Managers.WrittenByController() && (allowed || err != nil)
	}
	if t.SelfManaged || len(t.Renewals) > 0 {
		found.Verdict = c.assess(*t, found.Seen, now)
	}
	return found
}
