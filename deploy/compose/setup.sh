#!/bin/sh
# Writes a master key, and a .env with random passwords, beside this script. It replaces neither.
set -eu
cd "$(dirname "$0")"
umask 077

random() { od -An -v -N"$1" -tx1 /dev/urandom | tr -d ' \n'; }

if [ ! -e secrets/master.key ]; then
	mkdir -p secrets
	random 32 >secrets/master.key
	# The worker's user is not yours and must read the file. The folder keeps others on this host out.
	chmod 444 secrets/master.key
	echo "Wrote secrets/master.key. Back it up now: without it, every sandbox's funds are lost."
fi

# The services read this folder as another user.
[ -d files ] || mkdir -m 755 files

if [ ! -e .env ]; then
	cat >.env <<END
# Solana RPC URLs, comma-separated, the preferred one first.
A4_RPC_URL='${A4_RPC_URL:-}'
# The wallet addresses that may create sandboxes, comma-separated.
A4_OWNERS='${A4_OWNERS:-}'
# Behind a TLS proxy: the URL that owners and agents use, and the number of proxies.
A4_PUBLIC_URL=
A4_TRUSTED_PROXIES=
# Add any other setting of docs/configuration.md here.

POSTGRES_PASSWORD=$(random 16)
REDIS_PASSWORD=$(random 16)
GRAFANA_PASSWORD=$(random 16)
END
	echo "Wrote .env. Check A4_RPC_URL and A4_OWNERS in it, then run: docker compose up -d --build"
fi
