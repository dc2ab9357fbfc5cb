ARG BUILDER_IMAGE=golang:1.26

# Go cross-compiles, so no platform is emulated.
FROM --platform=$BUILDPLATFORM $BUILDER_IMAGE AS build
WORKDIR /src
COPY go.mod go.sum ./
RUN go mod download
COPY cmd cmd
COPY internal internal
COPY pkg pkg
# Each ARG has a line of its own, since older versions of buildah read only one name on a line.
ARG TARGETOS
ARG TARGETARCH
ARG VERSION
RUN CGO_ENABLED=0 GOOS=$TARGETOS GOARCH=$TARGETARCH go build -trimpath -o /cainjector \
    -ldflags "-s -w -X github.com/cainjector/cainjector/internal/version.stamp=$VERSION" ./cmd/cainjector

FROM scratch
ARG VERSION
ARG REVISION
LABEL org.opencontainers.image.title="cainjector" \
      org.opencontainers.image.description="Keeps the CA bundles of webhooks, APIServices and CRDs up to date with their CA" \
      org.opencontainers.image.source="https://github.com/cainjector/cainjector" \
      org.opencontainers.image.licenses="Apache-2.0" \
      org.opencontainers.image.version="$VERSION" \
      org.opencontainers.image.revision="$REVISION"
COPY LICENSE /LICENSE
# A webhook with a URL and no bundle is verified with the public CAs.
COPY --from=build /etc/ssl/certs/ca-certificates.crt /etc/ssl/certs/
COPY --from=build /cainjector /cainjector
USER 65532:65532
EXPOSE 9402 9403
ENTRYPOINT ["/cainjector"]
