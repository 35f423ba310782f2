#pragma once

#include <array>
#include <string>
#include <vector>

#include <fmt/format.h>

#include "explain/doctor/doctor.h"
#include "plan/recovery/watchdog.h"
#include "support/testing.h"
#include "support/world.h"

namespace dray::test {

/// A healthy cluster: two nodes of two GPUs, and one pod.
class Doctor : public testing::Test {
 protected:
  Doctor() {
    world.provenance = {.server_minor = 34, .taken = start_of_test, .has_controller = true};
    world.put(api::DeviceClass{{.name = "gpu"}}, node("n1"), node("n2"), slice("n1", gpus("n1", 2)),
              slice("n2", gpus("n2", 2)));
    world.run_pod(pod("a", "ca"), "n1/gpu-0");
  }

  /// "Fault Code subject: evidence | remedy $ command"
  [[nodiscard]] std::vector<std::string> findings() const {
    constexpr std::array severities{"Fault", "Warning", "Note"};
    std::vector<std::string> lines;
    for (const explain::Finding& each : explain::diagnose(world.fleet, world.provenance, world.now).findings) {
      lines.push_back(fmt::format("{} {} {}: {} | {}{}", severities.at(std::to_underlying(each.code.severity)),
                                  each.code.name, each.subject, each.evidence, each.remedy,
                                  each.command.empty() ? "" : " $ " + each.command));
    }
    return lines;
  }

  /// Lets the slice watchdog record what the node publishes.
  void take_inventory(const std::string& node) {
    for (const api::Write& write :
         plan::plan_watchdog(world.fleet, node, {}, plan::FleetLimit::HasRoom, world.now).writes)
      world.perform(write);
  }

  World world;
};

inline auto only(const std::string& start, const std::string& detail = "") {
  return ElementsAre(AllOf(StartsWith(start), HasSubstr(detail)));
}

/// Matches findings of which none has a command.
inline auto without_a_command() { return Each(Not(HasSubstr(" $ "))); }

}  // namespace dray::test
