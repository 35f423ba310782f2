#include "explain/why/explanation.h"

#include <fmt/core.h>

#include "base/text.h"

namespace dray::explain {

std::vector<Obstacle> Explanation::all_obstacles() const {
  std::vector<Obstacle> all = obstacles;
  if (nearest_miss) all.insert(all.end(), nearest_miss->obstacles.begin(), nearest_miss->obstacles.end());
  return all;
}

void Explanation::hold_back(std::string reason, std::span<const Obstacle> first) {
  if (answer == Answer::Fits)
    notes.push_back(fmt::format("apart from that, there is room on {}", counted(nodes.size(), "node")));
  withdraw(std::move(reason));
  answer = Answer::DoesNotFit;
  obstacles.insert(obstacles.begin(), first.begin(), first.end());
}

void Explanation::withdraw(std::string reason) {
  answer = Answer::Unknown;
  summary = std::move(reason);
  nodes.clear();
  devices.clear();
}

void Explanation::qualify_fit(std::string_view doubt) {
  summary = fmt::format("it finds free devices on {}, but {}", counted(nodes.size(), "node"), doubt);
}

}  // namespace dray::explain
