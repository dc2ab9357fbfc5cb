package coldstart

import (
	"cmp"
	"encoding/binary"
	"maps"
	"slices"

	"github.com/cainjector/cainjector/internal/diagnosis/workload"
)

// dependents is a group of workloads that want Pods and that all wait for the same things. A large cluster has many
// workloads and few such groups.
type dependents struct {
	count int
	// provider is set for a workload that others wait for. Such a workload is alone in its group.
	provider *node
	// needs are what the Pods need in order to start, and endpointNeeds are what their Services need in order to reach them.
	needs, endpointNeeds []need
}

// dependents matches the requests of every workload against the webhooks, and groups the workloads by the result. It is the
// only step whose cost grows with the number of workloads.
func (g *graph) dependents() (groups []*dependents) {
	endpointNeeds := map[*workload.Workload][]need{}
	if slices.ContainsFunc(g.blocking, func(n *node) bool { return blocksAny(n.field, createSlice, updateSlice, updateEndpoints) }) {
		for _, service := range g.Services {
			needs := g.guards(g.endpointRequests(service))
			for _, w := range g.selectedBy(service) {
				endpointNeeds[w] = append(endpointNeeds[w], needs...)
			}
		}
	}
	bySignature := map[string]*dependents{}
	for _, w := range g.Workloads {
		if !wantsPods(w) || g.stopped() {
			continue
		}
		group := &dependents{provider: g.providers[w], endpointNeeds: endpointNeeds[w]}
		if group.provider != nil {
			group.count, group.needs, groups = 1, group.provider.needs, append(groups, group)
			continue
		}
		group.needs = append(g.guards(g.podRequests(w)), g.platform(w)...)
		key := signature(group.needs) + "/" + signature(group.endpointNeeds)
		if bySignature[key] == nil {
			bySignature[key], groups = group, append(groups, group)
		}
		bySignature[key].count++
	}
	return groups
}

// signature returns a key that is equal for two lists of needs which are met at the same time in any simulation without
// patches.
func signature(needs []need) string {
	key := binary.AppendUvarint(nil, uint64(len(needs)))
	for _, n := range needs {
		key = binary.AppendUvarint(key, uint64(n.anyOf[0].index))
		key = append(key, byte(len(n.anyOf)), byte(n.when), byte(penalty(n.exemption.unnamedPods)))
	}
	return string(key)
}

// heldUp counts the workloads that cannot start while the nodes in by never start. It does not count those nodes themselves.
func (s *simulation) heldUp(groups []*dependents, by ...*node) (count int) {
	stuck := s.blockedBy(by)
	for _, group := range groups {
		if !slices.Contains(by, group.provider) && (s.needsAny(group.needs, stuck) || s.needsAny(group.endpointNeeds, stuck)) {
			count += group.count
		}
	}
	return count
}

// Stage is a set of workloads that start at the same time.
type Stage struct {
	// Needed are the stage's workloads that others wait for, and Webhooks are the webhooks that work once those have
	// started. Others counts the remaining workloads.
	Needed   []string `json:"needed,omitempty"`
	Webhooks []string `json:"webhooks,omitempty"`
	Others   int      `json:"others"`
}

// order returns the stages of a cold start in which everything starts. It names only the webhooks that some Pod waits for,
// and their servers.
func (s *simulation) order(groups []*dependents) []Stage {
	stages := map[int]*Stage{}
	for _, group := range groups {
		after := 0
		for i := range group.needs {
			after = max(after, s.metAt(&group.needs[i]))
		}
		stage := cmp.Or(stages[after], &Stage{})
		stages[after] = stage
		if n := group.provider; n != nil && (n.workload.Role != workload.NoRole || s.servesBlocking(n)) {
			stage.Needed = append(stage.Needed, n.String())
		} else {
			stage.Others += group.count
		}
	}

	var order []Stage
	rounds := slices.Sorted(maps.Keys(stages))
	for _, round := range rounds {
		order = append(order, *stages[round])
	}
	for _, n := range s.blocking {
		if before, _ := slices.BinarySearch(rounds, s.rounds[n.index]); before > 0 && len(n.servers) > 0 && s.whyNoStart(n.webhook) == nil {
			order[before-1].Webhooks = append(order[before-1].Webhooks, n.field.Entry())
		}
	}
	return order
}

func (g *graph) servesBlocking(server *node) bool {
	return slices.ContainsFunc(g.blocking, func(n *node) bool { return slices.Contains(n.servers, server) })
}
