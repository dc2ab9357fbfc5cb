package status

import (
	"io/fs"
	"os"
	"reflect"
	"slices"
	"strings"
	"time"

	"github.com/pkg/errors"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/utils/ptr"

	"github.com/cainjector/cainjector/internal/cli/command"
	"github.com/cainjector/cainjector/internal/cli/flags"
	"github.com/cainjector/cainjector/internal/cli/installed"
	"github.com/cainjector/cainjector/internal/finding"
	"github.com/cainjector/cainjector/internal/inspect"
	"github.com/cainjector/cainjector/internal/lease"
	"github.com/cainjector/cainjector/internal/target"
	"github.com/cainjector/cainjector/internal/text"
	"github.com/cainjector/cainjector/pkg/bundle"
)

// quietPeriod is how long --trusting --wait must see no object hold the certificate. A writer that restores a CA does so
// sooner.
const quietPeriod = 10 * time.Second

const maxSubjectLength = 200

// searchEvidence holds the fields that --trusting adds to a report, so that the report can be filed as proof.
type searchEvidence struct {
	// Trusting lists the fingerprints that were searched for, and Kinds lists the kinds that were searched.
	Trusting []bundle.Fingerprint `json:"trusting,omitempty"`
	Kinds    []string             `json:"kinds,omitempty"`
	// DeclaredKindsUnknown is true if an injector may declare kinds that were not searched.
	DeclaredKindsUnknown bool `json:"declaredKindsUnknown,omitempty"`
	// Distrust is the whole list for --distrust: the fingerprints that are distrusted already, and the fingerprints that
	// were searched for.
	Distrust []bundle.Fingerprint `json:"distrust,omitempty"`
	// distrustCommand adds the fingerprints that were searched for to --distrust. It is nil if they are all distrusted
	// already.
	distrustCommand finding.Command
	// NextStep is what is safe to do now.
	NextStep revocationStep `json:"nextStep,omitempty"`
	// Errors lists what could not be searched.
	Errors []string `json:"errors,omitempty"`
}

// parseTrusting reads the value of --trusting: a fingerprint, or else the name of a PEM file.
func parseTrusting(value string) ([]bundle.Fingerprint, bundle.Set, error) {
	fingerprint, fingerprintErr := bundle.ParseFingerprint(value)
	if fingerprintErr == nil {
		return []bundle.Fingerprint{fingerprint}, nil, nil
	}
	data, err := os.ReadFile(value)
	if pathErr := new(fs.PathError); errors.As(err, &pathErr) {
		// The PathError's own message would repeat the value, which may be a pasted key.
		return nil, nil, errors.Errorf("--trusting is %s, which is neither a file (%v) nor a fingerprint (%v)",
			text.Quote(value), pathErr.Err, fingerprintErr)
	}

	// A bundle may hold a certificate that this Go rejects as a source, so the search accepts such a certificate too.
	contents := bundle.Parse(data)
	wellFormed, _ := bundle.ParseField(data)
	certificates := contents.Certificates.Union(wellFormed)
	switch {
	case contents.Broken > len(certificates)-len(contents.Certificates):
		return nil, nil, errors.Errorf("--trusting %s: the file has a PEM block that is not a readable certificate", value)
	case len(certificates) == 0:
		return nil, nil, errors.Errorf("--trusting %s: the file holds no PEM certificate; "+
			"DER can be converted with `openssl x509 -inform der`", value)
	}
	return nil, certificates, nil
}

// declaredKinds returns each kind that any of the records declares, once.
func declaredKinds(records installed.Records) (all []target.Declaration) {
	for _, r := range records {
		for _, d := range ptr.Deref(r.Settings, lease.Settings{}).ExtraKinds {
			if !isAmong(d, all) {
				all = append(all, d)
			}
		}
	}
	return all
}

func isAmong(d target.Declaration, others []target.Declaration) bool {
	return slices.ContainsFunc(others, func(other target.Declaration) bool { return reflect.DeepEqual(d, other) })
}

// knownKinds returns the declared kinds that this release understands. unsearched reports the other declarations.
func knownKinds(declarations []target.Declaration) (kinds []*target.Kind) {
	for _, d := range declarations {
		if kind, err := d.Kind(); err == nil {
			kinds = append(kinds, kind)
		}
	}
	return kinds
}

