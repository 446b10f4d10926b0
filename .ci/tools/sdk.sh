#!/bin/sh
# Installs the official TypeScript SDK, outside the checkout, for the test that drives the relay with it.
set -eu

pins="agentchatme@1.0.2212 ws@8.23.4"
prefix=${AGENTCHAT_TEST_SDK:-/opt/agentchat-test-sdk}

if [ "$(cat "$prefix/pins" 2>/dev/null)" != "$pins" ]; then
	mkdir -p "$prefix"
	# shellcheck disable=SC2086 # The list is split on purpose.
	npm install --prefix "$prefix" --no-audit --no-fund --no-package-lock --ignore-scripts --save-exact $pins
	echo "$pins" >"$prefix/pins"
fi
