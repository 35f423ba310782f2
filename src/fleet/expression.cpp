#include "fleet/expression.h"

#include <algorithm>
#include <set>

#include "base/lookup.h"
#include "base/text.h"
#include "cel/kubernetes.h"
#include "fleet/pool.h"
#include "fleet/precedent.h"

namespace dray::fleet {
namespace {

using cel::Kind;
using cel::Value;

constexpr std::array<std::string_view, 4> fields{"driver", "attributes", "capacity", "allowMultipleAllocations"};

/// The maps below are views: they and their texts live no longer than one call of Expression::test.
Value borrowed(const std::string& text) { return cel::Text(cel::Text(), &text); }

template <class View, class... Arguments>
Value view(const Arguments&... arguments) {
  return std::shared_ptr<const cel::Map>(std::make_shared<View>(arguments...));
}

Value value_of(const api::Amount& amount) { return cel::quantity(amount.value.text()); }

template <class... Alternatives>
Value value_of(const std::variant<Alternatives...>& attribute) {
  return std::visit(Match{[](const std::string& text) { return borrowed(text); },
                          [](const api::Version& version) { return cel::semver(version.text); },
                          [](const api::ScalarList& list) {
                            std::vector<Value> items;
                            items.reserve(list.items.size());
                            for (const api::Scalar& item : list.items) items.push_back(value_of(item));
                            return Value(std::move(items));
                          },
                          [](const api::Unmodelled&) { return Value(cel::Failure{"the attribute's type is unknown"}); },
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

/// A device's attributes or capacities. Every look at them is noted.
template <class T>
class Watched {
 public:
  Watched(const api::Entries<T>& entries, Lookups<T>& lookups) : entries_(&entries), lookups_(&lookups) {}

  [[nodiscard]] const T* find(const std::string& name) const { return lookups_->find(*entries_, name); }
  [[nodiscard]] const api::Entries<T>& all() const {
    lookups_->note_walk();
    return *entries_;
  }

 private:
  const api::Entries<T>* entries_;
  Lookups<T>* lookups_;
};

/// Those of one domain.
template <class T>
class Names final : public cel::Map {
 public:
  Names(std::string_view driver, Watched<T> values, Value domain)
      : driver_(driver), values_(values), domain_(std::move(domain)) {}

  [[nodiscard]] std::optional<Value> find(const Value& key) const override {
    if (!key.is(Kind::String)) return std::nullopt;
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
  Watched<T> values_;
  Value domain_;
};

/// An unknown domain is not `in` it, yet gives an empty map.
template <class T>
class Domains final : public cel::Map {
 public:
  Domains(std::string_view driver, Watched<T> values) : driver_(driver), values_(values) {}

  [[nodiscard]] std::optional<Value> find(const Value& key) const override {
    return view<Names<T>>(driver_, values_, key.is(Kind::String) ? key : Value(std::string()));
  }

  [[nodiscard]] bool contains(const Value& key) const override {
    return key.is(Kind::String) && std::ranges::any_of(values_.all(), [&](const auto& entry) {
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
  Watched<T> values_;
};

class Subject final : public cel::Map {
 public:
  Subject(std::string_view driver, const api::Device& device, Precedent* precedent)
      : driver_(driver),
        shareable_(device.shareable),
        attributes_(device.attributes, precedent->attributes),
        capacity_(device.capacity, precedent->capacity) {}

  [[nodiscard]] std::optional<Value> find(const Value& key) const override {
    const std::string_view name = key.is(Kind::String) ? std::string_view(key.text()) : "";
    if (name == fields[0]) return std::string(driver_);
    if (name == fields[1]) return view<Domains<api::Attribute>>(driver_, attributes_);
    if (name == fields[2]) return view<Domains<api::Amount>>(driver_, capacity_);
    if (name == fields[3]) return shareable_;
    return std::nullopt;
  }

  [[nodiscard]] std::vector<Value> keys() const override { return texts({fields.begin(), fields.end()}); }

 private:
  std::string_view driver_;
  bool shareable_;
  Watched<api::Attribute> attributes_;
  Watched<api::Amount> capacity_;
};

cel::Declaration declare_device(Expression::Dialect dialect) {
  const cel::Type text{Kind::String};
  const auto by_domain_and_name = [&](cel::Type value) {
    return cel::map_of(text, cel::map_of(text, std::move(value)));
  };
  const cel::Type attribute{dialect == Expression::Dialect::Strict ? Kind::Any : Kind::Dyn};
  return {"device",
          {.kind = Kind::Object,
           .name = "device",
           .parts = {text, by_domain_and_name(attribute), by_domain_and_name(cel::quantity_type()), {Kind::Bool}},
           .fields = {fields.begin(), fields.end()}}};
}

}  // namespace

Expression::Expression(cel::Program program)
    : program_(std::move(program)), precedent_(std::make_shared<Precedent>()) {}

Result<Expression> Expression::compile(std::string_view source, Dialect dialect) {
  cel::Program program = DRAY_TRY(cel::Program::compile(source, std::array{declare_device(dialect)}));
  const Kind result = program.type().kind;
  if (result != Kind::Bool && result != (dialect == Dialect::Strict ? Kind::Any : Kind::Dyn)) {
    return fail(Fault::BadInput, "the expression must give true or false, not {}", program.type().text());
  }
  return Expression(std::move(program));
}

Result<bool> Expression::test(std::string_view driver, const api::Device& device) const {
  // As in Kubernetes, one attribute of an unknown type fails every selector.
  for (const auto& [name, attribute] : device.attributes) {
    if (std::holds_alternative<api::Unmodelled>(attribute))
      return fail(Fault::Rejected, "attribute {} has an unknown type", name);
  }
  if (const auto answer = precedent_->answer_for(driver, device)) return *answer;
  precedent_->start(driver, device);
  const Value result = DRAY_TRY(program_.evaluate({view<Subject>(driver, device, precedent_.get())}));
  if (!result.is(Kind::Bool))
    return fail(Fault::Rejected, "the expression gives {}, not true or false", result.type_name());
  return precedent_->answer.emplace(result.is(true));
}

Result<Expression> Expressions::get(const std::string& source, Expression::Dialect dialect) const {
  constexpr std::size_t most_kept = 4096;
  auto& compiled = by_dialect_.at(dialect == Expression::Dialect::Strict ? 0 : 1);
  if (const auto* known = find_in(compiled, source)) return *known;
  if (compiled.size() == most_kept) compiled.clear();
  return compiled.emplace(source, Expression::compile(source, dialect)).first->second;
}

}  // namespace dray::fleet
