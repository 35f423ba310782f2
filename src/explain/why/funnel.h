#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "scheduler/requests.h"

namespace dray::explain {

/// One test of a funnel, and how many devices have passed it.
struct Stage {
  enum class Type : std::uint8_t {
    InClass,
    Selected,
    LargeEnough,
    Reachable,
    Untainted,
    Free,
    OnOneNode,
    Offered,
    Healthy
  };
  /// Scripts read these names in the JSON of `dray why`, so they must not change.
  static constexpr std::array<std::string_view, 9> type_names{
      "inClass", "selected", "largeEnough", "reachable", "untainted", "free", "onOneNode", "offered", "healthy"};

  Type type;
  std::size_t devices = 0;
  /// Why the other devices dropped out: "DeviceTaint/inc-4412", "web 5".
  std::vector<std::string> losses;
};

/// How many devices are left for one request after each test. A test that has no bearing on it is left out.
struct Funnel {
  /// "claim train-gpu"
  std::string claim;
  std::string request;
  /// A request names either a class, or the resource of a device plugin.
  std::string device_class;
  std::string resource;
  /// Nothing for allocationMode All.
  std::optional<std::int64_t> count;
  std::vector<Stage> stages;

  /// "24 in class → 8 match selectors → 7 untainted (DeviceTaint/inc-4412) → 0 free (web 5, ml 2)"
  [[nodiscard]] std::string text() const;
};

/// `usable` are the nodes that nothing but devices keeps the pod from. Those without a selected device may be left out.
[[nodiscard]] Funnel funnel_of(const scheduler::RequestInfo& request, const scheduler::Snapshot& snapshot,
                               std::span<const scheduler::NodeInfo> usable);

}  // namespace dray::explain
