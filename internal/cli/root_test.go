package cli

import (
	"bytes"
	"path/filepath"
	"strings"
	"testing"
)

func TestInvocations(t *testing.T) {
	// A daemon that is started stops at this, so its error shows that it was.
	t.Setenv("KUBECONFIG", filepath.Join(t.TempDir(), "absent"))
	const daemonStarted = "kubeconfig: none was found"
	for _, c := range []struct {
		name, line  string
		interactive bool
		want        string
	}{
		{"cainjector", "", true, "Commands:"},
		{"cainjector", "", false, daemonStarted},
		{"cainjector", "--workers=1", true, daemonStarted},
		{"cainjector", "run", true, daemonStarted},
		{"cainjector", "version", true, "cainjector v"},
		{"cainjector", "completion zsh", true, "#compdef cainjector"},
		{"cainjector", "completion --help", true, "powershell"},
		{pluginName, "", false, "kubectl cainjector [command]"},
		{pluginName, "run", false, `unknown command "run"`},
		{pluginName, "--leader-elect=false", false, "unknown flag"},
		{pluginName, "status -h", false, "kubectl cainjector status"},
		{completerName, "sta", false, "status\t"},
		{completerName, "status -o j", false, "json\n"},
	} {
		var output bytes.Buffer
		invocation{name: c.name, args: strings.Fields(c.line), interactive: c.interactive}.run(t.Context(), &output, &output)
		if got := output.String(); !strings.Contains(got, c.want) || c.want != daemonStarted && strings.Contains(got, daemonStarted) {
			t.Errorf("%s %s printed:\n%.500s", c.name, c.line, got)
		}
	}
}
