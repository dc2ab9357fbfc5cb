# Tools are fetched or built into .tools, and products into bin and dist. Git ignores them.
TOOLS := $(CURDIR)/.tools/bin

# The API server and the kubectl that the tests run. MAJOR.MINOR means the newest that can be had.
KUBERNETES_VERSION := 1.34.3
ifndef KUBEBUILDER_ASSETS
export KUBEBUILDER_ASSETS := $(CURDIR)/.tools/kubernetes-$(KUBERNETES_VERSION)/bin
endif
# The latest release, whose exported API later releases must keep.
RELEASED := fd47e79

VERSION ?= $(shell git describe --tags --dirty 2>/dev/null || \
	echo "$$(sed -n 's/^appVersion: *//p' deploy/helm/Chart.yaml)-dev$$(git log -1 --format=.%h 2>/dev/null)")
REVISION ?= $(shell git rev-parse HEAD 2>/dev/null)
# IMAGE gets VERSION as its tag unless it has one.
IMAGE ?= $(or $(IMAGE_REPOSITORY),cainjector)
IMAGE_PLATFORMS ?= linux/amd64 linux/arm64
PLATFORMS ?= $(foreach os,linux darwin windows,$(os)/amd64 $(os)/arm64)
DIST ?= dist
PROMTOOL ?= promtool

CONTROL_PLANE := $(TOOLS)/etcd $(KUBEBUILDER_ASSETS)/kube-apiserver

.DEFAULT_GOAL := help
.DELETE_ON_ERROR:
.PHONY: help build dist image deploy publish demo test test-cases test-release test-cluster test-unit test-alerts lint apidiff check soak fuzz flakes bench tools clean

help: ## List the targets
	@awk -F ':.*## ' '/^[a-z-]+:.*## / { printf "  %-12s %s\n", $$1, $$2 }' $(MAKEFILE_LIST)

# The demo and the benchmark are compiled the same way, so that they share its build cache.
build: ## Build bin/cainjector
	CGO_ENABLED=0 go build -o bin/cainjector \
		-ldflags '-s -w -X github.com/cainjector/cainjector/internal/version.stamp=$(VERSION)' ./cmd/cainjector

BUILD_IMAGE = $(TOOLS)/image -version '$(VERSION)' -revision '$(REVISION)'
RELEASE = CGO_ENABLED=0 go run ./hack/release -version '$(VERSION)' -revision '$(REVISION)' -image '$(IMAGE)' -dir '$(DIST)' \
	-platforms '$(PLATFORMS)' -image-platforms '$(IMAGE_PLATFORMS)' -charts '$(CHARTS)' -helm $(TOOLS)/helm -image-tool $(TOOLS)/image

image: $(TOOLS)/image ## Write IMAGE to bin/image.tar, for kind load image-archive or ctr images import
	$(BUILD_IMAGE) -name '$(IMAGE)' -platforms '$(IMAGE_PLATFORMS)' -archive bin/image.tar

deploy: build $(TOOLS)/image $(TOOLS)/helm ## Push IMAGE, and install the chart into the current context; HELM_FLAGS adds arguments
	@$(RELEASE) deploy $(HELM_FLAGS)

dist: $(TOOLS)/image $(TOOLS)/helm ## Write a release to dist, whose chart names IMAGE
	$(if $(filter dist,$(DIST)),rm -rf dist)
	@$(RELEASE) dist

publish: $(TOOLS)/image $(TOOLS)/helm ## Write a release to dist, push IMAGE, and push the chart to CHARTS or beside the image
	$(if $(filter dist,$(DIST)),rm -rf dist)
	@$(RELEASE) publish

demo: build $(CONTROL_PLANE) ## Show an injection, a rotation and a stale server on a real API server
	CGO_ENABLED=0 go run ./test/demo -binary bin/cainjector

# The end-to-end tests take longest, so they start first. The cases run alone: on a busy machine, their commands would time out.
RACE ?= false
test: $(CONTROL_PLANE) $(TOOLS)/helm ## Run the unit tests, the end-to-end tests and the cases; RACE=true adds the race detector
	CGO_ENABLED=$(if $(filter true,$(RACE)),1,0) GORACE=atexit_sleep_ms=0 \
		go test -race=$(RACE) -count=1 -timeout=30m ./test/e2e $$(go list ./... | grep -v /test/cases)
	@$(MAKE) --no-print-directory test-cases

test-cases: $(CONTROL_PLANE) ## Run the cases of status, preflight and check that match RUN; UPDATE=true rewrites their golden files
	CGO_ENABLED=0 go test -count=1 -timeout=30m -run './$(RUN)' ./test/cases -update=$(or $(UPDATE),false)

test-release: $(TOOLS)/image $(TOOLS)/helm ## Test the image, and publish a release to a registry on loopback
	go -C tools/image test -count=1 -timeout=30m . -args -release

