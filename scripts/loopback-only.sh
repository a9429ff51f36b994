#!/usr/bin/env bash
# Runs a command in a Linux network namespace of its own, which has loopback and nothing else.
set -euo pipefail

# Anyone but root needs a user namespace for that. The user stays the same, because Postgres refuses to run as root.
user=()
[ "$(id -u)" = 0 ] || user=(--user --map-current-user --keep-caps)
exec unshare "${user[@]}" --net sh -c 'PATH=$PATH:/usr/sbin:/sbin ip link set lo up && exec "$@"' sh "$@"
