package cases

import (
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/pkg/errors"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/cainjector/cainjector/test/internal/cluster"
	"github.com/cainjector/cainjector/test/pki"
)

// result is how a program ended.
type result struct {
	stdout, stderr string
	exitStatus     int
}

// execute runs a program in the case's folder, with kubectl and cainjector on its path.
func (r *run) execute(kubeconfig, stdin, program string, args ...string) result {
	kubectl, err := cluster.Tool("kubectl")
	if err != nil {
		r.Error(err)
	}
	var stdout, stderr strings.Builder
	cmd := exec.CommandContext(r.Context(), program, args...)
	cmd.Dir, cmd.Stdin, cmd.Stdout, cmd.Stderr = r.path(""), strings.NewReader(stdin), &stdout, &stderr
	cmd.Env = []string{
		"KUBECONFIG=" + kubeconfig, "HOME=" + r.bin, "PATH=" + r.bin + ":" + filepath.Dir(kubectl) + ":/usr/bin:/bin",
		"SSL_CERT_FILE=" + os.Getenv("SSL_CERT_FILE"), "SSL_CERT_DIR=" + os.Getenv("SSL_CERT_DIR"),
	}
	if err := cmd.Run(); err != nil && !errors.As(err, new(*exec.ExitError)) {
		r.Error(err)
	}
	return result{stdout.String(), stderr.String(), cmd.ProcessState.ExitCode()}
}

// runCommand runs the command twice at once: for its page, and for its JSON.
func (r *run) runCommand() (page string, said verdict) {
	args, stdin := []string{r.command()}, r.renderFile(r.path("stdin.txt"))
	for _, arg := range r.Args {
		args = append(args, r.render(arg))
	}
	if r.command() == "check" {
		args, stdin = append(args, "-"), r.manifest()
	}
	kubeconfig, program := r.connect(r.Lacks, true), filepath.Join(r.bin, "cainjector")
	var asJSON result
	var running sync.WaitGroup
	running.Go(func() { asJSON = r.execute(kubeconfig, stdin, program, append(slices.Clip(args), "-o", "json")...) })
	text := r.execute(kubeconfig, stdin, program, args...)
	running.Wait()

	said = verdict{command: r.command(), exitStatus: text.exitStatus}
	if err := json.Unmarshal([]byte(asJSON.stdout), &said); err != nil || asJSON.exitStatus != text.exitStatus {
		r.Fatalf("with -o json it gives %+v (%v), and without %+v", asJSON, err, text)
	}
	for _, mark := range pki.KeyMarks {
		if strings.Contains(text.stdout+text.stderr+asJSON.stdout+asJSON.stderr, mark) {
			r.Errorf("the output has a private key: %+v", text)
		}
	}
	page = "$ cainjector " + strings.Join(args, " ") + "\n" + text.stdout + text.stderr
	for _, f := range said.Findings { // The manifest is in no file, so a reviewer is shown the lines that are meant.
		page += fmt.Sprintf("# Line %d is: %.80s\n", f.Line, base64Data.ReplaceAllString(strings.TrimSpace(strings.Split(stdin, "\n")[f.Line-1]), "…"))
	}
	return page, said
}

var base64Data = regexp.MustCompile(`[\w+/]{60,}=*`)

// verdict holds the fields that the tests read from the JSON of each command.
type verdict struct {
	command    string
	exitStatus int

	Targets []struct {
		Class    string
		Cause    *identified
		Findings []identified
	}
	Accepted                             int
	Problems, Undecided, Notes, Findings []identified
}

type identified struct {
	Reason, CauseID string
	Line            int
}

func (f identified) String() string {
	if f.CauseID == f.Reason {
		return f.Reason
	}
	return f.Reason + "/" + f.CauseID
}

func (v verdict) findings() (names []string) {
	all := slices.Concat(v.Problems, v.Undecided, v.Notes, v.Findings)
	for _, target := range v.Targets {
		all = append(all, target.Findings...)
	}
	for _, f := range all {
		names = append(names, f.String())
	}
	return names
}

func (v verdict) causes() (names []string) {
	for _, target := range v.Targets {
		if target.Cause != nil {
			names = append(names, target.Cause.String())
		}
	}
	return names
}

// disagreesWith reports whether the verdict is a false alarm, or a false all-clear.
func (v verdict) disagreesWith(request outcome) bool {
	classes := sets.New[string]()
	for _, target := range v.Targets {
		classes.Insert(target.Class)
	}
	alarm := classes.Has("Failing")
	doubt := v.exitStatus == 2 || v.Accepted > 0
	switch v.command {
	case "preflight":
		alarm = len(v.Problems) > 0
	case "check": // A warning is for what the manifests alone do not prove.
		alarm, doubt = v.exitStatus == 1, len(v.Findings)+v.Accepted > 0
	}
	if request == passes {
		return alarm
	}
	return !alarm && !doubt
}
