#include "os/system_authorities.h"

#include <array>

namespace dray::os {
namespace {

std::string first_installed_bundle(const std::filesystem::path& root) {
  constexpr std::array bundles{
      "etc/ssl/certs/ca-certificates.crt",                 // Debian, Ubuntu, Arch, Alpine
      "etc/pki/tls/certs/ca-bundle.crt",                   // RHEL, Fedora, Amazon Linux
      "etc/ssl/ca-bundle.pem",                             // SUSE
      "etc/pki/ca-trust/extracted/pem/tls-ca-bundle.pem",  // RHEL and Fedora without the link above
      "etc/ssl/cert.pem",                                  // Alpine
  };
  for (const char* bundle : bundles) {
    std::error_code error;
    if (std::filesystem::is_regular_file(root / bundle, error)) return root / bundle;
  }
  return "";
}

}  // namespace

SystemAuthorities find_system_authorities(const Environment& environment, const std::filesystem::path& root) {
  SystemAuthorities found{.bundle = environment["SSL_CERT_FILE"], .folders = environment["SSL_CERT_DIR"]};
  if (found.bundle.empty()) found.bundle = first_installed_bundle(root);
  if (found.folders.empty()) found.folders = root / "etc/ssl/certs";
  return found;
}

}  // namespace dray::os
