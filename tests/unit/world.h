#pragma once

#include <string>
#include <vector>

#include "fleet/view.h"
#include "plan/taint.h"
#include "plan/write.h"
#include "support/builders.h"

namespace dray::test {

/// A fleet whose plans are carried out on the spot, for testing decisions. It schedules and evicts nothing.
class World {
 public:
  explicit World(plan::Features offered = {}, plan::Limit limit = {100}, std::size_t max_overlays = 100)
      : features(offered), coverage_(limit, max_overlays) {}

  template <class... Objects>
  void put(Objects... objects) {
    apply({api::Object(std::move(objects))...});
  }
  /// Puts the objects of a YAML text.
  void load(std::string_view yaml);
  void remove(api::Kind kind, const std::string& name);
  void apply(std::vector<api::Update> updates);
  /// A pod with a claim of its own.
  void run_pod(api::Pod pod, std::string_view device);
  void pass(Duration time);

  void perform(const plan::Write& write);
  /// Performs every planned write until none is left, and returns them in order.
  std::vector<plan::Write> settle();

  [[nodiscard]] plan::Situation situation() const { return {fleet, coverage_, features, setbacks, now}; }
  [[nodiscard]] plan::TaintPlan plan_of(const std::string& taint) const;
  /// The reason of a stored condition, after "!" if it is false.
  [[nodiscard]] std::string condition(const std::string& name, std::string_view type) const;
  [[nodiscard]] const fleet::Pool& pool(const std::string& name) const { return fleet.pools().at({driver, name}); }
  [[nodiscard]] fleet::DeviceView view(std::string_view device) const;
  /// The names of a pool's devices that a scheduler could allocate, going by slices and rules alone.
  [[nodiscard]] std::vector<std::string> offered(const std::string& pool_name) const;

  fleet::Fleet fleet;
  plan::Features features;
  plan::Setbacks setbacks;
  api::Provenance provenance;
  Time now = start_of_test;

 private:
  [[nodiscard]] std::vector<plan::Write> next_writes() const;

  plan::Coverage coverage_;
};

}  // namespace dray::test
