package status

import (
	"slices"
	"strings"

	"github.com/pkg/errors"
	"github.com/spf13/pflag"
	"k8s.io/apimachinery/pkg/labels"

	"github.com/cainjector/cainjector/internal/cli/command"
	"github.com/cainjector/cainjector/internal/cli/flags"
	"github.com/cainjector/cainjector/internal/inspect"
)

// The values of --dial.
const (
	dialAuto        = "auto"
	dialDirect      = "direct"
	dialPortForward = "port-forward"
)

// queryFlags say which targets status looks at, and how closely.
type queryFlags struct {
	all, allNamespaces, verify, call            bool
	selector, namespace, source, trusting, dial string
	accept                                      flags.Accept
}

func (q *queryFlags) addTo(main, more *pflag.FlagSet) {
	main.StringVarP(&q.namespace, "namespace", "n", "", "Check only the targets whose Service or source is in this namespace.")
	main.StringVarP(&q.selector, "selector", "l", "", "Check only the targets that match this label selector.")
	main.BoolVar(&q.all, "all", true, "Include the targets that have no annotation.")
	main.BoolVar(&q.verify, "verify", true, "Make a TLS handshake with each server.")
	main.BoolVar(&q.call, "call", true, "Have the API server call each webhook, in a dry run.")
	main.StringVar(&q.trusting, "trusting", "", "List the objects that trust a certificate, given as a PEM file or a fingerprint.")
	q.accept.AddTo(main)
	more.StringVar(&q.namespace, "in-namespace", "", "The same as --namespace.")
	more.BoolVarP(&q.allNamespaces, "all-namespaces", "A", false,
		"Show the targets of all namespaces, which is the default. This overrides -n.")
	more.StringVar(&q.source, "source", "", "Check only the targets that use this source, given as NAMESPACE/NAME.")
	more.StringVar(&q.dial, "dial", dialAuto,
		"How to reach Pods: direct, port-forward, or auto, which is direct in a Pod and port-forward elsewhere.")
}

// resolve returns the query, without its targets.
func (q *queryFlags) resolve(fs *pflag.FlagSet) (inspect.Query, error) {
	query := inspect.Query{
		Unmanaged:   q.all,
		Verify:      q.verify,
		Call:        q.verify && q.call,
		Source:      q.source,
		PortForward: q.dial == dialPortForward || q.dial == dialAuto && !flags.InPod(),
	}
	var err error
	query.Accepted, err = q.accept.Resolve()
	errs := []error{err}
	if len(query.Accepted) > 0 && fs.Changed("trusting") {
		errs = append(errs, errors.New("--trusting proves that nothing trusts a certificate, so it takes no --accept"))
	}
	if q.call && fs.Changed("call") && !q.verify {
		errs = append(errs, errors.New("--call needs the handshake that --verify=false leaves out"))
	}
	if !slices.Contains([]string{dialAuto, dialDirect, dialPortForward}, q.dial) {
		errs = append(errs, errors.Errorf("--dial is %q and must be direct, port-forward or auto", q.dial))
	}
	if fs.Changed("trusting") {
		query.RevokedFingerprints, query.RevokedCertificates, err = parseTrusting(q.trusting)
		errs = append(errs, err)
	}
	if q.namespace != "" && !q.allNamespaces {
		_, err = flags.Namespaces("namespace", []string{q.namespace})
		query.Namespace, errs = q.namespace, append(errs, err)
	}
	if q.selector != "" {
		query.Selector, err = labels.Parse(q.selector)
		errs = append(errs, errors.Wrap(err, "--selector"))
	}
	// Only a ClusterTrustBundle has no namespace. A bare name that matches nothing would read as "nobody uses it".
	if q.source != "" && !strings.Contains(q.source, "/") {
		if name, scoped := strings.CutPrefix(q.source, "clustertrustbundle:"); scoped {
			query.Source = name
		} else {
			errs = append(errs, errors.Errorf("--source is %q and must be NAMESPACE/NAME, or clustertrustbundle:NAME", q.source))
		}
	}
	return query, command.Aggregate(errs...)
}
