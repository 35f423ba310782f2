#include "cli/output/map_page.h"

#include <unordered_map>

#include "api/encoding/json.h"
#include "base/text.h"
#include "cli/assets.h"
#include "cli/input/selection.h"
#include "cli/output/device_text.h"
#include "fleet/group_key.h"

namespace dray::cli {
namespace {

/// Most texts repeat thousands of times, so the page has each once and refers to it by number.
class StringTable {
 public:
  std::size_t operator()(const std::string& text) {
    const auto [entry, is_new] = numbers_.try_emplace(text, list_.size());
    if (is_new) list_.emplace_back(printable(text));
    return entry->second;
  }

  [[nodiscard]] json::array take() && { return std::move(list_); }

 private:
  std::unordered_map<std::string, std::size_t> numbers_;
  json::array list_;
};

std::string state_detail_of(const Snapshot& snapshot, const fleet::DeviceView& view) {
  if (view.state != fleet::State::InUse) return view.state_reason;
  if (const auto since = view.activity.idle_since)
    return "in use, but has done nothing for " + format_age(snapshot.time() - *since);
  const auto doubt = view.activity.doubt;
  return doubt ? fmt::format("it may be idle: {}", fleet::text_of(*doubt)) : "";
}

/// map.html names these fields, in this order.
json::array map_device_json(const Snapshot& snapshot, const fleet::DeviceView& view, StringTable& strings) {
  const fleet::Device& device = view.device;
  const auto numbered = [&](std::initializer_list<std::string> fields) {
    return api::array_of(fields, std::ref(strings));
  };
  json::array out = numbered(
      {device.key.name, device.key.pool.name, device.key.pool.driver, device.id, fleet::model_of(device),
       std::string(is_drawn_as_idle(view) ? "Idle" : fleet::name_of(view.state)), state_detail_of(snapshot, view)});
  out.emplace_back(api::array_of(view.users, [&](const fleet::DeviceUse& use) {
    return numbered({use.ns(), use.pod_name,
                     or_none(claim_name_of(use)) + (use.is_admin_access() ? " (admin access)" : ""), owner_of(use),
                     budgets_of(snapshot, use)});
  }));
  out.emplace_back(api::array_of(view.taints, [&](const fleet::AppliedTaint& applied) {
    return numbered({applied.taint.text(), applied.source.text() + (applied.in_force ? "" : " (not in force)"),
                     applied.request ? applied.request->spec.reason : ""});
  }));
  out.emplace_back(count_hidden_users(snapshot, view));
  return out;
}

}  // namespace

std::string map_page(const Snapshot& snapshot, std::span<const MapRow> rows) {
  StringTable strings;
  json::object data;
  data["nodes"] = api::array_of(rows, [&](const MapRow& row) {
    json::array node(1, strings(row.label));
    node.emplace_back(api::array_of(
        row.devices, [&](const fleet::DeviceView* view) { return map_device_json(snapshot, *view, strings); }));
    return node;
  });
  data["texts"] = std::move(strings).take();
  data["taken"] = api::to_json(snapshot.provenance.taken);
  data["refused"] = api::array_of(snapshot.provenance.refused, [](api::Kind kind) { return api::info(kind).plural; });

  // Only "<" can end a script element, or start a comment in it.
  const std::string escaped = join(split(api::to_compact_json(data), '<'), "\\u003c");
  constexpr std::string_view slot = "{{data}}";
  std::string page(assets::map_html);
  return page.replace(page.find(slot), slot.size(), escaped);
}

}  // namespace dray::cli
