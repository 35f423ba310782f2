#include "plan/patch/edit.h"

#include "api/unused_name.h"
#include "base/lookup.h"
#include "base/text.h"
#include "fleet/patching.h"
#include "plan/taint/edit.h"

namespace dray::plan {
namespace {

using Type = Assignment::Type;

/// Nothing for a list, or for a type that dray does not know.
std::optional<Type> type_of(const api::Attribute& attribute) {
  if (std::holds_alternative<SharedString>(attribute)) return Type::String;
  if (std::holds_alternative<std::int64_t>(attribute)) return Type::Int;
  if (std::holds_alternative<bool>(attribute)) return Type::Bool;
  if (std::holds_alternative<api::Version>(attribute)) return Type::Version;
  return std::nullopt;
}

Type infer_type(const Assignment& assignment, const api::PatchSpec& spec, std::span<const fleet::Device> devices) {
  if (spec.capacity.contains(assignment.name)) return Type::Capacity;
  for (const fleet::Device& device : devices) {
    if (!device.effective) continue;
    const std::string& driver = device.key.pool.driver;
    if (fleet::find_entry(*device.effective->capacity, driver, assignment.name)) return Type::Capacity;
    const api::Attribute* attribute = fleet::find_entry(*device.effective->attributes, driver, assignment.name);
    if (const auto type = attribute ? type_of(*attribute) : std::nullopt) return *type;
  }
  if (assignment.value == "true" || assignment.value == "false") return Type::Bool;
  const auto number = parse_integer(assignment.value);
  return number && std::to_string(*number) == assignment.value ? Type::Int : Type::String;
}

Result<> assign(api::PatchSpec& spec, const Assignment& assignment, Type type) {
  const auto& [name, declared, value] = assignment;
  const auto number = parse_integer(value);
  const std::string word = to_lower(value);
  if ((type == Type::Int && !number) || (type == Type::Bool && word != "true" && word != "false")) {
    return fail(Fault::BadInput, "\"{}\" is not of type {}; to change the type, write {}:string={}", value,
                Assignment::type_names.at(std::to_underlying(type)), name, value);
  }
  spec.attributes.erase(name);
  spec.capacity.erase(name);
  if (type == Type::String) spec.attributes.emplace(name, value);
  if (type == Type::Int) spec.attributes.emplace(name, number.value_or(0));
  if (type == Type::Bool) spec.attributes.emplace(name, api::Attribute(word == "true"));
  if (type == Type::Version) spec.attributes.emplace(name, api::Version{value});
  if (type == Type::Capacity) spec.capacity[name] = DRAY_TRY(Quantity::parse(value));
  return {};
}

api::Patch find_or_new_patch(const fleet::Fleet& fleet, const api::DeviceSelector& filter) {
  for (const auto& [name, patch] : fleet.patches()) {
    if (patch.meta.made_by_dray() && patch.spec.filter.text() == filter.text()) return patch;
  }
  api::Patch patch{.meta = api::managed_meta("patch " + name_hint_for(filter), filter.text()),
                   .spec = {.filter = filter}};
  patch.meta.name = api::unused_name(patch.meta.name, fleet.patches());
  return patch;
}

}  // namespace

Result<Assignment> Assignment::parse(std::string_view text) {
  const std::string_view left = text.substr(0, text.find('='));
  Assignment assignment{.name = std::string(left.substr(0, left.find(':'))),
                        .value = std::string(text.substr(std::min(left.size() + 1, text.size())))};
  DRAY_TRY(api::check_entry_name(assignment.name));
  if (left.contains(':')) {
    assignment.type = enum_named<Type>(type_names, to_lower(left.substr(assignment.name.size() + 1)));
    if (!assignment.type) return fail(Fault::BadInput, "unknown type in \"{}\"; use {}", left, join(type_names, ", "));
  }
  if (assignment.value.empty() && assignment.type != Type::String) {
    return fail(Fault::BadInput,
                "{0} has no value; is a shell variable unset? For an empty string, write {0}:string=", assignment.name);
  }
  return assignment;
}

Result<PatchEdit> plan_patch_edit(const fleet::Fleet& fleet, api::DeviceSelector filter,
                                  std::span<const fleet::Device> devices, const PatchRequest& request, Time now) {
  filter.all = false;  // A patch says that with an empty filter.
  const api::Patch before = find_or_new_patch(fleet, filter);
  api::Patch patch = before;
  api::PatchSpec& spec = patch.spec;
  for (const std::string& name : request.unset) {
    spec.attributes.erase(name);
    spec.capacity.erase(name);
  }
  for (const std::string& name : request.hide) {
    if (infer_type({.name = name}, spec, devices) == Type::Capacity) {
      return fail(Fault::BadInput, "{0} is a capacity, which cannot be hidden; lower it instead, as in {0}=0", name);
    }
    spec.attributes[name] = std::nullopt;
  }
  for (const Assignment& each : request.set)
    DRAY_TRY(within(each.name, assign(spec, each, each.type.value_or(infer_type(each, spec, devices)))));
  spec.priority = request.priority.value_or(spec.priority);
  DRAY_TRY(fleet::check(fleet, spec));

  const bool exists = fleet.patches().contains(patch.meta.name);
  if (spec.empty() && exists) return PatchEdit{patch, api::Remove{api::Kind::Patch, patch.meta}};
  if (!request.reason.empty()) patch.meta.annotations[api::keys::reason] = request.reason;
  if (spec.empty() || (spec == before.spec && patch.meta.annotations == before.meta.annotations))
    return PatchEdit{patch};
  record_requester(patch.meta, exists, request.user, now);
  if (exists) return PatchEdit{patch, api::MergePatch{before, patch}};
  return PatchEdit{patch, api::Put{patch}};
}

}  // namespace dray::plan
