package plan

import (
	"fmt"

	"github.com/cainjector/cainjector/internal/finding"
	"github.com/cainjector/cainjector/internal/target"
	"github.com/cainjector/cainjector/internal/text"
)

// DefaultEtcdLimit is the size of the largest object that etcd accepts by default.
const DefaultEtcdLimit = 3 << 19

// Size returns a lower bound on the size of a target after a change, in bytes.
func Size(t *target.Target, c Change) int {
	size := max(0, t.OtherSize)
	for _, f := range c.Result.Fields {
		size += f.Certificates.PEMSize()
	}
	return size
}

// checkSize refuses a change that is too large for any API server. It works out the size without encoding the change.
func checkSize(t *target.Target, c Change) *finding.Finding {
	if len(c.Edits) == 0 {
		return nil
	}
	request := 0
	for _, f := range c.Edits {
		request += t.Kind.EncodedSize(f.Certificates.PEMSize())
	}
	size, limit := Size(t, c), t.Kind.MaxSize()
	if size <= limit {
		size, limit = request, target.MaxRequestSize
	}
	if size <= limit {
		return nil
	}
	return TooLarge(t, c, finding.Cause(finding.BundleTooLarge), size, text.Bytes(limit), size-limit)
}

// TooLarge explains a change that exceeds a limit by excess bytes. objection is the limit as text, or the API server's
// error.
func TooLarge(t *target.Target, c Change, why finding.Cause, size int, objection string, excess int) *finding.Finding {
	current, retired := c.Trust.Current.PEMSize(), 0
	for _, f := range c.Result.Fields {
		retired += f.Certificates.PEMSize() - current
	}
	problem := finding.New(why, text.Bytes(size), objection, text.Count(len(c.Trust.Current), "certificate"), text.Bytes(current),
		text.Count(len(c.Result.Fields), "CA field"), text.Bytes(max(0, t.OtherSize)))
	if retired >= excess && excess > 0 {
		problem = problem.WithEvidence(fmt.Sprintf("Only the retired CAs, which take %s in all, make the write too large", text.Bytes(retired)))
		return problem.WithFix("Distrust the retired CAs that no server needs, or set the retention to 0s for one write").
			WithAction(finding.EditTarget)
	}
	return problem
}
