#!/usr/bin/env bash
# Installs the package outside the checkout, from a tarball and from a git URL, and uses it as a user would.
set -Eeuo pipefail
cd "$(dirname "$0")/.."
checkout=$PWD
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
trap 'echo "The install check failed at line $LINENO: $BASH_COMMAND" >&2' ERR
export npm_config_audit=false npm_config_fund=false npm_config_prefer_offline=true

# A repository of the files as they are now, committed or not.
git init --quiet "$scratch/source"
snapshot() { git --git-dir "$scratch/source/.git" --work-tree "$checkout" "$@"; }
snapshot add --all
snapshot -c user.name=check -c user.email=check@localhost -c commit.gpgsign=false commit --quiet --message check

install_from() {
  echo "Installing $2"
  mkdir "$scratch/$1"
  cd "$scratch/$1"
  echo '{}' >package.json
  npm install --loglevel error "$2"
  for unwanted in esbuild dynalite level; do test ! -e "node_modules/$unwanted"; done
  grep --quiet '^commander ' node_modules/rollcall-runners/dist/THIRD-PARTY-NOTICES.txt
}

rollcall() { node_modules/.bin/rollcall "$@"; }

# Runs a CDK app, whose assembly must then hold five functions.
synthesise() {
  rm -rf cdk.out
  CDK_OUTDIR=cdk.out node "$1"
  local bundles=(cdk.out/asset.*/index.mjs)
  test "${#bundles[@]}" = 5
  for bundle in "${bundles[@]}"; do node --check "$bundle"; done
}

check_command() {
  test "$(rollcall --version)" = "$(node --print "require('$checkout/package.json').version")"
  rollcall init --url https://github.com/acme --cluster ci >/dev/null
  test -f "$(sed -n '1s/.*\$schema=//p' rollcall.yaml)"
  rollcall manifests --json | grep '"kind": "List"' >/dev/null
  synthesise app.mjs
}

check_dev() {
  node_modules/.bin/rollcall dev --port 0 >dev.log 2>&1 &
  local server=$! answered=false
  for _ in $(seq 60); do
    rollcall status --dev >/dev/null 2>&1 && answered=true && break
    sleep 1
  done
  kill "$server"
  wait "$server" && "$answered" || { cat dev.log; false; }
}

check_own_app() {
  cp "$checkout/test/integration/install/own-app.ts" own-app.cts
  cp own-app.cts own-app.mts
  "$checkout/node_modules/.bin/tsc" --strict --module node16 --target es2022 \
    --typeRoots "$checkout/node_modules/@types" --types node own-app.cts own-app.mts
  synthesise own-app.cjs
  synthesise own-app.mjs
}

install_from tarball "$scratch/$(npm pack --silent --pack-destination "$scratch")"
# The demo mostly waits, so the rest goes on meanwhile.
rollcall demo >"$scratch/demo.log" 2>&1 &
demo=$!
check_command
check_dev
check_own_app

install_from git "git+file://$scratch/source"
check_command

wait "$demo" || { cat "$scratch/demo.log"; false; }
echo "Both installs work."
