#include "agent/node_requests.h"

#include "vendors/plugin_labels.h"

namespace dray::agent {
namespace {

bool do_others_need_cards(const api::Meta& node) {
  const auto is_paused = [](const auto& label) {
    return label.second.ends_with("paused-for-mig-change") || label.second.ends_with("paused-for-vgpu-change");
  };
  // gpu-operator's label for the daemons of other parties, which NVSentinel turns off for a reset.
  return std::ranges::any_of(node.labels, is_paused) || node.label("nvidia.com/gpu.deploy.client") == "false" ||
         node.label("nvidia.com/gpu.workload.config") == "vm-passthrough";
}

}  // namespace

NodeRequests requests_of(const api::Node& node) {
  const auto record = api::operation_record_of(node.meta);
  const vendors::Vendor* nvidia = vendors::vendor_of_resource("nvidia.com/gpu");
  return {.order = record ? api::order_in(*record) : std::nullopt,
          .others_need_cards = do_others_need_cards(node.meta),
          .labelled_cards = nvidia ? vendors::PluginLabels(*nvidia, node.meta.labels).card_count() : 0};
}

plan::DriverWork driver_work_for_agent(const api::Node& node) {
  const auto record = api::operation_record_of(node.meta);
  return record && record->repair ? plan::DriverWork::Repairing : plan::driver_work_on(node);
}

}  // namespace dray::agent
