# Build it from the repository's root, after `make test-server`.
FROM scratch
COPY bin/test-server /test-server
USER 65532:65532
ENTRYPOINT ["/test-server"]
