#include "agent/board.h"

#include "telemetry/log.h"

namespace dray::agent {
namespace {

constexpr telemetry::Gauge source_gauge{"dray_agent_source_up",
                                        "1 while something that the agent reads or writes works."};

}  // namespace

void Source::set(const std::optional<Error>& problem) {
  board_.metrics.set(source_gauge, {{"source", name_}}, problem ? 0 : 1);
  const std::optional<Fault> fault = problem ? std::optional(problem->fault) : std::nullopt;
  if (std::exchange(fault_, fault) == fault) return;
  if (problem) {
    log::warn("{}: {}; {}", name_, problem->message, consequence_);
  } else {
    log::info("{}: works again", name_);
  }
}

}  // namespace dray::agent
