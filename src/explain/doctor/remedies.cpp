#include "explain/doctor/remedies.h"

#include <algorithm>
#include <set>

#include <fmt/format.h>

#include "api/codec/codec.h"
#include "base/lookup.h"
#include "base/text.h"
#include "fleet/cards.h"
#include "fleet/device_uses.h"
#include "fleet/target.h"
#include "plan/drain/eviction_cost.h"

namespace dray::explain {
namespace {

/// The uses by which pods occupy the device's card.
std::vector<fleet::DeviceUse> uses_of_card_of(const fleet::Fleet& fleet, const fleet::Device& device) {
  std::vector<fleet::DeviceUse> uses;
  for (const fleet::Device& entry : fleet.pools().at(device.key.pool).devices) {
    if (fleet::card_key_of(entry) != fleet::card_key_of(device)) continue;
    for (const fleet::DeviceUse& use : fleet::uses_of(fleet, entry)) {
      if (use.pod && !use.is_admin_access()) uses.push_back(use);
    }
  }
  return uses;
}

bool tolerates_drain_for_good(const fleet::DeviceUse& use) {
  const api::Taint drain{.key = std::string(api::keys::cordoned), .effect = api::Effect::NoExecute};
  return use.claim != nullptr && !api::toleration_period(drain, fleet::tolerations_of(use)).has_value();
}

std::string usual_target_for(const api::DeviceIdentity& device) {
  const std::string id(fleet::card_id_of(device));
  if (id.empty()) return device.key.text();
  // Every node has a card at the same PCI address.
  return PciAddress::parse(id) ? device.node + "/" + id : id;
}

}  // namespace

std::string shell_word(std::string_view text) {
  const auto is_plain = [](char c) {
    return is_digit(c) || (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z') || std::string_view("-_./:=").contains(c);
  };
  if (!text.empty() && std::ranges::all_of(text, is_plain)) return std::string(text);
  return "'" + join(split(text, '\''), R"('\'')") + "'";
}

std::string kubectl(std::string_view verb, const api::ObjectId& id) {
  return fmt::format("kubectl {} {} {}{}", verb, to_lower(api::info(id.kind).name), shell_word(id.ref.name),
                     id.ref.ns.empty() ? "" : " -n " + shell_word(id.ref.ns));
}

std::string kubectl_patch(const api::ObjectId& id, std::string_view patch) {
  return fmt::format("{} --type=merge -p {}", kubectl("patch", id), shell_word(patch));
}

std::string command_to_consent(const api::ObjectId& taint, const api::Consent& consent) {
  return kubectl_patch(taint, api::to_compact_json(json::object{{"spec", {{"eviction", api::consent_json(consent)}}}}));
}

std::string command_to_list_pods_on(const std::string& node) {
  return "kubectl get pods -A -o wide --field-selector " + shell_word("spec.nodeName=" + node);
}

std::string target_for(const api::DeviceIdentity& device) { return shell_word(usual_target_for(device)); }

std::string target_for_remembered(const fleet::Fleet& fleet, const api::DeviceIdentity& card) {
  std::vector<std::string> targets{usual_target_for(card)};
  if (card.pci_address) targets.push_back(card.node + "/" + card.pci_address->text());
  const std::string* accepted = find_by(targets, true, [&](const std::string& target) {
    return fleet::match(fleet, {.targets = {target}, .whole_cards = true}).has_value();
  });
  return accepted ? shell_word(*accepted) : "";
}

const api::DeviceTaint* cordon_of(const CheckContext& context, const api::DeviceIdentity& device) {
  const auto is_its_card = [&](const api::DeviceIdentity& held) { return fleet::is_same_card(held, device); };
  for (const auto& [name, taint] : context.fleet.taints()) {
    const bool keeps_pods_off =
        taint.spec.taint.effect != api::Effect::None && taint.spec.applies_at(context.now) && taint.status.admitted;
    if (keeps_pods_off && std::ranges::any_of(taint.status.devices, is_its_card)) return &taint;
  }
  return nullptr;
}

Remedy remedy_by_draining(const CheckContext& context, const fleet::Device& device, std::string advice,
                          std::string_view reason) {
  Remedy remedy{std::move(advice), fmt::format("dray drain {} --reason {}", target_for(device), shell_word(reason))};
  std::set<const api::Pod*> pods;
  std::set<const api::Pod*> tolerating;
  for (const fleet::DeviceUse& use : uses_of_card_of(context.fleet, device)) {
    pods.insert(use.pod);
    if (tolerates_drain_for_good(use)) tolerating.insert(use.pod);
  }
  const auto add_flag = [&](std::string_view flag, std::string_view effect, auto is_needed_by) {
    std::vector<std::string> names;
    for (const api::Pod* pod : pods) {
      if (is_needed_by(*pod)) names.push_back(pod->meta.ref().text());
    }
    if (names.empty()) return;
    std::ranges::sort(names);
    remedy.advice += fmt::format("; {} {} {}", flag, effect, join_some(std::move(names), ", ", 3));
    remedy.command += fmt::format(" {}", flag);
  };
  plan::EvictionCosts costs(context.fleet, pods);
  add_flag("--force", "ends, for good, the work of",
           [&](const api::Pod& pod) { return !pod.meta.controller() || costs.of(pod).needs_force(); });
  add_flag("--delete-emptydir-data", "deletes the local data of",
           [](const api::Pod& pod) { return pod.has_empty_dir; });
  add_flag("--ignore-daemonsets", "is needed for", [](const api::Pod& pod) { return api::daemon_set_of(pod); });
  add_flag("--evict-tolerating", "overrides the toleration of",
           [&](const api::Pod& pod) { return tolerating.contains(&pod); });
  return remedy;
}

Remedy remedy_by_deleting_pods(const CheckContext& context, std::span<const api::Claim* const> claims,
                               std::string advice) {
  std::set<std::string> commands;
  std::set<std::string> bare_pods;
  bool has_budget = false;
  for (const api::Claim* claim : claims) {
    for (const api::Pod* pod : context.fleet.pods_naming(claim->meta.ref())) {
      commands.insert(kubectl("delete", {api::Kind::Pod, pod->meta.ref()}));
      if (!pod->meta.controller()) bare_pods.insert(pod->meta.ref().text());
      has_budget |= !context.fleet.budgets_of(*pod).empty();
    }
  }
  if (has_budget) advice += "; a deletion does not wait for their disruption budget";
  if (!bare_pods.empty())
    advice += fmt::format("; nothing re-creates {}, so save its spec first", join(bare_pods, ", "));
  return {std::move(advice), join(commands, " && ")};
}

Remedy remedy_for_leftover(const CheckContext& context) {
  if (context.provenance.has_controller == true)
    return {"a controller runs and should correct this within seconds; if it does not, its log says why"};
  return {
      "start a controller, which corrects this; or, to remove all that dray made, cordons included, use dray cleanup",
      "dray controller"};
}

}  // namespace dray::explain
