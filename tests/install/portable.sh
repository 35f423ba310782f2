#!/usr/bin/env bash
# The tarball's dray, alone in a root folder that is empty or set up as on other distributions, against a control plane.
# shellcheck source=tests/install/common.sh
source "$(dirname "$0")/common.sh"

have dpkg || skip "packages are made on Debian"
unshare --map-root-user true || skip "changing the root folder needs a user namespace"
build_portable
"$root/scripts/package" "$build" dist tarball
mkdir machine
tar --extract --file dist/*.tar.gz --directory machine --strip-components 1 bin/dray

# Usage: alone [NAME=VALUE...] /dray ARGUMENT...
alone() {
  local variables=()
  while [[ $1 == *=* ]]; do variables+=("$1") && shift; done
  env --ignore-environment "${variables[@]}" "$(command -v unshare)" --map-root-user --root machine "$@"
}
put() { install -D --mode 644 /dev/stdin "machine/$1"; }

step "it runs with no other file"
says "$("$build/bin/dray" version)" alone /dray version

step "it reaches an API server by the name localhost, over TLS"
start_plane plain
kubectl create -f - >/dev/null <<END
apiVersion: v1
kind: Node
metadata: {name: gpu-node}
status: {capacity: {nvidia.com/gpu: 2}, allocatable: {nvidia.com/gpu: 2}}
END
# The server's certificate has the names of its Service, but not localhost.
kubectl config view --flatten | sed -E 's|^( *)(server: https://)127.0.0.1|\1tls-server-name: kubernetes\n\1\2localhost|' | put with-ca
sed /certificate-authority/d machine/with-ca | put without-ca
says gpu-node alone /dray get --kubeconfig /with-ca

step "without a CA in the kubeconfig, it trusts those of the machine"
refused "SSL certificate problem" alone /dray get --kubeconfig /without-ca
for bundle in etc/ssl/certs/ca-certificates.crt etc/pki/tls/certs/ca-bundle.crt etc/ssl/ca-bundle.pem etc/ssl/cert.pem; do
  put "$bundle" <plane/certs/apiserver.crt
  says gpu-node alone /dray get --kubeconfig /without-ca
  rm "machine/$bundle"
done
put own.pem <plane/certs/apiserver.crt
says gpu-node alone SSL_CERT_FILE=/own.pem /dray get --kubeconfig /without-ca

step "with a CA in the kubeconfig, it trusts no other"
put other-ca.pem <plane/client-ca.crt
refused "SSL certificate problem" alone SSL_CERT_FILE=/own.pem /dray get --kubeconfig /without-ca --certificate-authority /other-ca.pem

step "it finds a name in /etc/hosts, whichever plugins nsswitch.conf names"
put etc/hosts <<<"127.0.0.1 kubernetes.default.svc"
put etc/nsswitch.conf <<<"hosts: resolve [UNAVAIL=return] files"
kubectl config view --flatten | sed 's|//127.0.0.1:|//kubernetes.default.svc:|' | put by-name
says gpu-node alone /dray get --kubeconfig /by-name

step "it loads no provider that openssl.cnf names"
put usr/lib/ssl/openssl.cnf <<END
openssl_conf = init
[init]
alg_section = algorithms
providers = providers
[algorithms]
default_properties = fips=yes
[providers]
fips = fips
[fips]
activate = 1
END
says gpu-node alone /dray get --kubeconfig /with-ca
