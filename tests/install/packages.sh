#!/usr/bin/env bash
# The .deb, the tarball and cmake --install.
# shellcheck source=tests/install/common.sh
source "$(dirname "$0")/common.sh"

have dpkg || skip "packages are made on Debian"
need_packages groff-base
build_portable
DRAY_RELEASE_URL=https://example.com/dray/ "$root/scripts/package" "$build" dist deb tarball
version=$("$build/bin/dray" version)
(cd dist && sha256sum --check --quiet SHA256SUMS)

# Each flag and example in the help must be in the page.
documents() {
  local page line help
  page=$(groff -man -Tascii -ww -P-cbou -rLL=300n "$1" 2>warnings)
  equal "groff's warnings" "" "$(<warnings)"
  help=$("${@:2}" --help)
  while read -r line; do
    [[ $page == *"$line"* ]] || fail "$1 lacks '$line'"
  done < <(grep -oE '^  dray.*|--[a-z-]+' <<<"$help")
}

step "the .deb needs only libc, libcurl, simdjson, OpenSSL and time zones, and has the plugin, completions and a man page"
equal Depends "libc6, libcurl4, libsimdjson14, libssl3, tzdata" "$(dpkg-deb --field dist/*.deb Depends | sed 's/ ([^)]*)//g')"
dpkg-deb --extract dist/*.deb deb
says "$version" deb/usr/bin/kubectl-dray version
says cordon deb/usr/bin/kubectl_complete-dray cord
says "-F _dray" bash -c 'source deb/usr/share/bash-completion/completions/dray && complete -p dray'
says "#compdef dray" cat deb/usr/share/zsh/vendor-completions/_dray
says "complete -c dray" cat deb/usr/share/fish/vendor_completions.d/dray.fish
gunzip deb/usr/share/man/man1/dray.1.gz
for command in get drain controller; do documents deb/usr/share/man/man1/dray.1 deb/usr/bin/dray "$command"; done

step "the Krew manifest describes the tarball"
tarball=$(basename dist/*.tar.gz)
says "uri: https://example.com/dray/$tarball" cat dist/dray.yaml
says "sha256: $(sha256sum <"dist/$tarball" | cut -d' ' -f1)" cat dist/dray.yaml
mkdir tarball
tar --extract --file "dist/$tarball" --directory tarball
equal "links, which Krew refuses" "" "$(find tarball -type l)"
says "$version" tarball/bin/dray version

step "with a second architecture's tarball, it has both platforms"
cp --recursive dist both
echo other >"both/${tarball%_*}_riscv64.tar.gz"
"$root/packaging/krew-manifest" both "${version#* }" >both/dray.yaml
says "arch: $(dpkg --print-architecture)}" cat both/dray.yaml
says "sha256: $(sha256sum <<<other | cut -d' ' -f1)" grep -A2 "arch: riscv64}" both/dray.yaml

step "the tarball's dray needs no library, and comes with the licences of those inside it"
equal "the loader and the libraries" "" "$(readelf --program-headers --dynamic tarball/bin/dray | grep -E 'INTERP|NEEDED')"
for source in abseil boost1.81 cli11 curl fmtlib gcc-12 glibc libxcrypt libyaml nghttp2 openssl re2 simdjson spdlog zlib; do
  says "  $source=" cat tarball/licenses/README
  [[ -s tarball/licenses/$source.copyright ]] || fail "the tarball lacks the licence of $source"
done
says "GNU LESSER GENERAL PUBLIC LICENSE" cat tarball/licenses/common-licenses/LGPL-2.1

step "cmake --install puts the same files in place, and the agent"
DESTDIR=$work/installed cmake --install "$build" --prefix /opt/dray >/dev/null
diff --recursive tarball/share installed/opt/dray/share --exclude dray-agent.1
says "$version" installed/opt/dray/bin/kubectl-dray version
documents installed/opt/dray/share/man/man1/dray-agent.1 installed/opt/dray/bin/dray-agent
