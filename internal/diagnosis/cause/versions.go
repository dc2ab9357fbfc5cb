package cause

import (
	"strings"

	"k8s.io/apimachinery/pkg/util/version"

	"github.com/cainjector/cainjector/internal/finding"
	"github.com/cainjector/cainjector/internal/text"
)

// withVersions adds the target's version and the server's image to a finding on a handler that the server lacks. A chart
// labels its Pods with the chart's version too, so only the image's tag shows which version runs.
func (f endpointFacts) withVersions(found *finding.Finding) *finding.Finding {
	replicas, labelled := f.replicas(), f.target.Version
	if len(replicas) == 0 {
		return found
	}
	container, owner := replicas[0].pod.ContainerAt(replicas[0].Endpoint.Port()), replicas[0].owner()
	runs := "The server runs the image " + text.Clip(container.Image, maxQuoteLength)
	if labelled == "" {
		return found.WithEvidence(runs)
	}
	repository, tag := splitImage(container.Image)
	wanted, wantedErr := version.ParseGeneric(labelled)
	running, runningErr := version.ParseGeneric(tag)
	if wantedErr != nil || runningErr != nil || !running.LessThan(wanted) || owner == nil {
		return found.WithEvidence(runs + ", and the target is labelled as version " + labelled)
	}

	newTag := strings.TrimPrefix(labelled, "v")
	if strings.HasPrefix(tag, "v") {
		newTag = "v" + newTag
	}
	return found.Because(finding.New(finding.ImageOlderThanTarget, text.Clip(container.Image, maxQuoteLength), labelled).
		WithCommands(finding.Kubectl("set", "image", "-n", owner.Object.Namespace, owner.String(), container.Name+"="+repository+":"+newTag)).
		WithDeployerAdvice(owner.Deployer, owner.Object.Kind, "set the image's tag to "+newTag).WithFixFirst(f.admitOwnPods()))
}

// splitImage splits an image into its repository and its tag, and drops any digest. The tag is empty if the image has no
// tag.
func splitImage(image string) (repository, tag string) {
	image, _, _ = strings.Cut(image, "@")
	if i := strings.LastIndex(image, ":"); i > strings.LastIndex(image, "/") {
		return image[:i], image[i+1:]
	}
	return image, ""
}
