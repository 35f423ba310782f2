#include "fleet/expression.h"

#include <algorithm>
#include <optional>
#include <set>

#include "base/lookup.h"
#include "base/text.h"
#include "cel/kubernetes.h"
#include "fleet/pool.h"
#include "fleet/selector_cache.h"

namespace dray::fleet {
namespace {

using cel::Value;

constexpr std::array<std::string_view, 4> device_fields{"driver", "attributes", "capacity", "allowMultipleAllocations"};

/// The maps below are views: they and their texts live no longer than one call of Expression::test.
Value borrowed(const std::string& text) { return cel::Text(cel::Text(), &text); }

template <class View, class... Arguments>
Value view(const Arguments&... arguments) {
  return std::shared_ptr<const cel::Map>(std::make_shared<View>(arguments...));
}

Value value_of(const api::Amount& amount) { return cel::quantity(amount.value.text()); }

template <class... Alternatives>
Value value_of(const std::variant<Alternatives...>& attribute) {
  return std::visit(
      Match{[](const SharedString& text) { return borrowed(text); },
            [](const api::Version& version) { return cel::semver(version.text); },
            [](const api::ScalarList& list) {
              std::vector<Value> items;
              items.reserve(list.items->size());
              for (const api::Scalar& item : *list.items) items.push_back(value_of(item));
              return Value(std::move(items));
            },
            [](const api::UnknownFields&) { return Value(cel::Failure{"the attribute's type is unknown"}); },
            [](std::int64_t number) { return Value(number); }, [](bool flag) { return Value(flag); }},
      attribute);
}

/// The domain and the rest of a published name.
std::pair<std::string_view, std::string_view> parts_of(std::string_view driver, std::string_view name) {
  const auto slash = name.find('/');
  if (slash == std::string_view::npos) return {driver, name};
  return {name.substr(0, slash), name.substr(slash + 1)};
}

std::vector<Value> texts(const std::set<std::string_view>& names) {
  std::vector<Value> values;
  values.reserve(names.size());
  for (const std::string_view name : names) values.emplace_back(std::string(name));
  return values;
}

/// A device's attributes or capacities. Every lookup is noted for the SelectorCache.
template <class T>
class TrackedEntries {
 public:
  TrackedEntries(const api::Entries<T>& entries, Lookups<T>& lookups) : entries_(&entries), lookups_(&lookups) {}

  [[nodiscard]] const T* find(const std::string& name) const { return lookups_->find(*entries_, name); }
  [[nodiscard]] const api::Entries<T>& all() const {
    lookups_->note_iteration();
    return *entries_;
  }

 private:
  const api::Entries<T>* entries_;
  Lookups<T>* lookups_;
};

/// The attributes or capacities of one domain, as in device.attributes["gpu.nvidia.com"].
template <class T>
class DomainMap final : public cel::Map {
 public:
  DomainMap(std::string_view driver, TrackedEntries<T> values, Value domain)
      : driver_(driver), values_(values), domain_(std::move(domain)) {}

  [[nodiscard]] std::optional<Value> find(const Value& key) const override {
    if (!key.is(cel::Kind::String)) return std::nullopt;
    const bool bare = domain_.text() == driver_ && !key.text().contains('/');
    const T* found = bare ? values_.find(key.text()) : nullptr;
    if (!found) found = values_.find(domain_.text() + "/" + key.text());
    return found ? std::optional(value_of(*found)) : std::nullopt;
  }

  [[nodiscard]] std::vector<Value> keys() const override {
    std::set<std::string_view> names;
    for (const auto& [name, value] : values_.all()) {
      if (const auto [domain, rest] = parts_of(driver_, name); domain == domain_.text()) names.insert(rest);
    }
    return texts(names);
  }

  [[nodiscard]] std::string lacks(const Value& key) const override {
    if (size() > 0) return Map::lacks(key);
    std::vector<std::string> present;
    for (const auto& [name, value] : values_.all()) present.push_back(qualified(driver_, name));
    return fmt::format("no such key: {} (nothing is in domain {}; present: {})", show(key), show(domain_),
                       present.empty() ? "none" : join(present, ", "));
  }

 private:
  std::string_view driver_;
  TrackedEntries<T> values_;
  Value domain_;
};

/// device.attributes or device.capacity. As in Kubernetes, an unknown domain is not `in` this map, yet looking it up
/// gives an empty map.
template <class T>
class DomainsMap final : public cel::Map {
 public:
  DomainsMap(std::string_view driver, TrackedEntries<T> values) : driver_(driver), values_(values) {}

  [[nodiscard]] std::optional<Value> find(const Value& key) const override {
    return view<DomainMap<T>>(driver_, values_, key.is(cel::Kind::String) ? key : Value(std::string()));
  }

  [[nodiscard]] bool contains(const Value& key) const override {
    return key.is(cel::Kind::String) && std::ranges::any_of(values_.all(), [&](const auto& entry) {
             return parts_of(driver_, entry.first).first == key.text();
           });
  }

  [[nodiscard]] std::vector<Value> keys() const override {
    std::set<std::string_view> domains;
    for (const auto& [name, value] : values_.all()) domains.insert(parts_of(driver_, name).first);
    return texts(domains);
  }

