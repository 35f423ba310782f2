# shellcheck shell=bash
# Downloads from Debian's archive without installing, for the other scripts to source after common.sh.

# Runs apt-get for an architecture with package lists of its own, and as if nothing were installed. It uses this
# machine's Debian mirrors, and needs no root. Usage: private_apt ARCH ARGUMENT...
private_apt() {
  # shellcheck disable=SC2154 # from common.sh
  local state=$cache/apt-$1
  apt-get --quiet=2 -o "APT::Architecture=$1" -o "APT::Architectures=$1" -o "Dir::State=$state" \
    -o "Dir::State::status=$state/status" -o "Dir::Cache=$state" -o "Dir::Etc::SourceList=$state/sources.list" \
    -o Dir::Etc::SourceParts=- -o "APT::Sandbox::User=$(id -un)" "${@:2}"
}

debian_mirrors() {
  # shellcheck disable=SC2016 # apt's own placeholders
  apt-get indextargets --format '$(REPO_URI) $(RELEASE) main' 'Origin: Debian' 'Identifier: Packages' | sort -u
}

# Fetches those lists, unless that was done in the last day. Usage: update_private_apt ARCH
update_private_apt() {
  local state=$cache/apt-$1 mirrors
  have apt-get || die "this needs Debian's apt-get"
  [[ -z $(find "$state/updated" -mtime 0 2>/dev/null) ]] || return 0
  [[ -n $(debian_mirrors) ]] || as_root apt-get --quiet=2 update
  mirrors=$(debian_mirrors)
  [[ -n $mirrors ]] || die "apt knows no Debian mirror; add one to /etc/apt/sources.list"
  mkdir -p "$state"/{lists,archives}/partial
  touch "$state/status"
  awk '{ print "deb", $0; print "deb-src", $0 }' <<<"$mirrors" >"$state/sources.list"
  if private_apt "$1" update --error-on=any; then
    touch "$state/updated"
  else
    [[ -f $state/updated ]] || die "cannot fetch Debian's package lists for $1"
    note "cannot refresh Debian's package lists for $1; using the old ones"
  fi
}
