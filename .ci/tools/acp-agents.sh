#!/bin/sh
# Installs the coding agents that the presets drive over ACP, each from its maker's package, and the Node that two of
# them need. They go outside the checkout and off PATH, so they never stand in for a developer's own.
set -eu

prefix=${AGENTCHAT_TEST_AGENTS:-/opt/agentchat-test-agents}/acp

node=24.16.0
pins="opencode-ai@1.19.5 @github/copilot@1.0.102 @google/gemini-cli@0.72.0 @qwen-code/qwen-code@0.24.4"

if [ "$("$prefix/node/bin/node" --version 2>/dev/null)" != "v$node" ]; then
	micromamba create -qy -p "$prefix/node" -c conda-forge "nodejs=$node"
fi

if [ "$(cat "$prefix/pins" 2>/dev/null)" != "$pins" ]; then
	# npm picks packages to suit the Node that runs it.
	# shellcheck disable=SC2086 # The list is split on purpose.
	PATH=$prefix/node/bin:$PATH npm install --prefix "$prefix" --no-audit --no-fund --no-package-lock \
		--ignore-scripts --save-exact $pins
	# This links OpenCode's program into place and starts it once, so it gets a home of its own.
	scratch=$(mktemp -d)
	env -i HOME="$scratch" PATH=/usr/bin:/bin "$prefix/node/bin/node" "$prefix/node_modules/opencode-ai/postinstall.mjs"
	rm -rf "$scratch"
	echo "$pins" >"$prefix/pins"
fi
