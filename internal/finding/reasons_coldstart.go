package finding

// Why a cluster would not come back if every Pod stopped. For status these are notes, since calls pass now.
var (
	BlocksOwnPods = reason("BlocksOwnPods", Note, CommandOnly,
		"The webhook fails closed and guards its own Pods, so once they are gone they cannot come back", "")
	StartupCycle = reason("StartupCycle", Note, CommandOnly,
		"These wait for each other, so once their Pods are gone they cannot come back", "")
	RotationCycle = reason("RotationCycle", Note, CommandOnly,
		"The injector waits for a webhook that needs it, so neither comes back if a CA changes while it is down", "")
	StartupUndecided = reason("StartupUndecided", Note, CommandOnly,
		"These may wait for each other, and then could not come back once their Pods are gone", "")
	NeverStarts = reason("NeverStarts", Note, CommandOnly,
		"The webhook fails closed and has no server: {why}", "Repair or remove it, as this says")
	TimeoutsTooLong = reason("TimeoutsTooLong", Note, CommandOnly,
		"While they are down, webhooks that fail open delay {request} by {delay}, and it is allowed {limit}", "")
	BlocksNodes = reason("BlocksNodes", Note, CommandOnly,
		"The webhook fails closed and guards new Nodes, so none can join once all are gone", "")
	DrainRisk = reason("DrainRisk", Note, CommandOnly, "The webhook fails closed on Pods, so draining a node can keep others from starting",
		"Run two replicas or more, on different nodes, with a PodDisruptionBudget")
)
