#include "cli/top/agents.h"

#include <atomic>
#include <thread>

#include "base/lookup.h"
#include "base/text.h"
#include "cli/output/spinner.h"
#include "os/clock.h"

namespace dray::cli {
namespace {

using Cards = std::vector<explain::CardUsage>;

constexpr std::size_t most_agents_at_once = 64;

/// Only a node's own agent can write its HealthReport, so no other pod can pass for that agent.
Result<api::AgentEndpoint> agent_of(const fleet::Fleet& fleet, const std::string& name) {
  const api::HealthReport* report = find_in(fleet.health_reports(), name);
  if (!report) return fail(Fault::NotFound, "no dray-agent reports on it; for dcgm-exporter, use --prometheus");
  if (!report->status.agent) return fail(Fault::NotFound, "its agent runs in no pod, so only --prometheus can show it");
  if (const api::Node* node = find_in(fleet.nodes(), name); node && !node->ready)
    return fail(Fault::Unavailable, "it is not ready");
  return *report->status.agent;
}

std::unexpected<Error> refusal_of(const kube::HttpResponse& response, const api::AgentEndpoint& agent) {
  const Error error = kube::error_from_status(response.status, response.body);
  switch (error.fault) {
    case Fault::Unauthenticated:
      return fail(Fault::Rejected,
                  "its agent asks for a password, which the API server does not pass on; use --prometheus");
    case Fault::Forbidden:
      return fail(Fault::Forbidden,
                  "reading the agents needs the permission to get pods/proxy in namespace {}, which the chart's role "
                  "dray-top there grants; or use --prometheus",
                  agent.pod.ns);
    case Fault::NotFound:
      return fail(Fault::NotFound, "its agent's pod is gone");
    default:
      return fail(Fault::Unavailable, "the API server cannot reach its agent: {}", error.message);
  }
}

Result<Cards> ask_agent(kube::Client& client, const fleet::Fleet& fleet, const std::string& node, Duration timeout) {
  const api::AgentEndpoint agent = DRAY_TRY(agent_of(fleet, node));
  const os::Steady::time_point deadline = os::Steady::now() + timeout;
  const auto response = client.get_from_pod({agent.pod, agent.port, agent.uses_tls, "/usage"}, timeout);
  if (!response && os::Steady::now() >= deadline)
    return fail(Fault::Unavailable, "its agent did not answer within {}", format_duration(timeout));
  if (!response) return std::unexpected(response.error());
  if (!response->ok()) return refusal_of(*response, agent);
  const auto series = DRAY_TRY(within("its agent's page cannot be read", api::parse_metrics_page(response->body)));
  Cards cards = explain::cards_in(series, node);
  if (cards.empty()) return fail(Fault::NotFound, "its agent reads no GPU at present (see the agent's log)");
  return cards;
}

}  // namespace

Result<FleetUsage> ask_agents(kube::Client& client, const fleet::Fleet& fleet, const api::Named<GpuNode>& nodes,
                              Duration timeout) {
  std::vector<std::string> names;
  for (const auto& [name, node] : nodes) names.push_back(name);
  std::vector<Result<Cards>> answers(names.size());
  {
    const Spinner spinner("asking the agents");
    std::atomic<std::size_t> next = 0;
    std::vector<std::jthread> askers(std::min(names.size(), most_agents_at_once));
    std::ranges::generate(askers, [&] {
      return std::jthread([&] {
        for (std::size_t at = next++; at < names.size(); at = next++)
          answers[at] = ask_agent(client, fleet, names[at], timeout);
      });
    });
  }
  FleetUsage usage;
  for (std::size_t at = 0; at < names.size(); ++at) {
    if (answers[at]) {
      std::ranges::move(*answers[at], std::back_inserter(usage.cards));
    } else {
      usage.silent_nodes.emplace(names[at], answers[at].error().message);
    }
  }
  const auto* forbidden =
      find_by(answers, true, [](const auto& answer) { return failed_with(answer, Fault::Forbidden); });
  if (forbidden && usage.cards.empty()) return std::unexpected(forbidden->error());
  return usage;
}

}  // namespace dray::cli
