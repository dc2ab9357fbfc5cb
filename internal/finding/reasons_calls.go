package finding

// What a handler makes of a review, and what the API server says of its own calls.
var (
	ServerCallFailed = reason("ServerCallFailed", CallsFail, Event, "{failure}", "")
	ReviewTimedOut   = cause("ReviewTimedOut", ServerCallFailed,
		"{server} does not answer a review at {path} within its timeout of {timeout}", "")
	PathNotServed = cause("PathNotServed", ServerCallFailed,
		"{server} answers {status} to a review at the path {path}", "Set the path in clientConfig to one that it serves")
	ReplyNotAReview      = cause("ReplyNotAReview", ServerCallFailed, "{server} answers a review at {path} with something else", replyAsAsked)
	ReplyWithoutType     = cause("ReplyWithoutType", ServerCallFailed, "{server} replies without the apiVersion and the kind", replyAsAsked)
	ReplyWithoutResponse = cause("ReplyWithoutResponse", ServerCallFailed,
		"{server} replies to a review with no response in it", "Have it fill in response")
	ReplyWithOtherUID = cause("ReplyWithOtherUID", ServerCallFailed,
		"{server} replies with another uid than the request's", "Have it copy request.uid to response.uid")
	ReplyWithoutSuccess = cause("ReplyWithoutSuccess", ServerCallFailed,
		"{server} replies to a conversion with the result.status {status}", "Have it reply with Success")
	PatchRejected = cause("PatchRejected", ServerCallFailed, "{server} replies with a patch or a patchType that the API server rejects",
		"Have a mutating webhook return both or neither, and a validating one neither")
	PatchUndecodable = cause("PatchUndecodable", ServerCallFailed,
		"{server} replies with a patch that does not decode", "Have it return a JSON patch, in base64")
	PatchTypeUnknown = cause("PatchTypeUnknown", ServerCallFailed,
		"{server} replies with the patchType {type}", "Have it reply with JSONPatch, the only one that there is")

	CallInconclusive = reason("CallInconclusive", Unknown, CommandOnly, "{server} answers {status} to a review at {path}", "")
	ReviewDropped    = cause("ReviewDropped", CallInconclusive, "{server} dropped the connection on a review at {path}", "")
	ReviewNotSent    = cause("ReviewNotSent", ServerNotChecked, "{server} was not sent a review", "Get that right, or give --call=false")
	ReviewNotSeen    = cause("ReviewNotSeen", ServerNotChecked, "{server} was not seen to answer a review", "")
	APICallNotMade   = cause("APICallNotMade", ServerNotChecked, "A real call to the API could not be made", "")
	CallSkipped      = reason("CallSkipped", Unknown, CommandOnly,
		"{server} was not sent a review, because the entry's sideEffects rules out a dry run", "")

	CallsFailing   = reason("CallsFailing", CallsFail, CommandOnly, "Real calls fail, though our own checks pass", readLog)
	AllCallsFailed = reason("AllCallsFailed", CallsFailed, CommandOnly,
		"No real call is known to have passed, though our own checks do", readLog)
	ManyCallsFailed = reason("ManyCallsFailed", CallsFailed, CommandOnly,
		"Many real calls have failed, and it is not known whether that is over", readLog)
	CloseToTimeout = reason("CloseToTimeout", Warning, CommandOnly, "Real calls come close to the timeout", "")
	ReviewSlow     = cause("ReviewSlow", CloseToTimeout, "{server} took {seconds} s of its {timeout} to answer a review", "")

	ConversionFailed = reason("ConversionFailed", CallsFail, CommandOnly,
		"The API server cannot list the objects as {version}, though our own checks pass",
		"Read the server's log for what it makes of real objects")
	ObjectUnconvertible = cause("ObjectUnconvertible", ConversionFailed, "The object {object} cannot be converted to {version}",
		"Correct or delete it in the version that it is stored in, or correct the webhook")
	APIServiceUnavailable = reason("APIServiceUnavailable", Note, CommandOnly, "The APIService is not Available",
		"Check its Service and Pods. Meanwhile discovery is incomplete, and namespaces cannot finish deleting")
)

const (
	replyAsAsked = "Have it reply with {version} and {kind}, as it was asked"
	readLog      = "Read the server's log for what it makes of real objects. If nothing arrives there, check the way " +
		"to the Service's cluster IP, which is kube-proxy's, and the API server's HTTPS_PROXY"
)
