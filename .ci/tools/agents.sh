#!/bin/sh
# Installs the coding agents that the presets are tested against, and what their sandboxes need.
# They go outside the checkout and off PATH, so they never stand in for a developer's own.
set -eu

prefix=${AGENTCHAT_TEST_AGENTS:-/opt/agentchat-test-agents}

packages="bubblewrap socat curl git perl iproute2 util-linux tmux"
# shellcheck disable=SC2086 # The list is split on purpose.
if ! dpkg -s $packages >/dev/null 2>&1; then
	apt-get update -q
	DEBIAN_FRONTEND=noninteractive apt-get install -qy --no-install-recommends $packages
fi

# install_agents FOLDER CLAUDE_CODE_VERSION CODEX_VERSION
install_agents() {
	pins="@anthropic-ai/claude-code@$2 @openai/codex@$3"
	if [ "$(cat "$1/pins" 2>/dev/null)" != "$pins" ]; then
		mkdir -p "$1"
		# shellcheck disable=SC2086 # The list is split on purpose.
		npm install --prefix "$1" --no-audit --no-fund --no-package-lock --save-exact $pins
		echo "$pins" >"$1/pins"
	fi
}

install_agents "$prefix" 2.1.358 0.177.4
# The oldest that the presets accept. The hostile matrix fails if these are not each package's Facts.Oldest.
install_agents "$prefix/oldest" 2.1.302 0.169.0
