#include "fleet/patching.h"

#include <algorithm>

#include "base/lookup.h"
#include "base/text.h"
#include "cel/kubernetes.h"
#include "fleet/matching.h"

namespace dray::fleet {
namespace {

using Patches = std::vector<const api::Patch*>;

constexpr std::size_t longest_value = 64;

Result<> check_value(const api::Attribute& attribute) {
  const auto* version = std::get_if<api::Version>(&attribute);
  const SharedString* text = version ? &version->text : std::get_if<SharedString>(&attribute);
  if (std::holds_alternative<api::ScalarList>(attribute) || std::holds_alternative<api::UnknownFields>(attribute)) {
    return fail(Fault::BadInput, "give exactly one of string, int, bool, version and \"null\"");
  }
  if (text && text->size() > longest_value)
    return fail(Fault::BadInput, "the value is longer than {} bytes", longest_value);
  if (const cel::Value parsed = version ? cel::semver(*text) : cel::Value(); parsed.is(cel::Kind::Error)) {
    return fail(Fault::BadInput, "{}", parsed.failure().message);
  }
  return {};
}

bool has_id(const std::vector<std::string>& ids, std::string_view id) {
  return std::ranges::any_of(ids, [&](const std::string& each) { return equals_ignoring_case(each, id); });
}

Result<bool> admits(const Fleet& fleet, const api::DeviceSelector& filter, const Device& device) {
  if (!filter.filter.names(device.key) || (!filter.node.empty() && filter.node != device.node)) return false;
  if (!filter.ids.empty() && !has_id(filter.ids, device.id) && !has_id(filter.ids, device.parent_id)) return false;
  return passes(fleet, filter.filter, device.key.pool.driver, *device.published);
}

/// Builds a device's effective values from its patches, which come in order of precedence.
class DevicePatcher {
 public:
  DevicePatcher(const Device& device, const Patches& patches) : device_(device), result_(*device.published) {
    for (const api::Patch* patch : patches) apply(*patch);
  }

  [[nodiscard]] std::size_t entries() const { return result_.attributes->size() + result_.capacity->size(); }
  /// Of the patches that add an entry, the one with the lowest precedence.
  [[nodiscard]] const api::Patch* last_to_add() const { return last_to_add_; }
  [[nodiscard]] std::pair<api::Device, AppliedPatches> finish() && { return {std::move(result_), std::move(record_)}; }

 private:
  void apply(const api::Patch& patch) {
    record_.applied.push_back(patch.meta.name);
    for (const auto& [name, value] : patch.spec.attributes) {
      if (!wins(patch, name, false)) continue;
      const auto old = take(result_.attributes.edit(), name);
      if (value) result_.attributes.edit().emplace(old ? old->first : name, *value);
      if (value && !old) last_to_add_ = &patch;
    }
    // A card's capacity is not that of each of its partitions.
    if (!patch.spec.filter.ids.empty() && !has_id(patch.spec.filter.ids, device_.id)) return;
    for (const auto& [name, value] : patch.spec.capacity) {
      if (!wins(patch, name, true)) continue;
      const auto old = take(result_.capacity.edit(), name);
      result_.capacity.edit().emplace(old ? old->first : name,
                                      api::Amount{value, old ? old->second.rest : api::UnknownFields{}});
      if (!old) last_to_add_ = &patch;
    }
  }

  bool wins(const api::Patch& patch, const std::string& name, bool is_capacity) {
    for (const AppliedPatches::Edit& edit : record_.edits) {
      if (edit.name != name || edit.is_capacity != is_capacity) continue;
      record_.losses.push_back({name, patch.meta.name, edit.patch});
      return false;
    }
    record_.edits.push_back({name, is_capacity, patch.meta.name});
    return true;
  }

  /// Removes an entry in both of its spellings, and returns it.
  template <class T>
  [[nodiscard]] std::optional<std::pair<SharedString, T>> take(api::Entries<T>& values, const std::string& name) const {
    const std::string prefix = device_.key.pool.driver + "/";
    std::optional<std::pair<SharedString, T>> taken;
    for (const std::string& spelling : {name, name.starts_with(prefix) ? name.substr(prefix.size()) : name}) {
      if (const T* value = find_in(values, spelling)) taken.emplace(spelling, *value);
      values.erase(spelling);
    }
    return taken;
  }

