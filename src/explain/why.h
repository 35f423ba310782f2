#pragma once

#include <optional>
#include <string>
#include <vector>

#include "explain/funnel.h"
#include "explain/near_miss.h"

namespace dray::explain {

enum class Answer : std::uint8_t { Allocated, Fits, DoesNotFit, Unknown };

/// A public interface.
inline constexpr std::array<std::string_view, 4> answer_names{"Allocated", "Fits", "DoesNotFit", "Unknown"};

struct Explanation {
  api::ObjectId subject;
  Answer answer = Answer::Unknown;
  /// One sentence.
  std::string summary;
  /// Where it is, or would fit, and its devices on the first of those.
  std::vector<std::string> nodes;
  std::vector<api::DeviceKey> devices;
  std::vector<Funnel> funnels;
  /// The nodes that it cannot use whatever their devices, by reason.
  api::Named<std::vector<std::string>> unusable_nodes;
  /// What is in the way everywhere.
  std::vector<Obstacle> obstacles;
  std::optional<NearMiss> nearest_miss;
  std::vector<std::string> notes;
};

/// For a pod, a claim or a claim template.
[[nodiscard]] Result<Explanation> why(const fleet::Fleet& fleet, const api::Provenance& provenance,
                                      const api::ObjectId& subject, Time now);

}  // namespace dray::explain
