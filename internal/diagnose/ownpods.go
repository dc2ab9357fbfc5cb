package diagnose

import (
	"encoding/json"

	"github.com/cainjector/cainjector/internal/reason"
	"github.com/cainjector/cainjector/internal/target"
)

// OwnPodsFinding is the remark on a webhook that blocks the creation of its own Pods.
func OwnPodsFinding(f target.Field) *reason.Finding {
	return reason.Findingf(reason.BlocksOwnPods,
		"The webhook fails closed and matches the creation of its own Pods, so once they are gone they cannot come back").
		WithFix("Give it the namespaceSelector %s", toJSON(f.Webhook.SelectorWithout(f.Server.Service.Namespace)))
}

func toJSON[T any](value T) string {
	encoded, _ := json.Marshal(value) // Only maps, strings and API types are given.
	return string(encoded)
}
