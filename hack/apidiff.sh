#!/usr/bin/env bash
# Fails if the documented Go API has changed incompatibly since a release. Usage: apidiff.sh APIDIFF COMMIT
set -euo pipefail
apidiff=$1 released=$PWD/.tools/released

rm -rf "$released" && mkdir -p "$released"
git archive "$2" | tar -x -C "$released"
for package in pkg/bundle pkg/sources pkg/injector internal/inspect; do
	(cd "$released" && "$apidiff" -w "${package#*/}.api" ./$package)
done

# Package injector exports these types as aliases. apidiff does not follow an alias, so it is also given the types' own package.
aliased='Status|CertificateStatus|Verification|ServerStatus|PresentedCertificate|CallCount|Result'
changes=$(
	set -e
	"$apidiff" -incompatible "$released/bundle.api" ./pkg/bundle
	"$apidiff" -incompatible "$released/sources.api" ./pkg/sources
	"$apidiff" -incompatible "$released/injector.api" ./pkg/injector
	"$apidiff" -incompatible -allow-internal "$released/inspect.api" ./internal/inspect | sed -En "/^- \(?\*?($aliased)\b/p"
)

# A type that only became an alias has not changed, and a Session is only handed out by pointer.
changes=$(sed -E -e 's#[a-z./]+/internal/[a-z/]+\.##g' -e '/: changed from (.*) to \1$/d' \
	-e '/^- Session: old is comparable/d' <<<"$changes")
if [ -n "$changes" ]; then
	echo "$changes"
	exit 1
fi
