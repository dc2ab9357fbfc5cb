package status

import (
	"slices"
	"strings"

	"github.com/pkg/errors"
	"github.com/spf13/pflag"
	"k8s.io/apimachinery/pkg/labels"

	"github.com/cainjector/cainjector/internal/cli/command"
	"github.com/cainjector/cainjector/internal/cli/flags"
	"github.com/cainjector/cainjector/pkg/injector"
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
}

func (q *queryFlags) addTo(fs *pflag.FlagSet) {
	fs.BoolVar(&q.all, "all", false, "Also audit the webhook configurations, APIServices and CRDs that have no annotation.")
	fs.BoolVar(&q.verify, "verify",
		false, "Also make a TLS handshake with every ready endpoint that a target calls, and judge what it presents.")
	fs.BoolVar(&q.call, "call", false, "Also send each endpoint a dry-run review of our own making. It implies --verify.")
	fs.StringVar(&q.dial, "dial",
		dialAuto, "How --verify reaches Pods: direct, port-forward, or auto, which is direct in a Pod and port-forward elsewhere.")
	fs.StringVar(&q.trusting, "trusting", "",
		"List every object whose bundle holds a certificate, given as a PEM file or a SHA-256 fingerprint. Any is a failure.")
	fs.StringVarP(&q.selector, "selector", "l", "", "Show only the targets that match this label selector.")
	fs.StringVarP(&q.namespace, "in-namespace", "n", "", "Show only the targets that are in this namespace, or whose source or Service is.")
	fs.BoolVarP(&q.allNamespaces, "all-namespaces", "A",
		false, "Show the targets of all namespaces, which is the default. It wins over -n.")
	fs.StringVar(&q.source, "source", "", "Show only the targets that use this source, given as NAMESPACE/NAME.")
}

// resolve returns the query, without its targets.
func (q *queryFlags) resolve(fs *pflag.FlagSet, targets []targetArg) (injector.Query, error) {
	query := injector.Query{Unmanaged: q.all, Verify: q.verify ||
		q.call, Call: q.call, Source: q.source, PortForward: q.dial == dialPortForward ||
		q.dial == dialAuto && !flags.InPod()}
	var errs []error
	var err error
	if !slices.Contains([]string{dialAuto, dialDirect, dialPortForward}, q.dial) {
		errs = append(errs, errors.Errorf("--dial is %q and must be direct, port-forward or auto", q.dial))
	}
	if fs.Changed("trusting") {
		query.Trusting, err = parseTrusting(q.trusting)
		errs = append(errs, err)
	}
	if q.namespace != "" && !q.allNamespaces {
		_, err = flags.Namespaces("in-namespace", []string{q.namespace})
		query.Namespace, errs = q.namespace, append(errs, err)
	}
	if q.selector != "" {
		query.Selector, err = labels.Parse(q.selector)
		errs = append(errs, errors.Wrap(err, "--selector"))
		if slices.ContainsFunc(targets, func(t targetArg) bool { return t.name != "" }) {
			errs = append(errs, errors.New("a name cannot be given together with --selector"))
		}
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
