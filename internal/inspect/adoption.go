package inspect

import (
	"context"
	"slices"

	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/klog/v2"

	"github.com/cainjector/cainjector/internal/cluster/kube"
	"github.com/cainjector/cainjector/internal/diagnosis/verify"
	"github.com/cainjector/cainjector/internal/finding"
	"github.com/cainjector/cainjector/internal/target"
	"github.com/cainjector/cainjector/pkg/sources"
)

var certificates = schema.GroupVersionResource{Group: "cert-manager.io", Version: "v1", Resource: "certificates"}

// adoptionFinder looks for the Certificates that unmanaged targets could be injected from.
type adoptionFinder struct {
	client      *kube.Client
	byNamespace map[string][]certificateNames
}

// certificateNames is what is decoded of a Certificate.
type certificateNames struct {
	Metadata struct {
		Name string `json:"name"`
	} `json:"metadata"`
	Spec struct {
		DNSNames []string `json:"dnsNames"`
	} `json:"spec"`
}

// suggest returns the finding whose fix annotates a target. It is nil unless a Certificate in its Service's namespace covers all that it calls.
func (a *adoptionFinder) suggest(ctx context.Context, t *target.Target) *finding.Finding {
	if !t.CallsServer() || t.Finding != nil || !t.Fields[0].Server.IsService() {
		return nil
	}
	namespace := t.Fields[0].Server.Service.Namespace
	for _, c := range a.certificatesIn(ctx, namespace) {
		if !slices.ContainsFunc(t.Fields, func(f target.Field) bool { return !verify.Covers(c.Spec.DNSNames, f.Server.Host()) }) {
			annotation := sources.CertificateAnnotation + "=" + namespace + "/" + c.Metadata.Name
			return finding.New(finding.CertificateCoversService).
				WithCommands(finding.Kubectl("annotate", t.Kind.Name(), t.Key.Name, annotation)).
				AlsoIn(t.Deployer, "target", "add the annotation "+annotation+" and remove caBundle")
		}
	}
	return nil
}

func (a *adoptionFinder) certificatesIn(ctx context.Context, namespace string) []certificateNames {
	if found, listed := a.byNamespace[namespace]; listed {
		return found
	}
	var list struct {
		Items []certificateNames `json:"items"`
	}
	// It is only a suggestion. The cluster may have no Certificates, and the user may not be allowed to list them.
	if err := kube.Read(ctx, a.client.Get(certificates, namespace), &list); err != nil {
		klog.FromContext(ctx).V(2).Info("Cannot list Certificates", "namespace", namespace, "err", err)
	}
	if a.byNamespace == nil {
		a.byNamespace = map[string][]certificateNames{}
	}
	a.byNamespace[namespace] = list.Items
	return list.Items
}
