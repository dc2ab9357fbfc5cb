#!/usr/bin/env bash
# Fails if the documented Go API has changed incompatibly since a release. Usage: apidiff.sh APIDIFF COMMIT
set -euo pipefail
apidiff=$1 released=$PWD/.tools/released

rm -rf "$released" && mkdir -p "$released"
git archive "$2" | tar -x -C "$released"
for package in bundle sources injector; do
	(cd "$released" && "$apidiff" -w $package.api ./pkg/$package)
done

# Package injector has these as aliases. apidiff does not follow one, so it is also shown the package that they are in.
aliased='Status|CertificateStatus|Verification|ServerStatus|PresentedCertificate|CallCount|Result|Session'
changes=$(
	set -e
	"$apidiff" -incompatible "$released/bundle.api" ./pkg/bundle
	"$apidiff" -incompatible "$released/sources.api" ./pkg/sources
	# No doc shows these constants, so they are no promise.
	"$apidiff" -incompatible "$released/injector.api" ./pkg/injector | sed -E '/^- (Reason\w+|Kind\w+|\w+Annotation): removed/d'
	"$apidiff" -incompatible "$released/injector.api" ./internal/inspect | sed -En "/^- \(?\*?($aliased)\b/p"
)

# A type that only became an alias has not changed, and a Session is only handed out by pointer.
changes=$(sed -E -e 's#[a-z./]+/internal/[a-z]+\.##g' -e '/: changed from (.*) to \1$/d' \
	-e '/^- Session: old is comparable/d' <<<"$changes")
if [ -n "$changes" ]; then
	echo "$changes"
	exit 1
fi
