#pragma once

#include <array>
#include <map>
#include <mutex>
#include <optional>
#include <stop_token>

#include "controller/controller.h"
#include "controller/reconciler.h"

namespace dray::controller {

inline constexpr std::array watched_kinds{
    api::Kind::Slice,       api::Kind::Claim,   api::Kind::Rule,     api::Kind::DeviceTaint, api::Kind::Patch,
    api::Kind::DeviceClass, api::Kind::Pod,     api::Kind::Budget,   api::Kind::Node,        api::Kind::DaemonSet,
    api::Kind::Revision,    api::Kind::Upgrade, api::Kind::Inventory};

/// The controller's thread. It lets the reconciler act only while this replica leads, every watch is up to date and
/// the cluster's features are known.
class Loop {
 public:
  Loop(Mailbox& mailbox, Outlet outlet, const Settings& settings, std::function<bool()> leading);

  void run(const std::stop_token& stop);

  /// From any thread. An error says which watch is not up to date.
  [[nodiscard]] Result<> readiness() const;

 private:
  void receive(std::vector<Message> messages);
  void on_health(const kube::WatchHealth& health);
  [[nodiscard]] Result<> check_watches() const;
  void doubt_features();
  void probe_features();

  Mailbox& mailbox_;
  Outlet outlet_;
  const Settings& settings_;
  std::function<bool()> leading_;
  Reconciler reconciler_;
  std::map<api::Kind, std::optional<Error>> problems_;

  std::optional<plan::Features> features_;
  bool has_rules_ = false;
  bool probing_ = false;
  /// Counts the reasons to doubt the features, so that the answer to an outdated probe is not believed.
  int doubts_ = 0;
  Time next_probe_;

  mutable std::mutex readiness_mutex_;
  Result<> readiness_;
};

}  // namespace dray::controller
