# shellcheck shell=bash
# Messages and package installation, for the other scripts to source.

cache=${XDG_CACHE_HOME:-$HOME/.cache}/dray

note() { printf 'dev: %s\n' "$*" >&2; }
die() {
  note "$@"
  exit 1
}
have() { command -v "$1" >/dev/null; }
as_root() { if ((EUID == 0)); then "$@"; else sudo "$@"; fi; }

# Installs whichever of the named Debian packages are missing.
need_packages() {
  if ! have dpkg-query; then
    note "not a Debian system; assuming the equivalents of these are installed: $*"
    return
  fi
  local package missing=()
  for package; do
    [[ $(dpkg-query -W -f '${db:Status-Status}' "$package" 2>/dev/null) == installed ]] || missing+=("$package")
  done
  ((${#missing[@]})) || return 0
  ((EUID == 0)) || have sudo || die "packages are missing and there is no sudo. As root, run: apt-get install ${missing[*]}"
  note "installing ${missing[*]}"
  local log
  log=$(mktemp)
  if ! { as_root apt-get update &&
    as_root env DEBIAN_FRONTEND=noninteractive apt-get install -y --no-install-recommends "${missing[@]}"; } >"$log" 2>&1; then
    die "apt could not install ${missing[*]}: $(tail -n 1 "$log") (full output: $log)"
  fi
  rm "$log"
}

# Debian's package would also start an etcd service on the machine, so only its program is unpacked.
need_etcd() {
  [[ ! -x $cache/etcd/usr/bin/etcd ]] || return 0
  have apt-get || die "etcd is missing; put it on PATH or in KUBEBUILDER_ASSETS"
  note "unpacking Debian's etcd-server into $cache/etcd"
  mkdir -p "$cache/etcd"
  (
    cd "$cache/etcd"
    apt-get download etcd-server || { as_root apt-get update && apt-get download etcd-server; }
    dpkg-deb --extract etcd-server_*.deb . && rm etcd-server_*.deb
  ) >"$cache/etcd.log" 2>&1 || die "cannot get etcd (see $cache/etcd.log); put it on PATH or in KUBEBUILDER_ASSETS"
}
