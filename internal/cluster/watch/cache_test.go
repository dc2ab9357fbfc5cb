package watch

import (
	"context"
	"slices"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/go-logr/logr"
	"github.com/pkg/errors"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	apiwatch "k8s.io/apimachinery/pkg/watch"
	"k8s.io/klog/v2"
	"k8s.io/utils/clock"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// fakeCollection lists ConfigMaps from memory, and hands out fake watches.
type fakeCollection struct {
	client.WithWatch

	mu                sync.Mutex
	names             []string
	stream            *apiwatch.FakeWatcher
	listErr, watchErr error
}

func configMap(name string) *corev1.ConfigMap {
	return &corev1.ConfigMap{ObjectMeta: metav1.ObjectMeta{Name: name, ResourceVersion: "2"}}
}

func (f *fakeCollection) List(_ context.Context, list client.ObjectList, _ ...client.ListOption) error {
	f.mu.Lock()
	defer f.mu.Unlock()
	configMaps, _ := list.(*corev1.ConfigMapList)
	for _, name := range f.names {
		configMaps.Items = append(configMaps.Items, *configMap(name))
	}
	return f.listErr
}

func (f *fakeCollection) Watch(_ context.Context, _ client.ObjectList, options ...client.ListOption) (apiwatch.Interface, error) {
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.watchErr != nil {
		return nil, f.watchErr
	}
	if new(client.ListOptions).ApplyOptions(options).Raw.SendInitialEvents != nil {
		return nil, apierrors.NewBadRequest("streaming lists are not served")
	}
	f.stream = apiwatch.NewFake()
	return f.stream, nil
}

func (f *fakeCollection) set(change func()) {
	f.mu.Lock()
	change()
	f.mu.Unlock()
	synctest.Wait()
}

// runCache caches the names that begin with "target".
func runCache(t *testing.T, collection *fakeCollection) *Cache[string] {
	t.Helper()
	cache := NewCache(clock.RealClock{}, func(object client.Object) *string {
		if !strings.HasPrefix(object.GetName(), "target") {
			return nil
		}
		return new(object.GetName())
	}, func(types.NamespacedName) {})
	go cache.Run(klog.NewContext(t.Context(), logr.Discard()), Collection{Client: collection, NewList: func() client.ObjectList { return &corev1.ConfigMapList{} }})
	synctest.Wait()
	return cache
}

func cached(cache *Cache[string]) string {
	var names []string
	for _, key := range cache.Keys() {
		names = append(names, *cache.Get(key))
	}
	slices.Sort(names)
	return strings.Join(names, " ")
}

func TestCacheKeepsOnlyWhatIsOfInterest(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		collection := &fakeCollection{names: []string{"target1", "other1"}}
		cache := runCache(t, collection)
		expect(t, "after the list", cached(cache), "target1")
		collection.set(func() {
			collection.stream.Add(configMap("target2"))
			collection.stream.Add(configMap("other2"))
			collection.stream.Delete(configMap("target1"))
		})
		expect(t, "after the events", cached(cache), "target2")
		expect(t, "the error", cache.Err(), nil)
	})
}

func TestCacheRecoversSoonAfterALongOutage(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		collection := &fakeCollection{names: []string{"target1"}, listErr: apierrors.NewServiceUnavailable("later")}
		cache := runCache(t, collection)
		advance(time.Hour)
		expect(t, "the outage is reported", apierrors.IsServiceUnavailable(cache.Err()), true)
		collection.set(func() { collection.listErr = nil })
		advance(4 * time.Second)
		expect(t, "the error", cache.Err(), nil)
		expect(t, "the items", cached(cache), "target1")
	})
}

func TestCacheReportsAKindThatIsListedAndNotWatched(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		collection := &fakeCollection{watchErr: apierrors.NewForbidden(schema.GroupResource{}, "", errors.New("no"))}
		cache := runCache(t, collection)
		advance(10 * time.Second)
		for range 100 {
			advance(100 * time.Millisecond)
			expect(t, "it is reported", apierrors.IsForbidden(cache.Err()), true)
		}
		collection.set(func() { collection.watchErr = nil })
		advance(4 * time.Second)
		expect(t, "the error after the grant", cache.Err(), nil)
	})
}

func TestRelistFindsWhatASilentWatchMissed(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		collection := &fakeCollection{names: []string{"target1"}}
		cache := runCache(t, collection)
		collection.set(func() { collection.names = []string{"target2"} })
		expect(t, "the first call", cache.Relist(), true)
		advance(time.Second)
		expect(t, "the items", cached(cache), "target2")
		expect(t, "a second call soon after", cache.Relist(), false)
	})
}
