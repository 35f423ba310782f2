#pragma once

#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <vector>

#include "controller/runtime/controller.h"
#include "controller/settings.h"

namespace dray::controller {

/// In the order in which they run.
using Controllers = std::vector<std::unique_ptr<Controller>>;
using MakeControllers = std::function<Controllers(const Runtime&, const Settings&)>;

/// Owns the cluster's state, and runs the controllers on it. It has no thread, socket or clock of its own.
class Manager {
 public:
  Manager(const MakeControllers& make_controllers, const Settings& settings, Clock clock, Writer& writer,
          telemetry::Metrics& metrics, std::function<void()> recheck_features);
  Manager(const Manager&) = delete;
  Manager& operator=(const Manager&) = delete;
  ~Manager() = default;

  void apply(std::vector<api::Update> updates);
  void set_absent(api::Kind kind, bool is_absent);

  /// Acts on all that is out of date. Returns when to call it again even if nothing arrives.
  [[nodiscard]] std::optional<Time> run(api::Features features);

  /// Withdraws the evictions that are waiting, because what they were decided on may no longer be true.
  void suspend();

  void measure() const;

 private:
  void note_echo(const api::Update& update);
  void note_allocation_time(api::Update& update, Time now) const;
  [[nodiscard]] api::Features trusted_part_of(api::Features features);
  void publish(fleet::Changes objects, Time now);
  void publish_due(Time now);
  void enqueue_everything();

  Clock clock_;
  ClusterState state_;
  Evictor evictor_;
  Controllers controllers_;
  /// When each DeviceTaint next starts or expires, and when each node's planned order is due.
  std::map<api::ObjectId, Time> due_times_;
  bool distrusts_scheduler_ = false;
};

}  // namespace dray::controller
