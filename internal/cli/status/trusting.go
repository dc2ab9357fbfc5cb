package status

import (
	"io/fs"
	"os"
	"reflect"
	"slices"
	"strings"
	"time"

	"github.com/pkg/errors"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/cainjector/cainjector/internal/cli/command"
	"github.com/cainjector/cainjector/internal/cli/flags"
	"github.com/cainjector/cainjector/internal/finding"
	"github.com/cainjector/cainjector/internal/inspect"
	"github.com/cainjector/cainjector/internal/lease"
	"github.com/cainjector/cainjector/internal/target"
	"github.com/cainjector/cainjector/internal/text"
	"github.com/cainjector/cainjector/pkg/bundle"
)

// quietPeriod is how long --trusting --wait must see no holder. A writer that restores a CA does so sooner.
const quietPeriod = 10 * time.Second

const maxSubjectLength = 200

// evidence is what a report on --trusting adds, so that it can be filed.
type evidence struct {
	// Trusting lists the fingerprints that were looked for, and Kinds where.
	Trusting []bundle.Fingerprint `json:"trusting,omitempty"`
	Kinds    []string             `json:"kinds,omitempty"`
	// DeclaredKindsUnknown is true if the leases, which name them, may not be read.
	DeclaredKindsUnknown bool `json:"declaredKindsUnknown,omitempty"`
	// Distrust is the whole list for --distrust: what is distrusted already, and what was looked for.
	Distrust []bundle.Fingerprint `json:"distrust,omitempty"`
	// distrustCommand revokes the latter. It is nil if there is nothing to add.
	distrustCommand finding.Command
	// NextStep is what is safe to do now.
	NextStep step `json:"nextStep,omitempty"`
	// Errors lists what could not be looked at.
	Errors []string `json:"errors,omitempty"`
}

// parseTrusting reads the value of --trusting: a fingerprint, or else the name of a PEM file.
func parseTrusting(value string) ([]bundle.Fingerprint, bundle.Set, error) {
	fingerprint, fingerprintErr := bundle.ParseFingerprint(value)
	if fingerprintErr == nil {
		return []bundle.Fingerprint{fingerprint}, nil, nil
	}
	data, err := os.ReadFile(value)
	if pathErr := new(fs.PathError); errors.As(err, &pathErr) { // Its own message would repeat the value, which may be a pasted key.
		return nil, nil,
			errors.Errorf("--trusting is %s, which is no file (%v) and no fingerprint (%v)", text.Quote(value), pathErr.Err, fingerprintErr)
	}

	// A bundle may hold a certificate that this Go rejects as a source, so such a one can be looked for too.
	contents := bundle.Parse(data)
	wellFormed, _ := bundle.ParseField(data)
	certificates := contents.Certificates.Union(wellFormed)
	switch {
	case contents.Broken > len(certificates)-len(contents.Certificates):
		return nil, nil, errors.Errorf("--trusting %s: the file has a PEM block that is no readable certificate", value)
	case len(certificates) == 0:
		return nil, nil,
			errors.Errorf("--trusting %s: the file holds no PEM certificate; DER can be converted with `openssl x509 -inform der`", value)
	}
	return nil, certificates, nil
}

// announcedKinds returns the kinds that any lease names, held or not. asProof reports those that cannot be read.
func announcedKinds(announced map[types.NamespacedName]lease.Settings) (kinds []*target.Kind) {
	var seen []target.Declaration
	for _, settings := range announced {
		for _, d := range settings.ExtraKinds {
			kind, err := d.Kind()
			if err == nil && !slices.ContainsFunc(seen, func(other target.Declaration) bool { return reflect.DeepEqual(d, other) }) {
				seen, kinds = append(seen, d), append(kinds, kind)
			}
		}
	}
	return kinds
}

// asProof completes the report of a search for revoked certificates. listErr names the kinds that were not listed.
func (c *clusterInspector) asProof(r report, found inspect.Report, leases lease.Leases, listErr error) report {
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

	errs := []error{listErr}
	if r.DeclaredKindsUnknown = leases.Leaders == nil || leases.RBACUnread; r.DeclaredKindsUnknown && !c.fs.Changed("extra-kinds") {
		errs = append(errs, errors.New("the injector's declared kinds are unknown, because you may not read or confirm its Lease; "+
			"give its file with --extra-kinds, or --extra-kinds= if it has none"))
	}
	for _, issuer := range found.MissingIssuers {
		errs = append(errs, errors.Errorf("the issuer %s was seen nowhere, and a root above it may be trusted; "+
			"give a file that has the whole chain, up to its root", text.Clip(issuer, maxSubjectLength)))
	}
	r.hopeless = len(errs) > 1
	for lease, settings := range leases.Announced {
		_, err := flags.KindsOf(settings.ExtraKinds)
		errs = append(errs, errors.Wrapf(err, "the lease %s is from a newer injector", lease))
	}
	if err := command.Aggregate(errs...); err != nil {
		r.OK, r.Errors = false, command.Messages(err)
	}
	r.Distrust, r.distrustCommand = c.distrustList(found, leases)
	if c.wait && r.OK && found.Quiet < quietPeriod {
		r.OK, r.settling = false, true
	}
	r.NextStep = r.nextStep()
	return r
}

// distrustList returns all that is to be distrusted, and the command that revokes what is not yet. That replaces the chart's
// list, so it also has whatever a leader distrusts and has not recorded.
func (c *clusterInspector) distrustList(found inspect.Report, leases lease.Leases) (list []bundle.Fingerprint, upgrade finding.Command) {
	already := sets.New(slices.Concat(c.config.Resolver.Distrust, leases.AllRevoked())...)
	all := already.Union(sets.New(found.Distrust...))
	if all.Equal(already) {
		return sets.List(all), nil
	}
	namespace := "NAMESPACE"
	for lease := range leases.Announced {
		if len(leases.Announced) == 1 {
			namespace = lease.Namespace
		}
	}
	var unrecorded []string
	for _, fingerprint := range sets.List(all.Difference(leases.Recorded)) {
		unrecorded = append(unrecorded, string(fingerprint))
	}
	return sets.List(all), finding.Command{
		"helm", "upgrade", "RELEASE", "CHART", "-n", namespace, "--reuse-values", "--set", "distrust={" + strings.Join(unrecorded, ",") + "}",
	}
}
