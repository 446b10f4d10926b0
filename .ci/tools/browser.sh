#!/bin/sh
# Installs what the tests of the dashboard and of top look through: Chromium, Firefox and tmux.
set -eu

packages="chromium firefox-esr fonts-liberation fonts-dejavu-core tmux"
# shellcheck disable=SC2086 # The list is split on purpose.
if ! dpkg -s $packages >/dev/null 2>&1; then
	apt-get update -q
	DEBIAN_FRONTEND=noninteractive apt-get install -qy --no-install-recommends $packages
fi
