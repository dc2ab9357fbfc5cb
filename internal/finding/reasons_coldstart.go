package finding

// Why a cluster would not come back from a cold start. These are the effects in status, where calls pass now. preflight
// and check rate the findings themselves.
var (
	BlocksOwnPods = reason("BlocksOwnPods", Note, CommandOnly,
		"The webhook fails closed and guards its own Pods, so they cannot come back once they are all gone", "")
	ConditionReadsName = cause("ConditionReadsName", "",
		"A matchCondition reads the name of a Pod that has only a generateName at that stage, so the API server refuses the Pod", "")
	StartupCycle = reason("StartupCycle", Note, CommandOnly,
		"Webhooks and workloads wait for each other, so the Pods cannot come back once they are all gone", "")
	BlocksNodes = reason("BlocksNodes", Note, CommandOnly,
		"The webhook fails closed and keeps new Nodes from taking Pods, so its server cannot come back once the Nodes are replaced", "")
	RotationCycle = reason("RotationCycle", Note, CommandOnly,
		"The injector and the webhook wait for each other, so neither comes back if the CA changes while the injector is down", "")

	StartupUndecided = reason("StartupUndecided", Note, CommandOnly,
		"Webhooks and workloads may wait for each other. If they do, the Pods cannot come back once they are all gone", "")
	ServerNotReady = cause("ServerNotReady", StartupUndecided,
		"The webhook fails closed and {workload} has no ready Pod now, so it may not start later either", askStatus)

	// NeverStarts means that a webhook fails closed and has no server that could start. It is only a note if no workload
	// waits for the webhook.
	NeverStarts = reason("NeverStarts", Note, CommandOnly,
		"The webhook fails closed and has no server: {why}",
		"Find out whether to repair or remove the webhook")
	ServerFailsToStart = cause("ServerFailsToStart", NeverStarts,
		"The webhook fails closed, and its Pod {pod} fails to start: {detail}", askStatus)
	ServerLacksObject = cause("ServerLacksObject", NeverStarts,
		"The webhook fails closed, and no new Pod of {workload} can start without {objects}",
		"Create {objects} again, or remove the reference from {workload}")
	ServerIsBarePod = cause("ServerIsBarePod", NeverStarts,
		"The webhook fails closed, and its Pod {pod} has no controller that would create it again",
		"Replace Pod {pod} with a Deployment")

	TimeoutsTooLong = reason("TimeoutsTooLong", Note, CommandOnly,
		"While they are down, webhooks that fail open can delay {request} by {delay}, which is more than its limit of {limit}", "")
)

const askStatus = "Find the cause"

// ReplicaSetBackOff is the evidence that accompanies a patch which lets a ReplicaSet create its Pods again.
const ReplicaSetBackOff = "A ReplicaSet whose Pods were refused backs off, and can take minutes to try again"
