#pragma once

#include <string>
#include <vector>

#include "api/write.h"
#include "fleet/view.h"
#include "plan/taint/status.h"
#include "support/builders.h"

namespace dray::test {

/// What a cluster may offer to enforce a taint with.
inline constexpr api::Features hiding_overlays{.server_minor = 34};
inline constexpr api::Features tainting_overlays{.slice_taints = true, .per_device_nodes = true, .server_minor = 36};
inline constexpr api::Features taint_rules{.rules = true, .slice_taints = true, .server_minor = 34};

/// The pod after a SetPodDeadline.
[[nodiscard]] api::Pod with_deadline(api::Pod pod, std::optional<Time> deadline);

/// A fleet whose plans are carried out on the spot, for testing decisions. It schedules and evicts nothing.
class World {
 public:
  explicit World(api::Features offered = {}, plan::Limit limit = {100}, std::size_t max_overlays = 100)
      : features(offered), coverage_(limit, max_overlays) {}

  template <class... Objects>
  void put(Objects... objects) {
    apply({api::Object(std::move(objects))...});
  }
  /// Puts the objects of a YAML text.
  void load(std::string_view yaml);
  void remove(api::Kind kind, const std::string& name);
  void apply(std::vector<api::Update> updates);
  /// Puts a pod, and a claim of its own that is allocated to the device.
  void run_pod(api::Pod pod, std::string_view device);
  void pass(Duration time);

  void perform(const api::Write& write);
  /// Performs every planned write until none is left, and returns them in order.
  std::vector<api::Write> settle();

  [[nodiscard]] plan::Context context() const { return {fleet, coverage_, features, now}; }
  [[nodiscard]] plan::TaintPlan plan_of(const std::string& taint) const;
  /// The reason of a stored condition, after "!" if it is false.
  [[nodiscard]] std::string condition(const std::string& name, std::string_view type) const;
  [[nodiscard]] const fleet::Pool& pool(const std::string& name) const { return fleet.pools().at({driver, name}); }
  [[nodiscard]] fleet::DeviceView view(std::string_view device) const;
  [[nodiscard]] std::vector<fleet::DeviceView> views() const;
  /// The names of a pool's devices that a scheduler could allocate, going by slices and rules alone.
  [[nodiscard]] std::vector<std::string> offered(const std::string& pool_name) const;

  fleet::Fleet fleet;
  api::Features features;
  plan::WriteErrors<api::PoolKey> overlay_errors;
  plan::RefusedPatches refused_patches;
  plan::WriteErrors<std::string> rule_errors;
  plan::WriteErrors<std::string> node_errors;
  plan::EvictionRefusals refusals;
  api::Provenance provenance;
  Time now = start_of_test;

 private:
  [[nodiscard]] std::vector<api::Write> next_writes() const;

  plan::Coverage coverage_;
};

}  // namespace dray::test
