#include "support/simulated_agent.h"

#include "kube/read.h"
#include "kube/write.h"
#include "os/clock.h"

namespace dray::test {

api::HealthReport health_report(const std::string& node, int cards) {
  api::HealthReport report{.meta = {.name = node},
                           .status = {.boot_id = "boot", .allows_reset = true, .allows_reboot = true}};
  for (int index = 0; index < cards; ++index)
    report.status.cards.push_back({.id = fmt::format("GPU-{}-{}", node, index)});
  return report;
}

api::CardFault xid_fault(int xid, api::FaultAction action, Time since) {
  return {.code = fmt::format("xid-{}", xid), .message = fmt::format("XID {}", xid), .action = action, .since = since};
}

void carry_out(const api::RepairOrder& order, api::HealthReport& report) {
  report.status.answer = {.order = order.id, .state = api::OrderState::Done};
  if (order.step == api::Step::Reboot && report.status.boot_id == order.boot_id) report.status.boot_id += "+";
  for (api::CardHealth& card : report.status.cards) {
    if (order.step == api::Step::Reboot && card.fault) card.fault->action = api::FaultAction::None;
    if (order.step == api::Step::Verify && card.id == order.card) card.fault.reset();
  }
}

void simulate_agents(const kube::Config& config, const std::stop_token& stop) {
  kube::Client client(config, {});
  while (os::sleep_for(std::chrono::milliseconds(300), stop)) {
    for (api::Object& each : kube::list(client, {.kind = api::Kind::HealthReport}).value_or(kube::Listed{}).objects) {
      auto& report = std::get<api::HealthReport>(each);
      const auto node = kube::get(client, {api::Kind::Node, report.meta.ref()});
      const auto record = node ? api::operation_record_of(api::meta_of(*node)) : std::nullopt;
      const auto order = record ? api::order_in(*record) : std::nullopt;
      if (!order || (report.status.answer && report.status.answer->order == order->id)) continue;
      carry_out(*order, report);
      std::ignore = kube::put(client, report);
    }
  }
}

}  // namespace dray::test
