package coldstart

import (
	"cmp"

	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/cainjector/cainjector/internal/diagnosis/workload"
	"github.com/cainjector/cainjector/internal/target"
)

// Depth says how much of the cluster is read for an analysis.
type Depth int

// The depths of an analysis. Each depth includes the depths before it.
const (
	// Cycles reads enough to find the cycles that are certain. The daemon has the rights for this depth.
	Cycles Depth = iota
	// Causes adds the Nodes and the servers' own writes.
	Causes
	// Everything adds every workload, and whether each server could start at all.
	Everything
)

// InventoryFor says what has to be read for an analysis of some webhook configurations.
func InventoryFor(targets []*target.Target, depth Depth) workload.InventoryRequest {
	request := workload.InventoryRequest{All: depth == Everything, Grants: depth >= Causes}
	services := sets.New[types.NamespacedName]()
	for _, t := range targets {
		for _, f := range t.Fields {
			if !failsClosed(f) || depth == Cycles && !MayBlock(f) {
				continue
			}
			if service := ServiceOf(f); service.Name != "" {
				services.Insert(service)
			} else if !f.Server.IsLoopbackAddress() {
				request.Hosts = append(request.Hosts, f.Server.URLHost)
			}
			request.Nodes = request.Nodes || depth >= Causes && blocksAny(f, joinSteps...)
			request.Accounts = request.Accounts || blocksAny(f, issueToken)
		}
	}
	request.Services = services.UnsortedList()
	return request
}

// ServiceOf returns the Service that a field calls, directly or by its DNS name in a URL. It returns zero for any other
// server.
func ServiceOf(f target.Field) types.NamespacedName {
	named, _ := f.Server.NamedService()
	return cmp.Or(f.Server.Service, named)
}
