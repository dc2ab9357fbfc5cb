package workload

import (
	"encoding/json"
	"reflect"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
)

func TestWhatIsKeptOfAWorkload(t *testing.T) {
	const settled = `"status":{"replicas":4,"updatedReplicas":4,"readyReplicas":4,"availableReplicas":4}`
	for name, c := range map[string]struct {
		kind, object string
		holds        func(*Workload) bool
	}{
		"a settled Deployment":            {Deployment, `"spec":{"replicas":4},` + settled, func(w *Workload) bool { return w.Finished() && w.Ready == 4 }},
		"a generation not yet seen":       {Deployment, `"metadata":{"generation":1},"spec":{"replicas":4},` + settled, func(w *Workload) bool { return w.RollingOut }},
		"old Pods remain":                 {Deployment, `"status":{"replicas":2,"updatedReplicas":1}`, func(w *Workload) bool { return w.RollingOut }},
		"a percentage rounds down":        {Deployment, `"spec":{"replicas":3,"strategy":{"rollingUpdate":{"maxUnavailable":"50%"}}}`, func(w *Workload) bool { return w.MaxUnavailable == 1 }},
		"with no surge, one must go":      {Deployment, `"spec":{"strategy":{"rollingUpdate":{"maxUnavailable":"10%","maxSurge":0}}}`, func(w *Workload) bool { return w.MaxUnavailable == 1 }},
		"a passed deadline":               {Deployment, `"status":{"conditions":[{"type":"Progressing","reason":"ProgressDeadlineExceeded"}]}`, func(w *Workload) bool { return w.DeadlineExceeded }},
		"a quota":                         {Deployment, `"status":{"conditions":[{"type":"ReplicaFailure","status":"True","message":"quota"}]}`, func(w *Workload) bool { return w.CreateFailure == "quota" }},
		"a partition":                     {StatefulSet, `"spec":{"updateStrategy":{"rollingUpdate":{"partition":1}}}`, func(w *Workload) bool { return w.Partitioned }},
		"OnDelete":                        {DaemonSet, `"spec":{"updateStrategy":{"type":"OnDelete"}}`, func(w *Workload) bool { return w.OnDelete }},
		"a DaemonSet rounds up":           {DaemonSet, `"spec":{"updateStrategy":{"rollingUpdate":{"maxUnavailable":"50%"}}},"status":{"desiredNumberScheduled":3}`, func(w *Workload) bool { return w.MaxUnavailable == 2 }},
		"a strategy from a later release": {StatefulSet, `"spec":{"updateStrategy":{"type":"Recreate"}}`, func(w *Workload) bool { return w.UnknownStrategy }},
		"an operator's":                   {Deployment, `"metadata":{"ownerReferences":[{"kind":"Shop","name":"a","controller":true}]}`, func(w *Workload) bool { return w.Operator == "Shop a" }},
		"OLM's":                           {Deployment, `"metadata":{"labels":{"olm.owner":"a"}}`, func(w *Workload) bool { return w.Operator == "OLM" }},
		"a damaged record is none":        {Deployment, `"metadata":{"annotations":{"cainjector.dev/restarted":"{"}}`, func(w *Workload) bool { return w.Restarts.Time.IsZero() }},
	} {
		if w, err := Decode(c.kind, []byte("{"+c.object+"}")); err != nil || !c.holds(w) {
			t.Errorf("%s: got %+v (%v)", name, *w, err)
		}
	}
}

func decodePod(t *testing.T, fields string) Pod {
	t.Helper()
	var pod corev1.Pod
	if err := json.Unmarshal([]byte("{"+fields+"}"), &pod); err != nil {
		t.Fatal(err)
	}
	return newPod(&pod, time.Date(2030, 1, 1, 12, 0, 0, 0, time.UTC))
}

func TestWhyAPodIsNotReady(t *testing.T) {
	for status, want := range map[string]State{
		`"conditions":[{"type":"Ready","status":"True"}]`:         Ready,
		`"conditions":[{"type":"PodScheduled","status":"False"}]`: Pending,
		`"phase":"Failed"`: Terminating,
		`"containerStatuses":[{"state":{"waiting":{"reason":"ErrImagePull"}}}]`:                                                                       Pending,
		`"containerStatuses":[{"state":{"running":{}}}]`:                                                                                              NotReady,
		`"containerStatuses":[{"state":{"waiting":{}},"restartCount":2,"lastState":{"terminated":{"exitCode":1}}}]`:                                   Crashing,
		`"containerStatuses":[{"state":{"running":{"startedAt":"2030-01-01T09:00:00Z"}},"restartCount":1,"lastState":{"terminated":{"exitCode":1}}}]`: NotReady,
		`"containerStatuses":[{"state":{"running":{"startedAt":"2030-01-01T11:59:50Z"}},"restartCount":1,"lastState":{"terminated":{"exitCode":1}}}]`: Crashing,
		`"initContainerStatuses":[{"state":{"terminated":{"exitCode":1}}}]`:                                                                           Crashing,
	} {
		if got := decodePod(t, `"status":{`+status+"}").State; got != want {
			t.Errorf("%s: got %d, want %d", status, got, want)
		}
	}
}

func TestOnlyMountedSecretsAreKept(t *testing.T) {
	got := decodePod(t, `"spec":{"containers":[{"volumeMounts":[{"name":"a","subPath":"tls.crt"},{"name":"b"}]}],"volumes":[
		{"name":"a","secret":{"secretName":"first"}},
		{"name":"b","projected":{"sources":[{"secret":{"name":"second","optional":true,"items":[{"key":"tls.crt"}]}}]}},
		{"name":"c","secret":{"secretName":"unmounted"}}]}`).Mounts
	if want := []Mount{{Name: "first", SubPath: true}, {Name: "second", Optional: true, Keys: []string{"tls.crt"}}}; !reflect.DeepEqual(got, want) {
		t.Errorf("got %+v", got)
	}
}
