package cases

import (
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"testing"

	"github.com/pkg/errors"
	"sigs.k8s.io/yaml"
)

// testCase is the content of a case.yaml file.
type testCase struct {
	// name is COMMAND/NAME, which is also its folder below testdata.
	name string

	// Bases name the files in testdata/bases that its objects.yaml patches, in order.
	Bases []string `json:"bases"`
	// Certificates adds to the default certificates, or replaces those of the same name.
	Certificates map[string]certificate `json:"certificates"`
	// Servers is keyed by the name of a Pod or of its workload. The keys "url" and "sidecar" name servers that are not Pods.
	Servers map[string]server `json:"servers"`
	// Network says what becomes of the API server's connections. The first rule that matches applies.
	Network []networkRule `json:"network"`
	// ColdStart puts the webhooks in force before any Pod is created. The cases of preflight and check always do so.
	ColdStart bool `json:"coldStart"`
	// NewNode adds the requests of a Node that joins to the real request.
	NewNode bool `json:"newNode"`
	// Alone is for a case whose objects would disturb other cases, such as a webhook on Nodes.
	Alone bool `json:"alone"`
	// FailedCalls is how many calls fail before the command runs. Traffic keeps making requests while the command runs.
	FailedCalls int  `json:"failedCalls"`
	Traffic     bool `json:"traffic"`
	// JustRenewed leaves the Secrets written just now. Otherwise they date from the case's start, ten minutes ago.
	JustRenewed bool `json:"justRenewed"`
	// Deleted is a kind whose objects are deleted after the real request, before the command runs.
	Deleted string `json:"deleted"`
	// Then is a command line that runs after the real request, before the command.
	Then string `json:"then"`

	Args []string `json:"args"`
	// Lacks takes rights from the user, as in "get pods/proxy". The user's requests for the path Unreachable get no answer.
	Lacks       []string `json:"lacks"`
	Unreachable string   `json:"unreachable"`

	// Edit is a sed script that stands in for the user, when a printed command opens an editor. It is a template.
	Edit string `json:"edit"`

	Expect expectation `json:"expect"`
}

type expectation struct {
	// Request is the expected outcome of a real request, and Error is a part of its error.
	Request outcome `json:"request"`
	Error   string  `json:"error"`

	ExitStatus int `json:"exitStatus"`
	// Findings are REASON, or REASON/CAUSE where the two differ, in the order of the JSON.
	Findings []string `json:"findings"`
	// Causes lists, in the form of Findings, the finding that decides the class of each target. It is compared only if it is
	// given.
	Causes []string `json:"causes"`
	// Repairs is true if a real request passes once the printed commands have been run. If the request passed before, the
	// findings must be gone too, except for those in Remaining.
	Repairs   bool     `json:"repairs"`
	Remaining []string `json:"remaining"`
	// NoCommand says why some problem or warning has no command. It is empty if they all have a command.
	NoCommand string `json:"noCommand"`
}

// outcome is what becomes of a real request.
type outcome string

const (
	passes outcome = "passes"
	fails  outcome = "fails"
	// skipped is for a request that passes although its call failed, under failurePolicy: Ignore.
	skipped outcome = "skipped"
)

func (c testCase) command() string {
	return path.Dir(c.name)
}

func (c testCase) path(file string) string {
	return filepath.Join("testdata", c.name, file)
}

func loadCases(t *testing.T) (cases []testCase) {
	folders, err := fs.Glob(os.DirFS("testdata"), "*/*")
	must(t, err)
	for _, folder := range folders {
		if c := (testCase{name: folder}); c.command() != "bases" {
			data, err := os.ReadFile(c.path("case.yaml"))
			must(t, err)
			must(t, errors.Wrap(yaml.UnmarshalStrict(data, &c), c.name))
			cases = append(cases, c)
		}
	}
	return cases
}
