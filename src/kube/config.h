#pragma once

#include <cstdint>
#include <filesystem>
#include <optional>
#include <string>
#include <vector>

#include "api/meta.h"
#include "base/result.h"
#include "os/environment.h"
#include "os/subprocess.h"

namespace dray::kube {

/// Where the API server is and how to recognise it.
struct Endpoint {
  std::string url;
  std::string ca_pem;  ///< Empty to trust the system's certificate authorities.
  bool skip_verification = false;
  std::string tls_server_name;
  std::string proxy;  ///< Empty for a direct connection.
  /// The server is not asked to gzip its answers.
  bool disables_compression = false;
  /// What messages call a server that is not the API server, such as "Prometheus".
  std::string other_name;
};

/// A program that prints credentials, as EKS, GKE and AKS use.
struct ExecPlugin {
  enum class Interactive : std::uint8_t { Never, IfAvailable, Always };

  std::string api_version;
  os::Program program;
  Interactive interactive = Interactive::IfAvailable;
  std::string install_hint;
  bool wants_cluster_info = false;
  api::UnknownFields cluster_config;
};

/// A fixed secret, or a file that is read again from time to time because it may be rotated.
struct Secret {
  std::string value;
  std::filesystem::path file;
};

struct Identity {
  Secret token;
  Secret certificate;
  Secret key;
  std::string username;
  std::string password;
  std::optional<ExecPlugin> plugin;
  std::string as_user;
  std::string as_uid;
  std::vector<std::string> as_groups;
  api::Named<std::vector<std::string>> as_user_extra;
};

struct Config {
  Endpoint endpoint;
  Identity identity;
  std::string ns = "default";
};

/// Each field is kubectl's flag of that name, and overrides the kubeconfig unless it is empty.
struct ConfigFlags {
  std::string kubeconfig;
  std::string context;
  std::string cluster;
  std::string user;
  std::string server;
  std::string certificate_authority;
  std::string token;
  std::string as_user;
  std::string as_uid;
  std::vector<std::string> as_groups;
  std::filesystem::path service_account = "/var/run/secrets/kubernetes.io/serviceaccount";
};

/// Loads the first of these that there is: --kubeconfig, the files in KUBECONFIG (where the first to set a value wins),
/// ~/.kube/config, and the pod's service account. With --server, no kubeconfig is needed.
[[nodiscard]] Result<Config> load_config(const ConfigFlags& flags, const os::Environment& environment);

}  // namespace dray::kube
