#pragma once

// What `dray why` reports.

#include <array>
#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "explain/why/funnel.h"
#include "explain/why/nearest_miss.h"
#include "scheduler/obstacle.h"

namespace dray::explain {

using scheduler::Obstacle;

enum class Answer : std::uint8_t { Allocated, Fits, DoesNotFit, Unknown };

/// Scripts read these names in the JSON of `dray why`, so they must not change.
inline constexpr std::array<std::string_view, 4> answer_names{"Allocated", "Fits", "DoesNotFit", "Unknown"};

[[nodiscard]] inline std::string_view name_of(Answer answer) { return answer_names.at(std::to_underlying(answer)); }

struct Explanation {
  api::ObjectId subject;
  Answer answer = Answer::Unknown;
  /// One sentence, in which "it" is the subject.
  std::string summary;
  /// The nodes on which the subject is, or would fit, and its devices on the first of those.
  std::vector<std::string> nodes;
  std::vector<api::DeviceKey> devices;
  std::vector<Funnel> funnels;
  /// The nodes that the subject cannot use whatever their devices, by reason.
  api::Named<std::vector<std::string>> unusable_nodes;
  /// What is in the way on every node.
  std::vector<Obstacle> obstacles;
  std::optional<NearestMiss> nearest_miss;
  std::vector<std::string> notes;

  /// `obstacles`, followed by those of the nearest miss.
  [[nodiscard]] std::vector<Obstacle> all_obstacles() const;

  /// Makes the answer DoesNotFit, for obstacles that come before any that are known so far.
  void hold_back(std::string reason, std::span<const Obstacle> first);
  /// Makes the answer Unknown.
  void withdraw(std::string reason);
  /// Keeps the answer Fits, but no longer says that devices are not the obstacle.
  void qualify_fit(std::string_view doubt);
};

}  // namespace dray::explain
