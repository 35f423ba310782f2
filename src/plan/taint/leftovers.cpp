#include "plan/taint/leftovers.h"

#include <algorithm>

#include "base/lookup.h"
#include "plan/drain/fence.h"
#include "plan/overlay/overlay.h"
#include "plan/taint/withholding.h"

namespace dray::plan {
namespace {

bool is_being_drained(const fleet::Fleet& fleet, const std::string& node) {
  return std::ranges::any_of(fleet.taints(), [&](const auto& entry) {
    const api::DeviceTaint& taint = entry.second;
    if (taint.spec.taint.effect != api::Effect::NoExecute || taint.status.is(api::conditions::drained)) return false;
    const auto devices = fleet::devices_in(fleet::select(taint, fleet));
    return find_by(devices, node, &fleet::Device::node) != nullptr;
  });
}

}  // namespace

bool overlay_source_exists(const fleet::Fleet& fleet, const api::ObjectId& source) {
  const std::string& name = source.ref.name;
  if (fleet.unreadable().contains(source)) return true;
  return source.kind == api::Kind::Patch ? fleet.patches().contains(name) : fleet.taints().contains(name);
}

bool is_orphan(const fleet::Fleet& fleet, const api::Rule& rule) {
  return !rule.made_for().empty() &&
         !overlay_source_exists(fleet, {api::Kind::DeviceTaint, {.name = std::string(rule.made_for())}});
}

Leftovers find_leftovers(const fleet::Fleet& fleet) {
  Leftovers leftovers;
  const auto add = [&](std::vector<api::Write> writes) {
    std::ranges::move(writes, std::back_inserter(leftovers.writes));
  };
  const auto exists = [&](const api::ObjectId& id) { return overlay_source_exists(fleet, id); };

  for (const auto& [name, rule] : fleet.rules()) {
    if (is_orphan(fleet, rule)) add({api::Remove{api::Kind::Rule, rule.meta}});
  }
  for (const auto& [key, pool] : fleet.dra_pools()) {
    const auto sources = overlay_sources_of(pool);
    if (std::ranges::none_of(sources, exists)) {
      add(plan_overlay_removal(pool));
    } else if (!std::ranges::all_of(sources, exists)) {
      leftovers.shared_overlays.push_back(key);
    }
  }
  add(plan_withholding_leftovers(fleet));
  for (const auto& [name, node] : fleet.nodes()) {
    if (is_fenced(node) && !is_being_drained(fleet, name)) add(plan_fence(node, false));
  }
  return leftovers;
}

}  // namespace dray::plan
