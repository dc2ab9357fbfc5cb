package cases

import (
	"cmp"
	"crypto/tls"
	"encoding/json"
	"fmt"
	"net/http"
	"strings"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	authenticationv1 "k8s.io/api/authentication/v1"
	corev1 "k8s.io/api/core/v1"
	discoveryv1 "k8s.io/api/discovery/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/intstr"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/cainjector/cainjector/test/internal/kubelet"
)

// reconcile acts as the controller manager, the scheduler and the kubelet until no more Pods start. Each of their writes
// passes through admission. It returns the error of the first write that is still refused.
func (r *run) reconcile() (refused error) {
	for before := -1; before != r.network.countEndpoints(); {
		before, refused = r.network.countEndpoints(), nil
		own := metav1.ListOptions{LabelSelector: caseLabel + "=" + r.own}
		deployments, err := r.typed.AppsV1().Deployments("").List(r.Context(), own)
		r.must(err)
		for _, d := range deployments.Items {
			refused = cmp.Or(refused, r.syncDeployment(&d))
		}
		pods, err := r.typed.CoreV1().Pods("").List(r.Context(), own)
		r.must(err)
		for i := range pods.Items {
			refused = cmp.Or(refused, r.startPod(&pods.Items[i]))
		}
		services, err := r.typed.CoreV1().Services("").List(r.Context(), own)
		r.must(err)
		for _, s := range services.Items {
			refused = cmp.Or(refused, r.syncEndpoints(&s, pods.Items))
		}
		if len(deployments.Items) == 0 || refused == nil && !r.ColdStart {
			break
		}
	}
	return refused
}

// syncDeployment creates the Pods NAME-0, NAME-1 and so on, of a ReplicaSet at the revision 1.
func (r *run) syncDeployment(d *appsv1.Deployment) (refused error) {
	if r.Servers[d.Name].NoPods {
		return nil
	}
	set := &appsv1.ReplicaSet{ObjectMeta: r.meta(d.Namespace, d.Name+"-1", nil)}
	set.Annotations = map[string]string{"deployment.kubernetes.io/revision": "1"}
	set.OwnerReferences = []metav1.OwnerReference{*metav1.NewControllerRef(d, appsv1.SchemeGroupVersion.WithKind("Deployment"))}
	set.Spec = appsv1.ReplicaSetSpec{Selector: d.Spec.Selector, Template: d.Spec.Template}
	if err := r.cluster.Create(r.Context(), set); apierrors.IsAlreadyExists(err) {
		r.must(r.cluster.Get(r.Context(), client.ObjectKeyFromObject(set), set))
	} else {
		r.must(err)
	}
	status := appsv1.DeploymentStatus{ObservedGeneration: d.Generation, Conditions: r.Servers[d.Name].Conditions}
	for i := range *d.Spec.Replicas {
		pod := &corev1.Pod{ObjectMeta: r.meta(d.Namespace, fmt.Sprint(d.Name, "-", i), d.Spec.Template.Labels), Spec: d.Spec.Template.Spec}
		pod.Annotations = d.Spec.Template.Annotations
		pod.OwnerReferences = []metav1.OwnerReference{*metav1.NewControllerRef(set, appsv1.SchemeGroupVersion.WithKind("ReplicaSet"))}
		if running := r.network.pod(client.ObjectKeyFromObject(pod)); running != nil {
			running.restarted.Store(pod.Annotations["kubectl.kubernetes.io/restartedAt"] != "")
		} else if err := r.createPod(pod, set); err != nil {
			refused = err
			status.Conditions = []appsv1.DeploymentCondition{{Type: appsv1.DeploymentReplicaFailure, Status: corev1.ConditionTrue, Message: refused.Error()}}
			break
		}
		status.Replicas++
		if r.serverOf([]string{pod.Name, d.Name}).Status == nil {
			status.ReadyReplicas++
		}
	}
	status.UpdatedReplicas, status.AvailableReplicas = status.Replicas, status.ReadyReplicas
	d.Status = status
	r.must(r.cluster.Status().Update(r.Context(), d))
	return refused
}

