// Only the static dray has this file. A machine's configuration can tell glibc and OpenSSL to load shared libraries,
// which were built for that machine's own glibc and OpenSSL, and can crash a program that carries other versions.

#include <nss.h>
#include <openssl/crypto.h>

namespace {

/// It runs before main(), which the static dray shares with the ordinary one.
[[gnu::constructor]] void ignore_host_plugins() {
  // In place of nsswitch.conf. These two sources are built into glibc.
  __nss_configure_lookup("hosts", "files dns");
  OPENSSL_init_crypto(OPENSSL_INIT_NO_LOAD_CONFIG, nullptr);
}

}  // namespace
