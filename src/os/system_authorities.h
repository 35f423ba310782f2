#pragma once

#include <filesystem>
#include <string>

#include "os/environment.h"

namespace dray::os {

/// Where this machine keeps the certificate authorities that it trusts.
struct SystemAuthorities {
  std::string bundle;   ///< A PEM file; empty if the machine has none.
  std::string folders;  ///< Folders of certificates under OpenSSL's hashed names, separated by colons.

  /// The bundle as libcurl and OpenSSL take it.
  [[nodiscard]] const char* bundle_or_null() const { return bundle.empty() ? nullptr : bundle.c_str(); }
};

/// Looks where kubectl does: in SSL_CERT_FILE and SSL_CERT_DIR, or else in each distribution's place under `root`.
/// The libraries' own defaults are those of the distribution that built them.
[[nodiscard]] SystemAuthorities find_system_authorities(const Environment& environment,
                                                        const std::filesystem::path& root = "/");

}  // namespace dray::os
