package workload

import (
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/labels"
)

// Node is the reduced form of a Node.
type Node struct {
	Labels labels.Set
	// NotReady is true if the Node is not ready, or still has the taint that says so.
	NotReady bool
	// Tainted is true if the Node takes only Pods that have a toleration.
	Tainted bool
}

func newNode(node *corev1.Node) Node {
	n := Node{Labels: labels.Merge(node.Labels, nil)}
	n.NotReady = !slices.ContainsFunc(node.Status.Conditions, func(c corev1.NodeCondition) bool {
		return c.Type == corev1.NodeReady && c.Status == corev1.ConditionTrue
	})
	for _, taint := range node.Spec.Taints {
		n.NotReady = n.NotReady || taint.Key == corev1.TaintNodeNotReady
		n.Tainted = n.Tainted || taint.Effect != corev1.TaintEffectPreferNoSchedule
	}
	return n
}

// LacksNodes reports whether the Nodes were listed, and either a Node is not ready or no Node takes ordinary Pods.
func (i Inventory) LacksNodes() bool {
	someNotReady := slices.ContainsFunc(i.Nodes, func(n Node) bool { return n.NotReady })
	someUntainted := slices.ContainsFunc(i.Nodes, func(n Node) bool { return !n.Tainted })
	return i.Nodes != nil && (someNotReady || !someUntainted)
}
