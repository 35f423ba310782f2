#include "cli/top/usage_json.h"

#include <cmath>

#include "api/encoding/json.h"
#include "cli/output/json.h"

namespace dray::cli {
namespace {

using explain::UsageGrouping;
using explain::UsageRow;

constexpr std::array<std::string_view, 4> health_names{"Healthy", "Unknown", "Warning", "Fault"};

json::object subject_json(const UsageRow& row, UsageGrouping grouping) {
  if (const explain::CardUsage* card = row.card) {
    json::object out{{"node", card->node}, {"id", card->id}};
    if (card->index) out["index"] = *card->index;
    if (card->pci_address) out["pciAddress"] = card->pci_address->text();
    api::set_if_any(out, "model", json::string(card->model));
    return out;
  }
  if (grouping == UsageGrouping::Node)
    return {{"node", *row.nodes.begin()},
            {"gpus", row.gpus},
            {"held", row.lacks_pods ? json::value() : json::value(row.held)}};
  json::object out{{"namespace", row.owner.ns}};
  api::set_if_any(out, "pod", json::string(row.owner.name));
  out["nodes"] = api::array_of(row.nodes, std::identity{});
  out["gpus"] = row.gpus;
  return out;
}

/// Without a fraction where it has none, and to three decimals otherwise.
json::value number_json(double number) {
  const double rounded = std::round(number * 1000) / 1000;
  const bool is_whole = rounded == std::trunc(rounded) && std::abs(rounded) < 1e18;
  return is_whole ? json::value(static_cast<std::int64_t>(rounded)) : json::value(rounded);
}

json::object usage_row_json(const UsageRow& row, UsageGrouping grouping) {
  json::object out = subject_json(row, grouping);
  json::array partial;
  const auto set = [&](std::string_view name, const explain::Figure& figure) {
    out[name] = figure.value ? number_json(*figure.value) : json::value();
    if (figure.is_partial) partial.emplace_back(name);
  };
  set("utilization", row.utilization);
  set("memoryUsedBytes", row.memory_used);
  set("memoryTotalBytes", row.memory_total);
  set("powerWatts", row.power);
  set("temperatureCelsius", row.temperature);
  api::set_if_any(out, "partial", std::move(partial));
  out["idleSeconds"] =
      row.idle ? json::value(std::chrono::floor<std::chrono::seconds>(*row.idle).count()) : json::value();
  out["idleGpus"] = row.idle ? json::value(row.idle_gpus) : json::value();
  out["health"] = health_names.at(std::to_underlying(row.health.health));
  api::set_if_any(out, "healthCode", json::string(row.health.code));
  if (row.lacks_pods) {
    out["pods"] = nullptr;
  } else if (grouping != UsageGrouping::Pod) {
    out["pods"] = api::array_of(
        row.pods, [](const api::ObjectRef& pod) { return json::object{{"namespace", pod.ns}, {"pod", pod.name}}; });
  }
  return out;
}

}  // namespace

void print_usage_json(const FleetUsage& usage, std::span<const UsageRow> rows, const UsageView& view) {
  json::object report{{"by", explain::usage_grouping_names.at(std::to_underlying(view.grouping))}};
  report["items"] = api::array_of(rows, [&](const UsageRow& row) { return usage_row_json(row, view.grouping); });
  const auto node_json = [](const auto& entry) {
    return json::object{{"node", entry.first}, {"reason", entry.second}};
  };
  report["silentNodes"] = api::array_of(usage.silent_nodes, node_json);
  report["incompleteNodes"] = api::array_of(usage.incomplete_nodes, node_json);
  print_json(report, view.style.format);
}

}  // namespace dray::cli
