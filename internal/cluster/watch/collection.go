package watch

import (
	"context"
	"time"

	"github.com/pkg/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime"
	apiwatch "k8s.io/apimachinery/pkg/watch"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/cainjector/cainjector/internal/cluster/kube"
)

// Collection is the objects of one resource, in all namespaces.
type Collection struct {
	Client client.WithWatch
	// NewList returns an empty list, whose type decides whether objects arrive typed, unstructured or as metadata.
	NewList  func() client.ObjectList
	Selector labels.Selector
	// PageSize is the most whole objects that a list holds in memory at once.
	PageSize int64
}

// Each lists the objects page by page, and returns the resource version of the list.
func (c Collection) Each(ctx context.Context, visit func(client.Object)) (string, error) {
	var version string
	err := kube.EachListed(ctx, c.PageSize, func(ctx context.Context, options metav1.ListOptions) (runtime.Object, error) {
		page := c.NewList()
		err := c.Client.List(ctx, page, &client.ListOptions{LabelSelector: c.Selector, Limit: options.Limit, Continue: options.Continue})
		version = page.GetResourceVersion()
		return page, errors.WithStack(err)
	}, visit)
	return version, err
}

func (c Collection) watch(ctx context.Context, options metav1.ListOptions) (apiwatch.Interface, error) {
	timeout := time.Duration(ptr.Deref(options.TimeoutSeconds, 0)) * time.Second
	stream, cancel, err := open(kube.WithoutBodyLogs(ctx), timeout, func(ctx context.Context) (apiwatch.Interface, error) {
		return c.Client.Watch(ctx, c.NewList(), &client.ListOptions{LabelSelector: c.Selector, Raw: &options})
	})
	if err != nil {
		return nil, err
	}
	return cancellingWatch{Interface: stream, cancel: cancel}, nil
}

// open starts a watch that the API server was asked to end after timeout. It gives up if the API server does not answer, or
// does not end the watch in time. The caller must call the cancel function when it is done with the watch.
func open[T any](ctx context.Context, timeout time.Duration, start func(context.Context) (T, error)) (T, context.CancelFunc, error) {
	ctx, cancel := context.WithTimeout(ctx, timeout+kube.ReadTimeout)
	unanswered := time.AfterFunc(kube.ReadTimeout, cancel)
	defer unanswered.Stop()

	stream, err := start(ctx)
	if err != nil {
		cancel()
	}
	return stream, cancel, errors.Wrap(err, "opening a watch")
}

type cancellingWatch struct {
	apiwatch.Interface
	cancel context.CancelFunc
}

func (w cancellingWatch) Stop() {
	w.Interface.Stop()
	w.cancel()
}
