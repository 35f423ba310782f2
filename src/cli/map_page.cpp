#include <unordered_map>

#include "api/json.h"
#include "base/text.h"
#include "cli/assets.h"
#include "cli/map.h"
#include "cli/selection.h"
#include "fleet/facet.h"

namespace dray::cli {
namespace {

/// Most texts repeat thousands of times, so the page has each once and refers to it by number.
class Texts {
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

/// map.html names these fields, in this order.
json::array device_json(const Survey& survey, const fleet::DeviceView& view, Texts& texts) {
  const fleet::Device& device = view.device;
  const auto numbered = [&](std::initializer_list<std::string> fields) {
    return api::array_of(fields, std::ref(texts));
  };
  json::array out = numbered({device.key.name, device.key.pool.name, device.key.pool.driver, device.id,
                              fleet::model_of(device), std::string(fleet::name_of(view.state)), view.state_reason});
  out.emplace_back(api::array_of(view.users, [&](const fleet::User& user) {
    return numbered({user.claim->meta.ns, user.pod_name,
                     user.claim->meta.name + (user.allocation->admin_access ? " (admin access)" : ""), owner_of(user),
                     budgets_of(survey, user)});
  }));
  out.emplace_back(api::array_of(view.taints, [&](const fleet::AppliedTaint& applied) {
    return numbered({applied.taint.text(), applied.source.text() + (applied.in_force ? "" : " (not in force)"),
                     applied.request ? applied.request->spec.reason : ""});
  }));
  return out;
}

}  // namespace

std::string map_page(const Survey& survey, std::span<const MapRow> rows) {
  Texts texts;
  json::object data;
  data["nodes"] = api::array_of(rows, [&](const MapRow& row) {
    json::array node(1, texts(row.label));
    node.emplace_back(
        api::array_of(row.devices, [&](const fleet::DeviceView* view) { return device_json(survey, *view, texts); }));
    return node;
  });
  data["texts"] = std::move(texts).take();
  data["taken"] = api::to_json(survey.provenance.taken);
  data["refused"] = api::array_of(survey.provenance.refused, [](api::Kind kind) { return api::info(kind).plural; });

  // Only "<" can end a script element, or start a comment in it.
  const std::string inert = join(split(api::to_compact_json(data), '<'), "\\u003c");
  constexpr std::string_view slot = "{{data}}";
  std::string page(assets::map_html);
  return page.replace(page.find(slot), slot.size(), inert);
}

}  // namespace dray::cli
