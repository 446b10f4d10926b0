#!/bin/sh
# Installs the hook managers that the commit guard is tested beside, and a git that takes hooks from its config.
# Debian's own git is older than that, and is tested too.
set -eu

pins="husky@9.1.7 lefthook@2.3.3 simple-git-hooks@2.14.0 @j178/prek@0.5.3"
git=2.56.0
prefix=${AGENTCHAT_TEST_GIT_HOOKS:-/opt/agentchat-test-git-hooks}

if ! dpkg -s git pre-commit >/dev/null 2>&1; then
	apt-get update -q
	DEBIAN_FRONTEND=noninteractive apt-get install -qy --no-install-recommends git pre-commit
fi

if [ "$(cat "$prefix/pins" 2>/dev/null)" != "$pins" ]; then
	mkdir -p "$prefix"
	# Their install scripts would add hooks to the repository around this folder.
	# shellcheck disable=SC2086 # The list is split on purpose.
	npm install --prefix "$prefix" --no-audit --no-fund --no-package-lock --ignore-scripts --save-exact $pins
	echo "$pins" >"$prefix/pins"
fi

if [ "$("$prefix/git/bin/git" --version 2>/dev/null)" != "git version $git" ]; then
	micromamba create -qy -p "$prefix/git" -c conda-forge "git=$git"
fi
