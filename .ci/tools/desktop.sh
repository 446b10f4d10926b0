#!/bin/sh
# Installs a user session for the integration tests: systemd --user, a Secret Service, and Wine.
set -eu

packages="systemd dbus dbus-user-session util-linux gnome-keyring wine wine64 binutils"
# shellcheck disable=SC2086 # The list is split on purpose.
if ! dpkg -s $packages >/dev/null 2>&1; then
	apt-get update -q
	DEBIAN_FRONTEND=noninteractive apt-get install -qy --no-install-recommends $packages
fi
