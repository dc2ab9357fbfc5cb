package cases

import (
	"fmt"
	"slices"
	"strconv"
	"sync"
	"sync/atomic"

	"github.com/pkg/errors"
	"k8s.io/apimachinery/pkg/types"

	"github.com/cainjector/cainjector/test/internal/egress"
)

// networkRule says what becomes of some of the API server's connections. A port-forward meets only the rules for the node.
type networkRule struct {
	// To is the name of a Pod or of its workload, "service" for any cluster IP, or "node". An empty To matches every
	// destination, and an empty Port matches every port.
	To   string `json:"to"`
	Port int    `json:"port"`
	// Do is a key of actions. If Do is empty, the tunnel answers with Error.
	Do    string `json:"do"`
	Error string `json:"error"`
}

// errIntercepted sends a connection to the server "sidecar".
var errIntercepted = errors.New("a sidecar takes the connection")

var actions = map[string]error{
	"pass": nil, "drop": egress.ErrDropped, "refuse": egress.ErrRefused, "close": egress.ErrClosed, "intercept": errIntercepted,
}

// network is the Pods and the Services of one case, as the API server reaches them.
type network struct {
	rules   []networkRule
	sidecar string
	// down refuses every call to a Service.
	down atomic.Bool

	mu       sync.Mutex
	pods     map[types.NamespacedName]*runningPod
	services map[string]*routedService
}

type runningPod struct {
	// names holds the name of the Pod and the name of its workload.
	names   []string
	ip, log string
	ready   bool
	// addresses maps each port that the Pod listens on to an address on loopback.
	addresses map[int]string
	// restarted is true once the Pod's workload has been restarted.
	restarted atomic.Bool
}

type routedService struct {
	port, targetPort int
	endpoints        []*runningPod
	connections      atomic.Int64
}

// apply returns the error of the first rule that matches the port and one of the names.
func (n *network) apply(port int, names ...string) error {
	for _, rule := range n.rules {
		if rule.To != "" && !slices.Contains(names, rule.To) || rule.Port != 0 && rule.Port != port {
			continue
		}
		if err, known := actions[rule.Do]; known {
			return err
		}
		return errors.New(rule.Error)
	}
	return nil
}

func (n *network) toPod(pod *runningPod) egress.Route {
	return func(port int) (string, error) {
		err := n.apply(port, pod.names...)
		switch {
		case errors.Is(err, errIntercepted):
			return n.sidecar, nil
		case err == nil && pod.addresses[port] == "":
			return "", egress.ErrRefused
		}
		return pod.addresses[port], err
	}
}

// toService takes the ready endpoints in turn. Like kube-proxy, it refuses a connection if there is none.
func (n *network) toService(clusterIP string) egress.Route {
	return func(port int) (string, error) {
		n.mu.Lock()
		s := n.services[clusterIP]
		n.mu.Unlock()
		if err := n.apply(port, "service"); err != nil {
			return "", err
		}
		if s == nil || port != s.port || len(s.endpoints) == 0 || n.down.Load() {
			return "", egress.ErrRefused
		}
		return n.toPod(s.endpoints[int(s.connections.Add(1)-1)%len(s.endpoints)])(s.targetPort)
	}
}

// forward connects to a Pod's port as the kubelet does for a port-forward.
func (n *network) forward(key types.NamespacedName, port string) string {
	if pod := n.pod(key); pod != nil {
		number, _ := strconv.Atoi(port) // Nothing listens on 0.
		return pod.addresses[number]
	}
	return ""
}

func (n *network) pod(key types.NamespacedName) *runningPod {
	n.mu.Lock()
	defer n.mu.Unlock()
	return n.pods[key]
}

// nextPodIP returns the next free address in the range of the run with the given number.
func (n *network) nextPodIP(run int) string {
	n.mu.Lock()
	defer n.mu.Unlock()
	return fmt.Sprintf("10.%d.%d.%d", 244+run/256, run%256, len(n.pods)+1)
}

func (n *network) addPod(key types.NamespacedName, pod *runningPod) {
	n.mu.Lock()
	defer n.mu.Unlock()
	n.pods[key] = pod
}

func (n *network) setService(clusterIP string, s *routedService) {
	n.mu.Lock()
	defer n.mu.Unlock()
	n.services[clusterIP] = s
}

// countEndpoints counts the ready endpoints of all the Services.
func (n *network) countEndpoints() (count int) {
	n.mu.Lock()
	defer n.mu.Unlock()
	for _, s := range n.services {
		count += len(s.endpoints)
	}
	return count
}
