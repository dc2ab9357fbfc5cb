package cli

import (
	"bytes"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/pkg/errors"

	"github.com/cainjector/cainjector/internal/cli/command"
)

func TestInvocations(t *testing.T) {
	// A daemon that starts fails on the absent kubeconfig, so the error shows whether a daemon was started.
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

func TestAWrongArgumentIsTheOnlyError(t *testing.T) {
	t.Setenv("KUBECONFIG", filepath.Join(t.TempDir(), "absent"))
	const suggestion = `unknown command "stauts"; did you mean "status"?`
	for _, c := range []struct{ name, line, want string }{
		{"cainjector", "stauts", suggestion},
		{"cainjector", "stauts -n shop", suggestion},
		{"cainjector", "--kubeconfig=absent stauts", suggestion},
		{pluginName, "stauts", suggestion},
		{pluginName, "stauts -n shop", suggestion},
		{"cainjector", "diagnose", `unknown command "diagnose"; --help lists the commands`},
		{"cainjector", "run --leader-elect false", `unexpected argument "false"; a boolean flag is written --flag=false`},
		{"cainjector", "status vwc/policy --bogus", "unknown flag: --bogus"},
	} {
		var output bytes.Buffer
		status := invocation{name: c.name, args: strings.Fields(c.line)}.run(t.Context(), &output, &output)
		if want := "error: " + c.want + "\n"; status != 2 || output.String() != want {
			t.Errorf("%s %s exited with %d and printed %q, want %q", c.name, c.line, status, &output, want)
		}
	}
}

func TestEachMessageKeepsTheContextOfItsAggregate(t *testing.T) {
	err := command.Aggregate(errors.Wrap(command.Aggregate(errors.New("a"), errors.New("b")), "reading"), errors.New("c"))
	if got, want := command.Messages(err), []string{"reading: a", "reading: b", "c"}; !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestCommands(t *testing.T) {
	for _, c := range []struct {
		line, want string
		status     int
	}{
		{"--version", "cainjector v", 0},
		{"--help", "--verify-interval duration", 0},
		{"run --help", "Leader election flags:", 0},
		{"status --kubeconfig=absent --trusting=abcdef", "nor a fingerprint (a SHA-256 fingerprint has 64", 2},
		{"status --kubeconfig=absent --trusting=", "neither a file", 2},
		{"status -h", "--wait", 0},
		{"status --kubeconfig=absent -o xml a/b/c/d", `error: "a/b/c/d" is not KIND/NAME`, 2},
	} {
		var output bytes.Buffer
		if status := Run(t.Context(), strings.Fields(c.line), &output, &output); status != c.status || !strings.Contains(output.String(), c.want) {
			t.Errorf("%s exited with %d and printed:\n%s", c.line, status, &output)
		}
	}
}
