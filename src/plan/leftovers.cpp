#include "plan/leftovers.h"

#include <algorithm>

#include "base/lookup.h"
#include "plan/fence.h"
#include "plan/overlay.h"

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

bool purpose_exists(const fleet::Fleet& fleet, const api::ObjectId& purpose) {
  const std::string& name = purpose.ref.name;
  return purpose.kind == api::Kind::Patch ? fleet.patches().contains(name) : fleet.taints().contains(name);
}

bool is_orphan(const fleet::Fleet& fleet, const api::Rule& rule) {
  return !rule.made_for().empty() && !fleet.taints().contains(rule.made_for());
}

Leftovers find_leftovers(const fleet::Fleet& fleet) {
  Leftovers leftovers;
  const auto add = [&](std::vector<Write> writes) { std::ranges::move(writes, std::back_inserter(leftovers.writes)); };
  const auto exists = [&](const api::ObjectId& id) { return purpose_exists(fleet, id); };

  for (const auto& [name, rule] : fleet.rules()) {
    if (is_orphan(fleet, rule)) add({Remove{api::Kind::Rule, rule.meta}});
  }
  for (const auto& [key, pool] : fleet.pools()) {
    const auto purposes = purposes_of_overlay(pool);
    if (std::ranges::none_of(purposes, exists)) {
      add(plan_overlay_removal(fleet, pool));
    } else if (!std::ranges::all_of(purposes, exists)) {
      leftovers.shared_overlays.push_back(key);
    }
  }
  for (const auto& [name, node] : fleet.nodes()) {
    if (is_fenced(node) && !is_being_drained(fleet, name)) add(plan_fence(node, false));
  }
  return leftovers;
}

}  // namespace dray::plan