// unsearched returns an error for each injector whose declared kinds the search may have left out.
func (c *clusterInspector) unsearched(all installed.Injectors) (errs []error) {
	const unknown = "the injector's declared kinds are unknown, because %s; give its file with --extra-kinds, or --extra-kinds= if it has none"
	given, searched := c.fs.Changed("extra-kinds"), slices.Concat(c.settings.Declarations, c.announced.kinds)
	if unread := all.LeasesUnread || all.DeploymentsUnread && !c.announced.inForce.FromLeader; unread && !given {
		errs = append(errs, errors.Errorf(unknown, "you may not list both Leases and Deployments"))
	}
	records := slices.Concat(all.Confirmed, all.Unconfirmed)
	for _, r := range records {
		// A leader has announced the kinds that it read, whatever has become of its file.
		leads := slices.ContainsFunc(records, func(l installed.Record) bool { return l.Key == r.Lease && l.Leader != nil })
		if r.Unreadable != nil && r.IsOurs() && !leads && !given {
			errs = append(errs, errors.Errorf(unknown, "the flags of "+r.String()+" cannot be read"))
		}
	}
	for _, r := range all.Confirmed {
		if _, err := flags.KindsOf(declaredKinds(installed.Records{r})); err != nil {
			errs = append(errs, errors.Wrapf(err, "%s is from a newer injector", r))
		}
	}
	hiding := all.Unconfirmed.Where(func(r installed.Record) bool {
		return slices.ContainsFunc(declaredKinds(installed.Records{r}), func(d target.Declaration) bool { return !isAmong(d, searched) })
	})
	if len(hiding) > 0 {
		errs = append(errs, errors.Errorf("the kinds that the unconfirmed %s declares were not searched; %s",
			hiding, installed.HowToSettle(hiding)))
	}
	return errs
}

// asProof completes the report of a search for revoked certificates. listErr names the kinds that could not be listed.
func (c *clusterInspector) asProof(r statusReport, found inspect.Inspection, injectors installed.Injectors, listErr error) statusReport {
	r.Trusting = slices.Clone(c.config.RevokedFingerprints)
	for _, certificate := range c.config.RevokedCertificates {
		r.Trusting = append(r.Trusting, certificate.Fingerprint)
	}
	for _, name := range flags.KindNames(c.config.Kinds) {
		if !slices.Contains(r.Kinds, name) {
			r.Kinds = append(r.Kinds, name)
		}
	}
	if r.Filters != nil {
		r.NotChecked = append(r.NotChecked, "Only the objects that match the filters were searched.")
	}

	errs := append([]error{listErr}, c.unsearched(injectors)...)
	r.DeclaredKindsUnknown = injectors.LeasesUnread || len(errs) > 1
	for _, issuer := range found.MissingIssuers {
		errs = append(errs, errors.Errorf("the issuer %s was seen nowhere, and a root above it may be trusted; "+
			"give a file that has the whole chain, up to its root", text.Clip(issuer, maxSubjectLength)))
	}
	r.permanentFailure = len(errs) > 1
	if err := command.Aggregate(errs...); err != nil {
		r.OK, r.Errors = false, command.Messages(err)
	}
	r.Distrust, r.distrustCommand = c.distrustList(found, injectors)
	if c.wait && r.OK && found.Quiet < quietPeriod {
		r.OK, r.settling = false, true
	}
	r.NextStep = r.nextStep()
	return r
}

// distrustList returns every fingerprint that should be distrusted, and the command that distrusts the new fingerprints. The
// command has the whole list, so that each revocation is in the Helm release as well as on the Lease, and survives the loss
// of either.
func (c *clusterInspector) distrustList(found inspect.Inspection, all installed.Injectors) ([]bundle.Fingerprint, finding.Command) {
	already := sets.New(c.config.Resolver.Distrust...)
	wanted := already.Union(sets.New(found.Distrust...))
	if wanted.Equal(already) {
		return sets.List(wanted), nil
	}
	namespace, namespaces := "NAMESPACE", sets.New[string]()
	for _, r := range all.Confirmed.Where(installed.Record.IsOurs) {
		namespaces.Insert(r.Key.Namespace)
	}
	if len(namespaces) == 1 {
		namespace = sets.List(namespaces)[0]
	}
	return sets.List(wanted), finding.Command{
		"helm", "upgrade", "RELEASE", "CHART", "-n", namespace, "--reuse-values",
		"--set", "distrust={" + strings.Join(lease.FormatFingerprints(wanted), ",") + "}",
	}
}
