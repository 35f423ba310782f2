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

# Only unpacks a Debian package, into $cache/PACKAGE, since installing it would start a service on the machine.
need_unpacked() {
  local package=$1 folder=$cache/$1
  [[ ! -f $folder/.complete ]] || return 0
  have apt-get || die "$package is missing; put its programs on PATH"
  note "unpacking Debian's $package into $folder"
  mkdir -p "$folder"
  (
    cd "$folder" && flock 9
    [[ ! -f .complete ]] || exit 0
    apt-get download "$package" || { as_root apt-get update && apt-get download "$package"; }
    dpkg-deb --extract "$package"_*.deb . && rm "$package"_*.deb && touch .complete
  ) >"$folder.log" 2>&1 9>"$folder.lock" || die "cannot get $package (see $folder.log); put its programs on PATH"
}

# Installs conda-forge packages into a fresh folder. Usage: from_conda_forge PREFIX [OPTION...] PACKAGE...
from_conda_forge() {
  local tool folder=$1
  for tool in micromamba conda; do
    have "$tool" || continue
    note "installing ${*: -1} from conda-forge"
    mkdir -p "$cache" && rm -rf "$folder"
    "$tool" create --yes --quiet --prefix "$folder" --override-channels --channel conda-forge "${@:2}" >"$folder.log" 2>&1 && return
  done
  return 1
}