RESTART_DELAY ?= 2m
TEST_PLATFORM ?= linux/$(shell go env GOARCH)
LOAD ?= $(if $(filter kind-%,$(CONTEXT)),kind load image-archive --name $(CONTEXT:kind-%=%),ctr --namespace k8s.io images import)
# No node can pull the test images, and each run has its own tag.
TEST_TAG := $(shell date +%s)
test-cluster: build $(TOOLS)/image ## Test the image on real Pods in the cluster CONTEXT, which LOAD puts it into; needs helm and kubectl
	$(if $(filter command line,$(origin CONTEXT)),,$(error name the kubeconfig's context on the command line, as in make test-cluster CONTEXT=kind-kind))
	$(BUILD_IMAGE) -name cainjector.test/cainjector:$(TEST_TAG) -platforms $(TEST_PLATFORM) -archive bin/test-image.tar
	$(BUILD_IMAGE) -name cainjector.test/server:$(TEST_TAG) -platforms $(TEST_PLATFORM) -archive bin/test-server.tar -package ./test/cluster/server
	$(LOAD) bin/test-image.tar && $(LOAD) bin/test-server.tar
	CGO_ENABLED=0 go test -tags cluster -count=1 -v -timeout=90m -parallel=8 -run '$(RUN)' ./test/cluster -args -context '$(CONTEXT)' \
		-image cainjector.test/cainjector:$(TEST_TAG) -server-image cainjector.test/server:$(TEST_TAG) -restart-delay '$(RESTART_DELAY)' $(CLUSTER_FLAGS)

test-unit: ## Run the tests that need no API server
	go test -count=1 ./internal/... ./pkg/... ./test/docs

test-alerts: $(TOOLS)/helm ## Test the chart's alerts and the dashboard's queries; needs promtool
	$(TOOLS)/helm template cainjector deploy/helm --namespace cainjector --set metrics.prometheusRule.enabled=true \
		--show-only templates/prometheusrule.yaml | sed -n '/^  groups:/,$$p' > .tools/alerts.yaml
	$(PROMTOOL) check rules .tools/alerts.yaml
	$(PROMTOOL) test rules test/alerts/alerts_test.yaml
	go run ./test/dashboard > .tools/dashboard_test.json
	$(PROMTOOL) test rules .tools/dashboard_test.json

lint: $(TOOLS)/golangci-lint ## Run go vet and golangci-lint
	go vet -tags cluster ./...
	$(TOOLS)/golangci-lint run
	cd tools/image && $(TOOLS)/golangci-lint run

apidiff: $(TOOLS)/apidiff ## Check that the documented API has no incompatible change since RELEASED
	hack/apidiff.sh $(TOOLS)/apidiff $(RELEASED)

check: RACE = true
check: lint apidiff test test-alerts test-release ## Run all that CI runs

soak: $(CONTROL_PLANE) ## Run 100 rotations under load, and churn thousands of targets
	go test -count=1 -timeout=60m -v -run '^TestSoak' ./test/e2e -args -soak

FUZZ_TIME ?= 30s
fuzz: ## Run each fuzz target for FUZZ_TIME
	@set -e; for package in $$(go list ./pkg/... ./internal/...); do for target in $$(go test -list '^Fuzz' $$package | grep '^Fuzz'); do \
		go test -run '^$$' -fuzz "^$$target$$" -fuzztime $(FUZZ_TIME) $$package; done; done

RUN ?= .
flakes: tools ## Repeat the tests that match RUN until one fails, at most 10 times
	go test -race -count=10 -failfast -timeout=0 -run '$(RUN)' ./...

bench: build $(CONTROL_PLANE) ## Measure memory and API load; PEER=path adds cert-manager's cainjector
	CGO_ENABLED=0 go run ./test/bench -binary bin/cainjector $(if $(PEER),-peer '$(PEER)') $(BENCH_FLAGS)

tools: $(CONTROL_PLANE) $(TOOLS)/helm $(TOOLS)/image ## Fetch and build what the tests need

clean: ## Remove the tools and products
	if [ -d .tools ]; then chmod -R u+w .tools; fi
	rm -rf .tools bin dist

# Each Go tool is pinned in a module of its own, so that none moves another's dependencies.
$(TOOLS)/%: tools/%/go.mod tools/%/go.sum
	CGO_ENABLED=0 go -C tools/$* build -trimpath -o $@ $$(sed -n 's/^tool //p' tools/$*/go.mod)
	@touch $@

$(TOOLS)/image: $(filter-out %_test.go,$(wildcard tools/image/*.go))

ifneq ($(shell command -v micromamba),)
$(CURDIR)/.tools/kubernetes-%/bin/kube-apiserver:
	micromamba create --yes --quiet --prefix $(dir $(@D)) --override-channels --channel conda-forge kubernetes-server=$* kubernetes-client=$*
else
# setup-envtest does not publish every patch release, so it picks the newest of the minor one.
$(CURDIR)/.tools/kubernetes-%/bin/kube-apiserver: | $(TOOLS)/setup-envtest
	mkdir -p $(@D)
	assets=$$($(TOOLS)/setup-envtest use $$(echo $* | cut -d. -f1,2).x --bin-dir $(CURDIR)/.tools/envtest -p path) && \
		ln -sf "$$assets/kubectl" "$$assets/kube-apiserver" $(@D)
endif
