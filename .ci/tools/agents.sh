#!/bin/sh
# Installs the coding agents that the presets are tested against, and what their sandboxes need.
# They go outside the checkout and off PATH, so they never stand in for a developer's own.
set -eu

claude_code=2.1.358
codex=0.177.4
prefix=${AGENTCHAT_TEST_AGENTS:-/opt/agentchat-test-agents}

packages="bubblewrap socat curl git perl iproute2 util-linux tmux"
# shellcheck disable=SC2086 # The list is split on purpose.
if ! dpkg -s $packages >/dev/null 2>&1; then
	apt-get update -q
	DEBIAN_FRONTEND=noninteractive apt-get install -qy --no-install-recommends $packages
fi

pins="@anthropic-ai/claude-code@$claude_code @openai/codex@$codex"
if [ "$(cat "$prefix/pins" 2>/dev/null)" != "$pins" ]; then
	mkdir -p "$prefix"
	# shellcheck disable=SC2086 # The list is split on purpose.
	npm install --prefix "$prefix" --no-audit --no-fund --no-package-lock --save-exact $pins
	echo "$pins" >"$prefix/pins"
fi
