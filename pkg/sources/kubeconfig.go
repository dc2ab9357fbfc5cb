package sources

import (
	"context"
	"os"
	"strings"
	"time"

	"github.com/cainjector/cainjector/internal/text"
	"github.com/cainjector/cainjector/pkg/bundle"
)

// kubeconfigSource reads the CA by which this process trusts the API server.
type kubeconfigSource struct {
	data []byte
	file string
}

// Info asks for polling, which sees a file however it is replaced: in place, by rename or by a swapped symlink.
func (kubeconfigSource) Info() Info {
	return Info{Name: "kubeconfig", Annotation: APIServerAnnotation, Switch: true, Poll: 5 * time.Second}
}

func (s kubeconfigSource) Read(_ context.Context, _ Getter, request Request) (CA, error) {
	switch {
	case !strings.EqualFold(request.Value, "true"):
		return CA{}, Refuse(ReasonInvalidReference, "%s is %s", APIServerAnnotation, text.Quote(request.Value)).
			WithFix(`Set it to "true", or remove it`)
	case len(s.data) > 0:
		return CA{Contents: bundle.Parse(s.data), Origin: "the kubeconfig's certificate-authority-data"}, nil
	case s.file == "":
		return CA{}, Refuse(ReasonNotFound, "The injector's kubeconfig names no CA").
			WithFix("Set certificate-authority or certificate-authority-data in the kubeconfig, or use another source")
	}

	data, err := os.ReadFile(s.file)
	if err != nil {
		return CA{}, Refuse(ReasonNotFound, "The API server's CA file cannot be read: %v", err).
			WithFix("Restore the file, correct the injector's kubeconfig, or use another source")
	}
	return CA{Contents: bundle.Parse(data), Origin: "the CA file " + s.file}, nil
}
