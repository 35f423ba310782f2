#pragma once

#include <optional>
#include <string>
#include <vector>

#include "explain/demand.h"

namespace dray::explain {

struct Stage {
  enum class Type : std::uint8_t { InClass, Selected, LargeEnough, Reachable, Untainted, Free, OnOneNode };
  /// A public interface.
  static constexpr std::array<std::string_view, 7> type_names{"inClass",   "selected", "largeEnough", "reachable",
                                                              "untainted", "free",     "onOneNode"};

  Type type;
  std::size_t devices = 0;
  /// Where the others went: "DeviceTaint/inc-4412", "web 5".
  std::vector<std::string> losses;
};

/// How many devices are left for one request after each test. A test that has no bearing on it is left out.
struct Funnel {
  std::string need;
  std::string request;
  std::string device_class;
  /// Nothing for mode All.
  std::optional<std::int64_t> count;
  std::vector<Stage> stages;

  /// "24 in class → 8 match selectors → 7 untainted (DeviceTaint/inc-4412) → 0 free (web 5, ml 2)"
  [[nodiscard]] std::string text() const;
};

/// `usable` are the nodes that nothing but devices keeps the pod from.
[[nodiscard]] Funnel funnel_of(const Want& want, const Supply& supply, std::span<const Site> usable);

}  // namespace dray::explain
