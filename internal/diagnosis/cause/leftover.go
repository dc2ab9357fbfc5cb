package cause

import (
	"slices"

	"github.com/cainjector/cainjector/internal/diagnosis/workload"
	"github.com/cainjector/cainjector/internal/finding"
	"github.com/cainjector/cainjector/internal/target"
	"github.com/cainjector/cainjector/internal/text"
)

// leftover explains a missing Service by a target that an uninstall left behind. It returns nil unless all Services could be
// searched, and no Service of the same release remains.
func leftover(f endpointFacts) *finding.Finding {
	if !f.Finding.Is(finding.ServiceNotFound) || f.others == nil || f.evidence.Services == nil ||
		slices.ContainsFunc(f.evidence.Services, func(s workload.Service) bool { return f.hasDeployer(s.Deployer) }) {
		return nil
	}
	what := "a leftover"
	if f.target.Deployer.Tool != "" {
		what += " of " + f.target.Deployer.String()
	}
	found := finding.New(finding.Leftover, what)
	if f.evidence.NamespaceGone {
		found = finding.New(finding.NamespaceGone, what, f.Server.Service.Namespace)
	}
	found = found.WithEvidence("No other Service is called by a related target, or covered by its certificates")

	var fix finding.Fix
	const unless = "Unless you will install its application again, "
	switch gone := f.goneFields(); f.target.Kind.Name() {
	case target.KindAPIService:
		fix = finding.NewFix(unless+"delete the APIService. Its API is then no longer listed", f.onTarget("delete"))
	case target.KindCustomResourceDefinition: // Deleting a CRD would delete all its objects.
		w := f.Fields[0].Webhook
		if len(w.Conversion.Served) != 1 || !slices.Equal(w.Conversion.Served, w.Conversion.Stored) {
			return found.WithFix("Restore the CRD's conversion webhook. Without conversion, objects stored as %s would be served as %s unchanged, "+
				"and a client that wrote an object back would lose the fields that differ",
				text.List(w.Conversion.Stored), text.List(w.Conversion.Served))
		}
		fix = finding.NewFix(unless+"turn conversion off, which is safe since "+w.Conversion.Served[0]+" alone is stored and served",
			f.onTarget("patch", "--type=merge", "-p", `{"spec":{"conversion":{"strategy":"None","webhook":null}}}`))
	default:
		fix = finding.NewFix(unless+"remove the webhook. It will then no longer check "+target.DescribeResources(gone), f.removeEntries(gone))
	}
	return found.FixedBy(f.withTargetAdvice(fix, "remove the webhook"))
}

// removeEntries returns the command that removes webhooks from their configuration. It deletes the configuration if no other
// webhook would remain.
func (f endpointFacts) removeEntries(fields []target.Field) finding.Command {
	if len(fields) == len(f.target.Fields) {
		return f.onTarget("delete")
	}
	var entries []map[string]string
	for _, name := range target.Entries(fields) {
		entries = append(entries, map[string]string{"name": name, "$patch": "delete"})
	}
	return f.onTarget("patch", "-p", toJSON(map[string][]map[string]string{"webhooks": entries}))
}

// goneFields returns the fields whose Services do not exist.
func (f endpointFacts) goneFields() (gone []target.Field) {
	for _, r := range f.verdict.Verdicts {
		if r.Finding.Is(finding.ServiceNotFound) {
			gone = append(gone, f.target.FieldsOf(r.Server)...)
		}
	}
	return gone
}
