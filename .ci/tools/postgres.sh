#!/bin/sh
# Installs the PostgreSQL server programs. The tests make and start clusters of their own.
set -eu

if ! ls /usr/lib/postgresql/*/bin/initdb >/dev/null 2>&1; then
	apt-get update -q
	DEBIAN_FRONTEND=noninteractive apt-get install -qy --no-install-recommends postgresql
fi