// createPod gives a Pod a fixed name, so that the output is stable. A ReplicaSet sets only generateName, so in a cold start
// createPod first tries the Pod in that form.
func (r *run) createPod(pod *corev1.Pod, set *appsv1.ReplicaSet) error {
	if r.ColdStart {
		unnamed := pod.DeepCopy()
		unnamed.Name, unnamed.GenerateName = "", set.Name+"-"
		if err := r.cluster.Create(r.Context(), unnamed, client.DryRunAll); err != nil {
			return err
		}
	}
	return client.IgnoreAlreadyExists(r.cluster.Create(r.Context(), pod))
}

// startPod binds a Pod, fetches the token of a ServiceAccount that the case has, starts its server and reports its status. It does nothing for a Pod that has been started.
func (r *run) startPod(pod *corev1.Pod) error {
	key, pods := client.ObjectKeyFromObject(pod), r.typed.CoreV1().Pods(pod.Namespace)
	if r.network.pod(key) != nil {
		return nil
	}
	if pod.Spec.NodeName == "" {
		binding := &corev1.Binding{ObjectMeta: metav1.ObjectMeta{Name: pod.Name}, Target: corev1.ObjectReference{Kind: "Node", Name: r.own}}
		if err := pods.Bind(r.Context(), binding, metav1.CreateOptions{}); err != nil {
			return err
		}
	}
	if account := pod.Spec.ServiceAccountName; r.ColdStart && account != "" {
		_, err := r.typed.CoreV1().ServiceAccounts(pod.Namespace).CreateToken(r.Context(), account, &authenticationv1.TokenRequest{}, metav1.CreateOptions{})
		if client.IgnoreNotFound(err) != nil {
			return err
		}
	}
	running := &runningPod{names: []string{pod.Name, strings.TrimRight(pod.Name, "-0123456789")}, ip: r.network.nextPodIP(r.number)}
	spec := r.serverOf(running.names)
	mounted, missing := r.mountedCertificate(pod)
	ready := corev1.PodCondition{Type: corev1.PodReady, Status: corev1.ConditionTrue, LastTransitionTime: metav1.NewTime(r.epoch)}
	if spec.JustReady {
		ready.LastTransitionTime = metav1.Now()
	}
	status := corev1.PodStatus{Phase: corev1.PodRunning, Conditions: []corev1.PodCondition{ready}}
	if missing {
		status = corev1.PodStatus{Phase: corev1.PodPending}
	}
	if spec.Ended != "" {
		ended := &corev1.ContainerStateTerminated{Reason: spec.Ended, ExitCode: 137, FinishedAt: metav1.NewTime(time.Now().Add(-time.Second))}
		status.ContainerStatuses = []corev1.ContainerStatus{{Name: "server", Ready: true, RestartCount: 1, LastTerminationState: corev1.ContainerState{Terminated: ended}}}
	}
	status = ptr.Deref(spec.Status, status)
	status.PodIP = running.ip
	patch, err := json.Marshal(map[string]corev1.PodStatus{"status": status})
	r.must(err)
	updated, err := pods.Patch(r.Context(), pod.Name, types.MergePatchType, patch, metav1.PatchOptions{}, "status")
	if err != nil {
		return err
	}
	*pod, running.ready, running.log = *updated, !missing && spec.Status == nil, spec.Log
	if running.ready && (mounted != nil || spec.Certificate != "") {
		running.addresses = map[int]string{cmp.Or(spec.Port, defaultPort): r.serve(spec, mounted, &running.restarted)}
		if metrics := spec.Metrics; metrics != nil {
			running.addresses[metricsPort] = r.serve(server{Certificate: metrics.Certificate, Reply: reply{Status: http.StatusNotFound, Body: "not found"}},
				mounted, &running.restarted)
		}
	}
	running.ready = running.ready || spec.StaleEndpoint
	r.network.addPod(key, running)
	r.egress.Handle(running.ip, r.network.toPod(running))
	return nil
}

