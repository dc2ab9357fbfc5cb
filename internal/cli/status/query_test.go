package status

import (
	"cmp"
	"slices"
	"strings"
	"testing"

	"github.com/spf13/pflag"
	"k8s.io/apimachinery/pkg/labels"

	"github.com/cainjector/cainjector/internal/cli/flags"
	"github.com/cainjector/cainjector/internal/inspect"
	"github.com/cainjector/cainjector/internal/target"
)

func TestDial(t *testing.T) {
	for _, c := range []struct {
		dial, serviceHost string
		portForward       bool
	}{
		{dialAuto, "", true},
		{dialAuto, "127.0.0.1", false},
		{dialDirect, "", false},
		{dialPortForward, "127.0.0.1", true},
	} {
		t.Setenv("KUBERNETES_SERVICE_HOST", c.serviceHost)
		fs := queryFlags{dial: c.dial}
		if query, err := fs.resolve(&pflag.FlagSet{}); err != nil || query.PortForward != c.portForward {
			t.Errorf("%+v: PortForward is %t (%v)", c, query.PortForward, err)
		}
	}
}

func TestWhatIsChecked(t *testing.T) {
	for line, want := range map[string]string{
		"":                   "all verify call",
		"--call=false":       "all verify",
		"--verify=false":     "all",
		"--all=false":        "verify call",
		"--wait":             "all verify call",
		"-w vwc":             "all verify call",
		"--wait --all=false": "verify call",
	} {
		var s statusFlags
		groups := s.groups()
		fs := groups.FlagSet(mainGroup)
		parseErr := fs.Parse(strings.Fields(line))
		query, err := s.query.resolve(fs)
		on := map[string]bool{"all": query.Unmanaged, "verify": query.Verify, "call": query.Call}
		got := slices.DeleteFunc([]string{"all", "verify", "call"}, func(name string) bool { return !on[name] })
		err = cmp.Or(parseErr, err)
		if err != nil || strings.Join(got, " ") != want {
			t.Errorf("%s: got %v (%v), want %s", line, got, err, want)
		}
	}
}

func TestItTakesWhateverTheErrorSays(t *testing.T) {
	for message, want := range map[string]string{
		"hook.shop.svc":               "hook.shop.svc",
		"hook.shop.svc:443":           "hook.shop.svc",
		"metrics.k8s.io/v1beta1":      "metrics.k8s.io/v1beta1",
		"example.com/v2, Kind=Widget": "Widget.example.com",
		`Error from server (InternalError): Internal error occurred: failed calling webhook "v.example.com": Post "https://hook.shop.svc:443/": EOF`:      "v.example.com",
		`{"err":"failed calling webhook \"v.example.com\": timeout"}`:                                                                                     "v.example.com",
		`GroupVersionKind: "apps/v1, Kind=Deployment": conversion webhook for example.com/v1, Kind=Widget failed: Post "https://a.b.svc:443/"`:            "Widget.example.com",
		"unable to retrieve the complete list of server APIs: a.k8s.io/v1: the server is currently unable to handle the request, b.k8s.io/v1beta2: stale": "a.k8s.io/v1 b.k8s.io/v1beta2",
		"couldn't get resource list for metrics.k8s.io/v1beta1: the server is currently unable to handle the request":                                     "metrics.k8s.io/v1beta1",
		"the server is currently unable to handle the request (get nodes.metrics.k8s.io)":                                                                 "metrics.k8s.io",
		"deployment.apps/shop configured":  "",
		"error: Metrics API not available": "metrics.k8s.io",
	} {
		for _, args := range [][]string{{message}, {"-"}} {
			if args[0] == "-" && len(strings.Fields(message)) <= 2 { // In a log, a bare name is only a mention.
				continue
			}
			asked, err := flags.ParseArguments(args, strings.NewReader("service/a created\n"+message+"\n"))
			if strings.Join(asked.List(), " ") != want || err != nil {
				t.Errorf("%q in %q: got %q (%v)", message, args[0], asked.List(), err)
			}
		}
	}
}

// A selector would hide the target, and the name would then be called unknown.
func TestANameExcludesASelector(t *testing.T) {
	kinds := target.BuiltinKinds()
	for _, c := range []struct {
		args    []string
		refused bool
	}{
		{nil, false},
		{[]string{"vwc"}, false},
		{[]string{"vwc/shop"}, true},
		{[]string{"validate.example.com"}, true},
		{[]string{"hook.shop.svc:443"}, true},
		{[]string{`failed calling webhook "validate.example.com": EOF`}, true},
	} {
		asked, err := flags.ParseArguments(c.args, nil)
		if err != nil {
			t.Fatal(err)
		}
		query := inspect.Query{Selector: labels.SelectorFromSet(labels.Set{"team": "b"})}
		if err := asked.Narrow(&query, kinds, kinds); (err != nil) != c.refused {
			t.Errorf("%q: got the error %v", c.args, err)
		}
	}
}

func TestAnEmptyPipeIsAnError(t *testing.T) {
	if _, err := flags.ParseArguments([]string{"-"}, strings.NewReader("")); err == nil || !strings.Contains(err.Error(), "2>&1") {
		t.Errorf("got %v", err)
	}
}

func TestHelpFitsOneScreen(t *testing.T) {
	var help strings.Builder
	cmd := NewCommand()
	cmd.SetOut(&help)
	cmd.HelpFunc()(cmd, nil)
	if strings.Count(help.String(), "\n") > 45 || !strings.Contains(help.String(), "--wait") {
		t.Errorf("got\n%s", &help)
	}
}
