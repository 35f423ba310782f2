#pragma once

#include <memory>
#include <ostream>
#include <string>
#include <thread>
#include <vector>

#include "api/encoding/json.h"
#include "kube/client.h"
#include "support/process.h"

namespace dray::test {

/// The arguments of scripts/control-plane, and how to run dray there.
struct Profile {
  const char* features;
  const char* version;
  /// For the controller.
  const char* flag = "--use-rules";

  friend std::ostream& operator<<(std::ostream& out, const Profile& p) { return out << p.features << " " << p.version; }
};

/// A real etcd, API server, scheduler and controller manager, with a simulated kubelet.
class ControlPlane {
 public:
  /// Starts it on first use. It runs until the test program ends, however that happens.
  [[nodiscard]] static ControlPlane& with(const Profile& profile);

  explicit ControlPlane(const Profile& profile);

  [[nodiscard]] std::string file(std::string_view name) const {
    return scratch_.path("plane") + "/" + std::string(name);
  }
  [[nodiscard]] const kube::Config& config() const { return config_; }
  [[nodiscard]] kube::Client& client() const { return *client_; }

  [[nodiscard]] Outcome kubectl(std::vector<std::string> arguments, std::string_view input = "") const;
  /// Runs a shell command as the admin, with dray and kubectl on its PATH.
  [[nodiscard]] std::unique_ptr<Process> start_shell(const std::string& command) const;
  /// Creates the objects in a YAML text; a failure ends the test.
  void create(std::string_view yaml) const;
  /// The CRDs, and the chart's service accounts, roles and policies.
  void install();
  /// A kubeconfig of dray-controller, dray-agent, dray-cleanup or dray-operator. An agent's names its node.
  [[nodiscard]] std::string kubeconfig_of(const std::string& account, const std::string& node = "");

  /// The writes so far by dray's accounts and the user "dray".
  [[nodiscard]] std::vector<json::value> audit_log() const;
  /// "create pods/eviction", for each of those other than dry runs, reviews, leases and inventories.
  [[nodiscard]] std::vector<std::string> writes() const;

  /// Deletes whatever a test may have made.
  void reset() const;

 private:
  void install_accounts();

  Scratch scratch_;
  Undertaker undertaker_;
  kube::Config config_;
  std::unique_ptr<kube::Client> client_;
  std::jthread kubelet_;
  /// Nothing until they have been tried.
  std::optional<bool> has_accounts_;
};

}  // namespace dray::test