 private:
  std::string_view driver_;
  TrackedEntries<T> values_;
};

class DeviceMap final : public cel::Map {
 public:
  DeviceMap(std::string_view driver, const api::Device& device, SelectorCache* cache)
      : driver_(driver),
        shareable_(device.shareable),
        attributes_(*device.attributes, cache->attributes),
        capacity_(*device.capacity, cache->capacity) {}

  [[nodiscard]] std::optional<Value> find(const Value& key) const override {
    const std::string_view name = key.is(cel::Kind::String) ? std::string_view(key.text()) : "";
    if (name == "driver") return std::string(driver_);
    if (name == "attributes") return view<DomainsMap<api::Attribute>>(driver_, attributes_);
    if (name == "capacity") return view<DomainsMap<api::Amount>>(driver_, capacity_);
    if (name == "allowMultipleAllocations") return shareable_;
    return std::nullopt;
  }

  [[nodiscard]] std::vector<Value> keys() const override { return texts({device_fields.begin(), device_fields.end()}); }

 private:
  std::string_view driver_;
  bool shareable_;
  TrackedEntries<api::Attribute> attributes_;
  TrackedEntries<api::Amount> capacity_;
};

cel::Declaration declare_device(Expression::Dialect dialect) {
  const cel::Type text{cel::Kind::String};
  const auto by_domain_and_name = [&](cel::Type value) {
    return cel::map_of(text, cel::map_of(text, std::move(value)));
  };
  const cel::Type attribute{dialect == Expression::Dialect::Strict ? cel::Kind::Any : cel::Kind::Dyn};
  return {"device",
          {.kind = cel::Kind::Object,
           .name = "device",
           .parts = {text, by_domain_and_name(attribute), by_domain_and_name(cel::quantity_type()), {cel::Kind::Bool}},
           .fields = {device_fields.begin(), device_fields.end()}}};
}

}  // namespace

struct Expression::SharedState {
  SelectorCache cache;
  /// The cost that the expression may still spend; nothing once that is used up. It never recovers, or the devices that
  /// match would depend on when they were tested.
  std::optional<std::size_t> budget = cost_reserve;
};

Expression::Expression(cel::Program program) : program_(std::move(program)), state_(std::make_shared<SharedState>()) {}

Result<Expression> Expression::compile(std::string_view source, Dialect dialect) {
  cel::Program program = DRAY_TRY(cel::Program::compile(source, std::array{declare_device(dialect)}));
  const cel::Kind result = program.type().kind;
  if (result != cel::Kind::Bool && result != (dialect == Dialect::Strict ? cel::Kind::Any : cel::Kind::Dyn)) {
    return fail(Fault::BadInput, "the expression must give true or false, not {}", program.type().text());
  }
  return Expression(std::move(program));
}

Result<bool> Expression::test(std::string_view driver, const api::Device& device) const {
  return answer_for(driver, device).passed;
}

bool Expression::has_used_up_budget() const { return !state_->budget; }

Result<> Expression::check_against(std::string_view driver, const api::Device& device) const {
  const Answer answer = answer_for(driver, device);
  if (!answer.passed && answer.is_inherent_error) return std::unexpected(answer.passed.error());
  return {};
}

Expression::Answer Expression::answer_for(std::string_view driver, const api::Device& device) const {
  auto& [cache, budget] = *state_;
  if (!budget) {
    return {.passed = fail(Fault::Rejected,
                           "the expression is too costly: it costs more than {} a device on average; simplify it",
                           cost_allowance_per_device),
            .is_inherent_error = true};
  }
  const std::size_t available = std::min(*budget + cost_allowance_per_device, cost_reserve);
  budget = available;
  // As in Kubernetes, one attribute of an unknown type fails every selector.
  for (const auto& [name, attribute] : *device.attributes) {
    if (std::holds_alternative<api::UnknownFields>(attribute))
      return {fail(Fault::Rejected, "attribute {} has an unknown type", name)};
  }
  if (const auto answer = cache.answer_for(driver, device)) return {*answer};

  cache.start(driver, device);
  const cel::Evaluation evaluation = program_.evaluate({view<DeviceMap>(driver, device, &cache)});
  budget = evaluation.cost <= available ? std::optional(available - evaluation.cost) : std::nullopt;
  if (!evaluation.value)
    return {.passed = std::unexpected(evaluation.value.error()), .is_inherent_error = evaluation.is_inherent_error};
  if (!evaluation.value->is(cel::Kind::Bool)) {
    return {
        .passed = fail(Fault::Rejected, "the expression gives {}, not true or false", evaluation.value->type_name()),
        .is_inherent_error = true};
  }
  return {cache.answer.emplace(evaluation.value->is(true))};
}

Result<Expression> Expressions::get(const std::string& source, Expression::Dialect dialect) const {
  constexpr std::size_t most_kept = 4096;
  auto& compiled = by_dialect_.at(dialect == Expression::Dialect::Strict ? 0 : 1);
  if (const auto* known = find_in(compiled, source)) return *known;
  if (compiled.size() == most_kept) compiled.clear();
  return compiled.emplace(source, Expression::compile(source, dialect)).first->second;
}

}  // namespace dray::fleet
