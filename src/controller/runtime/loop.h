#pragma once

#include <functional>
#include <optional>
#include <stop_token>
#include <vector>

#include "controller/runtime/api_writer.h"
#include "controller/runtime/feature_prober.h"
#include "controller/runtime/health.h"
#include "controller/runtime/manager.h"
#include "controller/runtime/watches.h"

namespace dray::controller {

/// The controllers' thread. It lets them act only while this replica leads, every watch is up to date and the
/// cluster's features are known.
class Loop {
 public:
  Loop(const MakeControllers& make_controllers, const Settings& settings, kube::Client& client, Mailbox& mailbox,
       telemetry::Metrics& metrics, Health& health, std::function<bool()> is_leader);
  Loop(const Loop&) = delete;
  Loop& operator=(const Loop&) = delete;
  ~Loop() { workers_.stop(); }

  /// Once it returns, nothing is written any more.
  void run(const std::stop_token& stop);

 private:
  /// Returns when to make the next pass even if nothing arrives.
  [[nodiscard]] std::optional<Time> act_if_allowed();
  [[nodiscard]] api::Features choose_features(api::Features served);
  void receive(std::vector<Message> messages);
  void on_health(const kube::WatchHealth& health, std::vector<api::Update>& updates);

  const Settings& settings_;
  Mailbox& mailbox_;
  telemetry::Metrics& metrics_;
  Health& health_;
  std::function<bool()> is_leader_;
  Workers workers_;
  ApiWriter writer_;
  FeatureProber prober_;
  WatchStatus watches_;
  Manager manager_;
  bool was_leader_ = false;
  /// What the controllers act with, as it has been logged; nothing until the next probe's answer has been.
  std::optional<api::Features> features_;
};

}  // namespace dray::controller
