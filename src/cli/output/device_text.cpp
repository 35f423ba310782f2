#include "cli/output/device_text.h"

#include <algorithm>

#include "base/text.h"
#include "fleet/cards.h"

namespace dray::cli {

void note_no_devices(const Snapshot& snapshot) {
  print_note(snapshot.fleet.pools().empty()
                 ? "No devices found: there are no ResourceSlices, and no node offers GPUs through a device plugin."
                 : "No devices found.");
}

Colour colour_of(fleet::State state) {
  switch (state) {
    case fleet::State::Draining:
      return Colour::Magenta;
    case fleet::State::Cordoned:
      return Colour::Red;
    case fleet::State::InUse:
      return Colour::Blue;
    case fleet::State::Free:
      return Colour::Green;
    case fleet::State::Unavailable:
    case fleet::State::Unknown:
      return Colour::Yellow;
  }
  std::unreachable();
}

void print_names(std::span<const fleet::DeviceView> views) {
  print_document(
      join(views, "", [](const fleet::DeviceView& view) { return printable(view.device.key.text()) + "\n"; }));
}

std::string name_of(const fleet::DeviceUse& use) {
  return use.pod_name.empty() ? "claim:" + use.claim->meta.ref().text() : fmt::format("{}/{}", use.ns(), use.pod_name);
}

std::string claim_name_of(const fleet::DeviceUse& use) { return use.claim ? use.claim->meta.name.str() : ""; }

std::string budgets_of(const Snapshot& snapshot, const fleet::DeviceUse& use) {
  if (use.pod_name.empty()) return "<none>";
  if (!use.pod) return "<unknown>";
  const auto budgets = snapshot.fleet.budgets_of(*use.pod);
  if (budgets.empty() && !snapshot.require(api::Kind::Budget)) return "<unknown>";
  return or_none(join(budgets, ", ", [](const api::Budget* budget) {
    return fmt::format("{} (allows {})", budget->meta.name, budget->disruptions_allowed);
  }));
}

std::string owner_of(const fleet::DeviceUse& use) {
  if (use.pod) return or_none(fleet::workload_of(*use.pod));
  return use.pod_name.empty() ? "<none>" : "<unknown>";
}

std::string_view role_name(api::ContainerRole role) {
  switch (role) {
    case api::ContainerRole::Main:
      return "main";
    case api::ContainerRole::Init:
      return "init";
    case api::ContainerRole::Sidecar:
      return "sidecar";
  }
  std::unreachable();
}

std::string container_names(const fleet::DeviceUse& use, const fleet::Device& device) {
  return or_none(join(fleet::containers_using(use, device), ",", [](const api::ContainerUse& each) {
    return each.role == api::ContainerRole::Main ? std::string(each.container)
                                                 : fmt::format("{}({})", each.container, role_name(each.role));
  }));
}

std::string name_of(std::span<const fleet::Device> devices) {
  if (devices.empty()) return "no device";
  const fleet::Device& first = devices.front();
  if (devices.size() == 1) return first.key.short_text() + (first.id.empty() ? "" : fmt::format(" ({})", first.id));
  std::vector<std::string> names;
  for (const fleet::Device& device : devices) names.push_back(device.key.short_text());
  const auto is_of_its_card = [&](const fleet::Device& each) {
    return fleet::card_key_of(each) == fleet::card_key_of(first);
  };
  const bool one_card = !first.card().empty() && std::ranges::all_of(devices, is_of_its_card);
  return fmt::format("{}{} ({})", counted(devices.size(), "device"), one_card ? " of " + first.card() : "",
                     join_some(std::move(names), ", ", 3));
}

}  // namespace dray::cli
