#include "fleet/group_key.h"

#include <algorithm>
#include <ranges>

#include "base/lookup.h"
#include "base/text.h"

namespace dray::fleet {
namespace {

/// A name without a domain is looked for in the driver's, and then in any.
template <class T>
const T* find_loosely(const api::Entries<T>& entries, const Device& device, const std::string& key) {
  if (const T* exact = find_entry(entries, device.key.pool.driver, key)) return exact;
  const auto* found = find_by(entries, true, [&](const auto& entry) { return entry.first.ends_with("/" + key); });
  return found ? &found->second : nullptr;
}

GroupKey::Value entry_of(const Device& device, const std::string& key) {
  if (!device.effective) return {};
  if (const api::Attribute* attribute = find_loosely(*device.effective->attributes, device, key)) {
    const auto* number = std::get_if<std::int64_t>(attribute);
    return {api::text_of(*attribute), number ? std::optional(*number * Quantity::nanos_per_unit) : std::nullopt};
  }
  const api::Amount* capacity = find_loosely(*device.effective->capacity, device, key);
  return capacity ? GroupKey::Value{capacity->value.text(), capacity->value.nanos()} : GroupKey::Value{};
}

std::ptrdiff_t sort_rank_of(State state) {
  using enum State;
  constexpr std::array order{Draining, Cordoned, InUse, Unavailable, Free, Unknown};
  static_assert(order.size() == state_names.size());
  return std::ranges::find(order, state) - order.begin();
}

std::vector<GroupKey::Value> namespaces_of(const DeviceView& view) {
  std::vector<GroupKey::Value> values;
  for (const DeviceUse& use : view.users) {
    const std::string& ns = use.ns();
    if (!use.is_admin_access() && !find_by(values, ns, &GroupKey::Value::text)) values.push_back({ns});
  }
  if (values.empty()) values.emplace_back();
  return values;
}

/// A label's value cannot have spaces, so feature discovery writes dashes or underscores.
std::string as_label(std::string_view model) { return to_lower(join(split(join(split(model, ' '), "-"), '_'), "-")); }

constexpr std::string_view label_marker = "label:";

Vocabulary node_label_keys(const Fleet& fleet) {
  Vocabulary keys;
  for (const api::Node& node : fleet.nodes() | std::views::values) {
    for (const auto& [key, value] : node.meta.labels) keys.insert(key);
  }
  return keys;
}

/// The keys of the node labels that a word stands for: itself, or else all that are that word after a domain.
std::vector<std::string> node_labels_named(std::string_view word, const Fleet& fleet) {
  const Vocabulary keys = node_label_keys(fleet);
  if (keys.contains(word)) return {std::string(word)};
  const std::string ending = fmt::format("/{}", word);
  std::vector<std::string> found;
  std::ranges::copy_if(keys, std::back_inserter(found), [&](const std::string& key) { return key.ends_with(ending); });
  return found;
}

/// As `suggestion`, for keys that may be typed without their domain.
std::string key_suggestion(std::string_view word, const Vocabulary& keys) {
  Vocabulary spellings = keys;
  for (const std::string& key : keys) spellings.insert(key.substr(key.find('/') + 1));
  return suggestion(word, spellings);
}

}  // namespace

std::string model_of(const Device& device) {
  if (!device.effective) return "";
  const auto first_of = [&](std::initializer_list<std::string_view> names) {
    for (const std::string_view name : names) {
      const api::Attribute* value = find_entry(*device.effective->attributes, device.key.pool.driver, name);
      if (value) return api::text_of(*value);
    }
    return std::string();
  };
  // A passthrough entry has the name from the PCI database, but is the same card.
  const std::string own = device.role == Role::Passthrough ? "" : first_of({"productName", "model", "modelName"});
  return std::string(trim((own.empty() ? device.model.str() : own) + " " + first_of({"profile", "partitionProfile"})));
}

bool GroupKey::Value::operator<(const Value& other) const {
  if (text.empty() || other.text.empty()) return !text.empty();
  if (number || other.number) return number < other.number;
  return natural_less(text, other.text);
}

Vocabulary GroupKey::keys(const Fleet& fleet) {
  Vocabulary keys = node_label_keys(fleet);
  keys.insert(names.begin(), names.end());
  for (const auto& [key, pool] : fleet.pools()) {
    for (const Device& device : pool.devices) {
      if (!device.effective) continue;
      for (const auto& [name, value] : *device.effective->attributes) keys.insert(name);
      for (const auto& [name, value] : *device.effective->capacity) keys.insert(name);
    }
  }
  return keys;
}

Result<GroupKey> GroupKey::named(std::string_view key, const Fleet& fleet) {
  const std::string_view word = key.substr(key.starts_with('.') ? 1 : 0);  // As in kubectl's --sort-by=.name
  if (word.starts_with(label_marker)) return of_node_label(word, fleet);
  if (const auto type = enum_named<Type>(names, to_lower(word))) {
    GroupKey built_in(*type, to_lower(word));
    for (const auto& [model, count] : fleet.card_counts()) {
      std::string& spelling = built_in.spellings_[as_label(model.name)];
      if (spelling.empty() || model.name.contains(' ')) spelling = model.name;
    }
    return built_in;
  }
  GroupKey by_entry(Type::Entry, std::string(word));
  const auto has_it = [&](const auto& entry) {
    return std::ranges::any_of(entry.second.devices,
                               [&](const Device& d) { return !entry_of(d, by_entry.key_).text.empty(); });
  };
  if (fleet.pools().empty() || std::ranges::any_of(fleet.pools(), has_it)) return by_entry;
  if (!node_labels_named(word, fleet).empty()) return of_node_label(word, fleet);
  return fail(Fault::BadInput, "\"{}\" is no device's attribute or capacity, no node's label, and none of {}{}", key,
              join(names, ", "), key_suggestion(word, keys(fleet)));
}

Result<GroupKey> GroupKey::of_node_label(std::string_view word, const Fleet& fleet) {
  const std::string_view label = word.substr(word.starts_with(label_marker) ? label_marker.size() : 0);
  const std::vector<std::string> found = node_labels_named(label, fleet);
  if (found.empty())
    return fail(Fault::BadInput, "no node has the label \"{}\"{}", label,
                key_suggestion(label, node_label_keys(fleet)));
  if (found.size() > 1)
    return fail(Fault::BadInput, "\"{}\" stands for several node labels; use one of: {}", label, join(found, ", "));
  GroupKey by_label(Type::NodeLabel, std::string(word));
  for (const auto& [name, node] : fleet.nodes()) {
    if (const SharedString* value = find_in(node.meta.labels, found.front()))
      by_label.label_values_.emplace(name, *value);
  }
  return by_label;
}

std::string GroupKey::title() const {
  return to_upper(type_ == Type::NodeLabel ? key_.substr(key_.find_last_of(":/") + 1) : key_);
}

std::string GroupKey::model_row_of(const Device& device) const {
  std::string row = model_of(device);
  if (row.empty()) row = device.key.pool.driver;
  if (!device.key.pool.is_device_plugin()) return row;
  const std::string* spelling = find_in(spellings_, as_label(device.model));
  if (spelling && row.starts_with(device.model)) row.replace(0, device.model.size(), *spelling);
  return device.is_share ? row + " (shared)" : row;
}

std::vector<GroupKey::Value> GroupKey::values_of(const DeviceView& view) const {
  const Device& device = view.device;
  switch (type_) {
    case Type::Model:
      return {{model_row_of(device)}};
    case Type::Node:
      return {{device.node}};
    case Type::Namespace:
      return namespaces_of(view);
    case Type::Driver:
      return {{device.key.pool.driver}};
    case Type::Pool:
      return {{device.key.pool.name}};
    case Type::Name:
      return {{device.key.name}};
    case Type::Id:
      return {{device.id}};
    case Type::State:
      return {{std::string(name_of(view.state)), sort_rank_of(view.state)}};
    case Type::Entry:
      return {entry_of(device, key_)};
    case Type::NodeLabel: {
      const std::string* value = find_in(label_values_, device.node);
      return {{value ? *value : ""}};
    }
  }
  std::unreachable();
}

}  // namespace dray::fleet
