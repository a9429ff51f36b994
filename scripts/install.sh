#!/usr/bin/env bash
# Installs whatever is missing of the named groups, and says what it installs.
#
#   go             checks for Go, which it leaves to you
#   stack          Postgres, Redis and Node.js: what `a4 dev` runs
#   npm            the packages in package.json
#   python         the packages in sdk/python/requirements-dev.txt, into .tools/python
#   golangci-lint  the pinned version, into .tools/bin
#   test-tools     clang-19, Chromium, PgBouncer, Prometheus, Vault, Kustomize and Docker Compose
set -euo pipefail
cd "$(dirname "$0")/.."

readonly golangci_version=2.12.2 node_major=20 tools=$PWD/.tools
PATH=$tools/bin:$PATH

have() { command -v "$1" >/dev/null 2>&1; }
say() { echo "==> $*"; }
fail() { echo "error: $*" >&2; exit 1; }

link() {
	mkdir -p "$tools/bin"
	ln -sf "$1" "$tools/bin/"
}

# quietly shows a command's output only if it fails.
quietly() {
	local output
	output=$("$@" 2>&1) || { echo "$output" >&2; return 1; }
}

have_postgres() {
	local initdb
	for initdb in initdb /usr/lib/postgresql/*/bin/initdb /usr/pgsql-*/bin/initdb \
		{/opt/homebrew,/usr/local,/home/linuxbrew/.linuxbrew}/opt/postgresql*/bin/initdb \
		/Applications/Postgres.app/Contents/Versions/*/bin/initdb; do
		have "$initdb" && return
	done
	return 1
}

have_node() {
	have node && have npm && [ "$(node -p 'parseInt(process.versions.node)')" -ge $node_major ]
}

apt_install() {
	local as_root=(env DEBIAN_FRONTEND=noninteractive)
	if [ "$(id -u)" != 0 ]; then
		have sudo || { echo "As root, run: apt-get install $*" >&2; return 1; }
		as_root=(sudo "${as_root[@]}")
	fi
	say "Installing with apt: $*"
	# One unreachable source fails the update, though the others may have all that we need.
	quietly "${as_root[@]}" apt-get update || true
	quietly "${as_root[@]}" apt-get install -y --no-install-recommends -o DPkg::Lock::Timeout=300 "$@"
}

# packages installs each APT_NAME:BREW_NAME with the machine's package manager.
packages() {
	[ $# -gt 0 ] || return 0
	if have apt-get; then
		apt_install "${@%%:*}"
	else
		brew_install "${@##*:}"
	fi
}

brew_install() {
	have brew || { echo "Found no package manager for: $*" >&2; return 1; }
	say "Installing with Homebrew: $*"
	brew install "$@"
}

# conda_install puts packages in .tools/conda, and links the programs of the same names.
conda_install() {
	local verb=create name
	[ -d "$tools/conda/conda-meta" ] && verb=install
	say "Installing from conda-forge into .tools: $*"
	quietly micromamba $verb --yes --prefix "$tools/conda" --override-channels --channel conda-forge "$@" || return
	for name in "$@"; do
		case $name in
		nodejs*) link "$tools/conda/bin/node" && link "$tools/conda/bin/npm" ;;
		*) link "$tools/conda/bin/${name%%=*}" ;;
		esac
	done
}

install_go() {
	have go || fail "Paddock needs Go $(sed -n 's/^go //p' go.mod) or newer: https://go.dev/doc/install"
}

install_node() {
	have_node && return
	if have brew; then
		brew_install node
	elif have micromamba; then
		conda_install "nodejs>=$node_major"
	elif have apt-get; then
		apt_install nodejs npm
	fi
	hash -r
	have_node || fail "Paddock needs Node.js $node_major or newer, which this machine's packages lack: https://nodejs.org/en/download"
}

install_stack() {
	local missing=()
	have_postgres || missing+=(postgresql:postgresql@17)
	have redis-server || have valkey-server || missing+=(redis-server:redis)
	packages ${missing[@]+"${missing[@]}"} || fail "Postgres and Redis must be installed"
	install_node
}

install_npm() {
	install_node
	node -e '
		const read = (file) => JSON.parse(fs.readFileSync(file, "utf8"));
		for (const [name, version] of Object.entries(read("package.json").devDependencies))
			assert.equal(read(`node_modules/${name}/package.json`).version, version);
	' 2>/dev/null && return
	say "Installing with npm: the packages in package.json"
	quietly npm ci --ignore-scripts --no-audit --no-fund
}

install_python() {
	local wanted=sdk/python/requirements-dev.txt
	cmp -s $wanted "$tools/python/installed.txt" && return
	if ! python3 -c 'import sys, ensurepip; sys.exit(sys.version_info < (3, 11))' 2>/dev/null; then
		packages python3-venv:python || fail "The Python client's checks need Python 3.11 or newer, with venv"
	fi
	say "Installing with pip into .tools: the packages in $wanted"
	quietly python3 -m venv "$tools/python"
	quietly "$tools/python/bin/pip" install --requirement $wanted
	cp $wanted "$tools/python/installed.txt"
}

install_golangci_lint() {
	local found
	for found in "$tools/bin/golangci-lint" "$(command -v golangci-lint)" "$(go env GOPATH)/bin/golangci-lint"; do
		if [ "$("$found" version --short 2>/dev/null)" = $golangci_version ]; then
			[ "$found" -ef "$tools/bin/golangci-lint" ] || link "$found"
			return
		fi
	done
	rm -f "$tools/bin/golangci-lint"
	have micromamba && conda_install "golangci-lint=$golangci_version" && return
	say "Building golangci-lint $golangci_version into .tools (a few minutes, once)"
	CGO_ENABLED=0 GOBIN=$tools/bin quietly go install github.com/golangci/golangci-lint/v2/cmd/golangci-lint@v$golangci_version
}

# A test whose tool is missing skips, and fails under CI, so failing to install one stops nothing here.
install_test_tools() {
	local missing=() tool
	have gcc || have clang || missing+=(build-essential:gcc) # the race detector needs cgo
	have clang-19 || missing+=(clang-19:llvm@19)
	have chromium || have chromium-browser || have google-chrome || missing+=(chromium:chromium)
	have pgbouncer || [ -x /usr/sbin/pgbouncer ] || missing+=(pgbouncer:pgbouncer)
	have prometheus && have promtool || missing+=(prometheus:prometheus)
	# One name that this release of the system lacks must not cost us the others.
	if ! packages ${missing[@]+"${missing[@]}"}; then
		for tool in "${missing[@]}"; do packages "$tool" || say "Tests that need ${tool%%:*} will skip"; done
	fi
	if ! have clang-19 && have brew && [ -x "$(brew --prefix)/opt/llvm@19/bin/clang-19" ]; then
		link "$(brew --prefix)/opt/llvm@19/bin/clang-19"
	fi
	have cargo || say "Tests that run Pump.fun will skip: cargo fetches its programs (https://rustup.rs)"

	missing=()
	for tool in vault kustomize docker-compose; do have $tool || missing+=("$tool"); done
	[ ${#missing[@]} -gt 0 ] || return 0
	if have micromamba; then
		conda_install "${missing[@]}" && return
	elif have brew; then
		brew_install "${missing[@]/#vault/hashicorp/tap/vault}" && return
	fi
	say "Tests that need these will skip: ${missing[*]} (micromamba or Homebrew can install them)"
}

for group in "$@"; do
	declare -F "install_${group//-/_}" >/dev/null || fail "no such group: $group"
	"install_${group//-/_}"
done
