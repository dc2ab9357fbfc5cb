package finding

// Why a cluster would not come back from a cold start. status shows these findings as notes, since calls pass now.
var (
	BlocksOwnPods = reason("BlocksOwnPods", Note, CommandOnly,
		"The webhook fails closed and guards its own Pods, so once they are gone they cannot come back", "")
	ConditionReadsName = cause("ConditionReadsName", "",
		"A matchCondition reads the name of a Pod that has only a generateName at that stage, so the API server refuses the Pod", "")
	StartupCycle = reason("StartupCycle", Note, CommandOnly,
		"These wait for each other, so once their Pods are gone they cannot come back", "")
	BlocksNodes = reason("BlocksNodes", Note, CommandOnly,
		"The webhook fails closed and keeps new Nodes from taking Pods, so its server cannot come back once the Nodes are replaced", "")
	RotationCycle = reason("RotationCycle", Note, CommandOnly,
		"The injector waits for a webhook that needs it, so neither comes back if a CA changes while it is down", "")

	StartupUndecided = reason("StartupUndecided", Note, CommandOnly,
		"These may wait for each other, and then could not come back once their Pods are gone", "")
	ServerNotReady = cause("ServerNotReady", StartupUndecided,
		"The webhook fails closed and {workload} has no ready Pod now, so it may not start later either", askStatus)

	NeverStarts = reason("NeverStarts", Note, CommandOnly,
		"The webhook fails closed and has no server: {why}", "Repair or remove it, as this says")
	ServerFailsToStart = cause("ServerFailsToStart", NeverStarts,
		"The webhook fails closed, and its Pod {pod} fails to start: {detail}", askStatus)
	ServerLacksObject = cause("ServerLacksObject", NeverStarts,
		"The webhook fails closed, and no new Pod of {workload} can start without {objects}",
		"Create {objects} again, or remove the reference from {workload}")
	ServerIsBarePod = cause("ServerIsBarePod", NeverStarts,
		"The webhook fails closed, and its Pod {pod} has no controller that would create it again", "Run the server from a Deployment")

	TimeoutsTooLong = reason("TimeoutsTooLong", Note, CommandOnly,
		"While they are down, webhooks that fail open can delay {request} by {delay}, and it is allowed {limit}", "")
)

const askStatus = "Find the cause"

// ReplicaSetBackOff is the evidence that accompanies a patch which lets a ReplicaSet create its Pods again.
const ReplicaSetBackOff = "A ReplicaSet that has been refused its Pods backs off, and can take minutes to try again"
