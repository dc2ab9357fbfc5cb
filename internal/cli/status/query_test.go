package status

import (
	"testing"

	"github.com/spf13/pflag"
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
		if query, err := fs.resolve(&pflag.FlagSet{}, nil); err != nil || query.PortForward != c.portForward {
			t.Errorf("%+v: PortForward is %t (%v)", c, query.PortForward, err)
		}
	}
}
