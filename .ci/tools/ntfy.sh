#!/bin/sh
# Installs ntfy, outside the checkout. Notices are tested against it, and the listener's benchmarks measured.
set -eu

pins="ntfy=2.21.0"
prefix=${AGENTCHAT_TEST_NTFY:-/opt/agentchat-test-ntfy}

if [ "$(cat "$prefix/pins" 2>/dev/null)" != "$pins" ]; then
	rm -rf "$prefix"
	micromamba create --yes --quiet --prefix "$prefix" --channel conda-forge "$pins"
	echo "$pins" >"$prefix/pins"
fi