  const Device& device_;
  api::Device result_;
  AppliedPatches record_;
  const api::Patch* last_to_add_ = nullptr;
};

void patch_device(Device& device, Patches patches, std::vector<AppliedPatches::Failure> failures) {
  std::vector<std::string> too_large;
  for (;;) {
    DevicePatcher patcher(device, patches);
    if (patcher.entries() > api::most_device_entries && patcher.last_to_add()) {
      too_large.push_back(patcher.last_to_add()->meta.name);
      std::erase(patches, patcher.last_to_add());
      continue;
    }
    auto [effective, record] = std::move(patcher).finish();
    record.too_large = std::move(too_large);
    record.failures = std::move(failures);
    if (effective != *device.published) device.effective = std::make_shared<api::Device>(std::move(effective));
    device.patching = std::make_shared<AppliedPatches>(std::move(record));
    return;
  }
}

}  // namespace

std::vector<std::string> AppliedPatches::involved() const {
  std::vector<std::string> names = applied;
  names.insert(names.end(), too_large.begin(), too_large.end());
  std::ranges::transform(failures, std::back_inserter(names), &Failure::patch);
  return names;
}

Result<> check(const Fleet& fleet, const api::PatchSpec& spec) {
  if (spec.attributes.size() + spec.capacity.size() > api::most_device_entries) {
    return fail(Fault::BadInput, "a patch has at most {} attributes and capacities", api::most_device_entries);
  }
  if (contains(spec.filter.ids, "")) return fail(Fault::BadInput, "the filter has an empty ID");
  for (const auto& [name, value] : spec.attributes) {
    DRAY_TRY(api::check_entry_name(name));
    if (value) DRAY_TRY(within(name, check_value(*value)));
  }
  for (const auto& [name, value] : spec.capacity) {
    DRAY_TRY(api::check_entry_name(name));
    if (value < Quantity()) return fail(Fault::BadInput, "{}: a capacity cannot be negative", name);
  }
  return check_expressions(fleet, spec.filter.filter);
}

std::vector<const api::Patch*> patches_by_precedence(const Fleet& fleet) {
  Patches patches;
  for (const auto& [name, patch] : fleet.patches()) {
    if (check(fleet, patch.spec)) patches.push_back(&patch);
  }
  std::ranges::stable_sort(patches, {},
                           [](const api::Patch* patch) { return patch->meta.created.value_or(Time::max()); });
  std::ranges::stable_sort(patches, std::greater{}, [](const api::Patch* patch) { return patch->spec.priority; });
  return patches;
}

void apply_patches(const Fleet& fleet, std::span<const api::Patch* const> by_precedence, Pool& pool) {
  for (Device& device : pool.devices) {
    if (!device.published) continue;
    Patches matching;
    std::vector<AppliedPatches::Failure> failures;
    for (const api::Patch* patch : by_precedence) {
      const Result<bool> admitted = admits(fleet, patch->spec.filter, device);
      if (!admitted) failures.push_back({patch->meta.name, admitted.error().message});
      if (admitted == true) matching.push_back(patch);
    }
    if (!matching.empty() || !failures.empty()) patch_device(device, std::move(matching), std::move(failures));
  }
}

bool patches_in_force(const Pool& pool, const Device& device) {
  const auto overlay = pool.overlay_in_force();
  if (overlay.empty() || !device.published) return device.effective == device.published;
  const api::Slice& first = *overlay.front();
  if (std::ssize(overlay) != first.spec.slice_count) return false;
  if (const api::Device* copy = find_published(overlay, device.key.name)) {
    return copy->attributes == device.effective->attributes && copy->capacity == device.effective->capacity;
  }
  // The device is not in the overlay. That counts as in force if a taint hides it and the overlay was written with its
  // patches.
  const auto patches = split(first.meta.annotation(api::keys::applies), ',');
  const auto is_listed = [&](const std::string& patch) { return contains(patches, patch); };
  return device.effective == device.published || (!first.meta.annotation(api::keys::enforces).empty() &&
                                                  std::ranges::all_of(device.patching->applied, is_listed));
}

}  // namespace dray::fleet