// mountedCertificate returns the key pair in the Pod's Secret, if it has one. missing is true if that Secret does not exist.
func (r *run) mountedCertificate(pod *corev1.Pod) (_ *tls.Certificate, missing bool) {
	for _, volume := range pod.Spec.Volumes {
		if volume.Secret == nil {
			continue
		}
		secret, err := r.typed.CoreV1().Secrets(pod.Namespace).Get(r.Context(), volume.Secret.SecretName, metav1.GetOptions{})
		if apierrors.IsNotFound(err) {
			return nil, true
		}
		r.must(err)
		if pair, err := tls.X509KeyPair(secret.Data[corev1.TLSCertKey], secret.Data[corev1.TLSPrivateKeyKey]); err == nil {
			return &pair, false
		}
	}
	return nil, false
}

// syncEndpoints writes the EndpointSlice of a Service's first port, and routes its cluster IP to the ready endpoints.
func (r *run) syncEndpoints(s *corev1.Service, pods []corev1.Pod) error {
	if len(s.Spec.Selector) == 0 {
		return nil
	}
	slice := &discoveryv1.EndpointSlice{
		ObjectMeta:  r.meta(s.Namespace, s.Name, map[string]string{discoveryv1.LabelServiceName: s.Name}),
		AddressType: discoveryv1.AddressTypeIPv4,
	}
	port, routed := s.Spec.Ports[0], &routedService{port: int(s.Spec.Ports[0].Port)}
	for _, pod := range pods {
		running, number := r.network.pod(client.ObjectKeyFromObject(&pod)), portOf(&pod, port.TargetPort)
		if running == nil || number == 0 || pod.Namespace != s.Namespace || !labels.Set(s.Spec.Selector).AsSelector().Matches(labels.Set(pod.Labels)) {
			continue
		}
		slice.Ports, routed.targetPort = []discoveryv1.EndpointPort{{Name: &port.Name, Port: &number}}, int(number)
		slice.Endpoints = append(slice.Endpoints, discoveryv1.Endpoint{
			Addresses: []string{running.ip}, Conditions: discoveryv1.EndpointConditions{Ready: &running.ready},
			TargetRef: &corev1.ObjectReference{Kind: "Pod", Namespace: pod.Namespace, Name: pod.Name},
		})
		if running.ready {
			routed.endpoints = append(routed.endpoints, running)
		}
	}
	err := r.cluster.Create(r.Context(), slice)
	if apierrors.IsAlreadyExists(err) {
		err = r.cluster.Update(r.Context(), slice)
	}
	if err == nil {
		r.network.setService(s.Spec.ClusterIP, routed)
	}
	return err
}

// portOf returns 0 for a name that the Pod does not declare.
func portOf(pod *corev1.Pod, targetPort intstr.IntOrString) int32 {
	for _, container := range pod.Spec.Containers {
		for _, port := range container.Ports {
			if targetPort.Type == intstr.String && port.Name == targetPort.StrVal {
				return port.ContainerPort
			}
		}
	}
	return targetPort.IntVal
}

// startNode makes the Node that all the case's Pods are on, and its kubelet.
func (r *run) startNode() {
	standIn := kubelet.Start(r.network.forward, func(pod types.NamespacedName) string { return r.network.pod(pod).log })
	r.Cleanup(standIn.Close)
	ip := fmt.Sprintf("172.%d.%d.1", 16+r.number/256, r.number%256)
	r.egress.Handle(ip, func(port int) (string, error) {
		return standIn.Listener.Addr().String(), r.network.apply(port, "node")
	})
	r.must(r.cluster.Create(r.Context(), &corev1.Node{ObjectMeta: r.meta("", r.own, nil), Status: corev1.NodeStatus{
		Addresses:       []corev1.NodeAddress{{Type: corev1.NodeInternalIP, Address: ip}},
		DaemonEndpoints: corev1.NodeDaemonEndpoints{KubeletEndpoint: corev1.DaemonEndpoint{Port: 10250}},
	}}))
	if spec, has := r.Servers["sidecar"]; has {
		r.network.sidecar = r.serve(spec, nil, nil)
	}
}
