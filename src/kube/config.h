#pragma once

#include <cstdint>
#include <filesystem>
#include <optional>
#include <string>
#include <vector>

#include "api/meta.h"
#include "base/result.h"
#include "kube/host.h"

namespace dray::kube {

/// Where the API server is and how to recognise it.
struct Endpoint {
  std::string url;
  std::string ca_pem;  ///< Empty for the system's authorities.
  bool skip_verification = false;
  std::string tls_server_name;
  std::string proxy;  ///< Empty for a direct connection.
};

/// A program that prints credentials, as EKS, GKE and AKS use.
struct ExecPlugin {
  enum class Interactive : std::uint8_t { Never, IfAvailable, Always };

  std::string api_version;
  Program program;
  Interactive interactive = Interactive::IfAvailable;
  std::string install_hint;
  bool wants_cluster_info = false;
  api::Unmodelled cluster_config;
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
  std::vector<std::string> as_groups;
};

struct Config {
  Endpoint endpoint;
  Identity identity;
  std::string ns = "default";
};

struct ConfigFlags {
  std::string kubeconfig;
  std::string context;
  std::string as_user;
  std::vector<std::string> as_groups;
  std::filesystem::path service_account = "/var/run/secrets/kubernetes.io/serviceaccount";
};

/// From --kubeconfig, else the files in KUBECONFIG, merged so that the first to set something wins, else
/// ~/.kube/config, else the pod's service account.
[[nodiscard]] Result<Config> load_config(const ConfigFlags& flags, const Environment& environment);

}  // namespace dray::kube
