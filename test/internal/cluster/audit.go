package cluster

import (
	"bytes"
	"encoding/json"
	"os"
	"path/filepath"
	"slices"

	"github.com/pkg/errors"
)

const auditPolicy = `apiVersion: audit.k8s.io/v1
kind: Policy
omitStages: [RequestReceived]
rules:
- level: None
  userGroups: ["system:masters"]
- level: Metadata
`

// Request is an entry of the API server's audit log.
type Request struct {
	Stage  string `json:"stage"`
	Verb   string `json:"verb"`
	URI    string `json:"requestURI"`
	User   struct{ Username string }
	Object struct{ Resource, Namespace, Name string } `json:"objectRef"`
	Status struct{ Code int }                         `json:"responseStatus"`
}

// Reads reports whether the request changes nothing.
func (r Request) Reads() bool {
	return slices.Contains([]string{"get", "list", "watch"}, r.Verb)
}

// Writes reports whether the request tries to change anything but a lease or an Event.
func (r Request) Writes() bool {
	return !r.Reads() && r.Object.Resource != "leases" && r.Object.Resource != "events"
}

func (c *Cluster) auditLog() string {
	return filepath.Join(c.Dir, "audit.log")
}

// Requests returns a user's requests so far, in order. A watch counts once, when it opens.
func (c *Cluster) Requests(user string) ([]Request, error) {
	log, err := os.ReadFile(c.auditLog())
	if err != nil {
		return nil, errors.WithStack(err)
	}
	var requests []Request
	for line := range bytes.Lines(log) {
		if !bytes.HasSuffix(line, []byte("\n")) || !bytes.Contains(line, []byte(user)) {
			continue
		}
		var request Request
		if err := json.Unmarshal(line, &request); err != nil {
			return nil, errors.Wrap(err, "reading the audit log")
		}
		if request.User.Username == user && (request.Verb == "watch") == (request.Stage == "ResponseStarted") {
			requests = append(requests, request)
		}
	}
	return requests, nil
}
