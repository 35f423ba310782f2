#include "cel/value.h"

#include <algorithm>
#include <cmath>
#include <map>

#include <fmt/core.h>

#include "base/text.h"

namespace dray::cel {

struct List {
  std::vector<Value> items;
  std::size_t weight = 0;
};

namespace {

constexpr std::size_t weight_of_a_value = 10;

/// Adds a value's weight to a sum. The sum is capped, since shared parts can give a small value an astronomical weight.
std::size_t add_weight(std::size_t weight, const Value& value) {
  return std::min(weight + weight_of_a_value + value.weight(), std::size_t{1} << 30U);
}

bool is_number(const Value& value) { return value.is(Kind::Int) || value.is(Kind::Uint) || value.is(Kind::Double); }

Int128 as_integer(const Value& value) {
  return value.is(Kind::Int) ? Int128{value.as<std::int64_t>()} : Int128{value.as<std::uint64_t>()};
}

double as_double(const Value& value) {
  return value.is(Kind::Double) ? value.as<double>() : static_cast<double>(as_integer(value));
}

/// A map key in a normal form, in which keys that are equal in CEL, such as 1 and 1.0, are equal too.
using Key = std::variant<bool, Int128, double, std::string_view>;

std::optional<Key> key_of(const Value& value) {
  if (value.is(Kind::Bool)) return value.as<bool>();
  if (value.is(Kind::String)) return std::string_view(value.text());
  if (!is_number(value)) return std::nullopt;
  if (!value.is(Kind::Double)) return as_integer(value);
  const double number = value.as<double>();
  if (std::isnan(number)) return std::nullopt;
  if (number == std::trunc(number) && std::abs(number) < 0x1p64) return static_cast<Int128>(number);
  return number;
}

class OrderedMap final : public Map {
 public:
  /// Sets an entry. Returns false if the key is of a type that cannot be a key.
  bool set(const Value& key, Value value) {
    const auto form = key_of(key);
    if (!form) return false;
    weight_ = add_weight(add_weight(weight_, key), value);
    // The normal form points into its key's text, so an entry must keep the key that it was first set with.
    entries_.try_emplace(*form, key, Value()).first->second.second = std::move(value);
    return true;
  }

  [[nodiscard]] std::optional<Value> find(const Value& key) const override {
    const auto form = key_of(key);
    const auto found = form ? entries_.find(*form) : entries_.end();
    return found == entries_.end() ? std::nullopt : std::optional(found->second.second);
  }

  [[nodiscard]] std::vector<Value> keys() const override {
    std::vector<Value> all;
    all.reserve(entries_.size());
    for (const auto& [form, entry] : entries_) all.push_back(entry.first);
    return all;
  }

  [[nodiscard]] std::size_t size() const override { return entries_.size(); }
  [[nodiscard]] std::size_t weight() const override { return weight_; }

 private:
  std::map<Key, std::pair<Value, Value>> entries_;
  std::size_t weight_ = 0;
};

bool equal_maps(const Map& a, const Map& b) {
  return a.size() == b.size() && std::ranges::all_of(a.keys(), [&](const Value& key) {
           return b.contains(key) && equal(a.find(key).value_or(Value()), b.find(key).value_or(Value()));
         });
}

}  // namespace

Value::Value(std::vector<Value> items) : kind_(Kind::List) {
  List list{.items = std::move(items)};
  for (const Value& item : list.items) list.weight = add_weight(list.weight, item);
  data_ = std::make_shared<const List>(std::move(list));
}

const std::vector<Value>& Value::list() const { return held<List>(Kind::List)->items; }

std::string_view Value::type_name() const { return is(Kind::Opaque) ? opaque().type_name() : name_of(kind()); }

std::size_t Value::weight() const {
  switch (kind()) {
    case Kind::String:
    case Kind::Bytes:
      return text().size();
    case Kind::List:
      return held<List>(Kind::List)->weight;
    case Kind::Map:
      return map().weight();
    case Kind::Optional:
      return inner() ? add_weight(0, *inner()) : 0;
    case Kind::Opaque:
      return opaque().weight();
    default:
      return 0;
  }
}

std::string Map::lacks(const Value& key) const {
  constexpr std::size_t most_listed = 32;
  if (size() > 2 * most_listed) return "no such key: " + show(key);
  std::vector<std::string> present;
  std::ranges::transform(keys(), std::back_inserter(present), show);
  return fmt::format("no such key: {} (present: {})", show(key),
                     present.empty() ? "none" : join_some(present, ", ", most_listed));
}

Value make_map(std::vector<std::pair<Value, Value>> entries) {
  auto table = std::make_shared<OrderedMap>();
  for (auto& [key, value] : entries) {
    if (!table->set(key, std::move(value))) return Failure{fmt::format("{} cannot be a map key", show(key))};
  }
  return std::shared_ptr<const Map>(std::move(table));
}

Value some(Value value) { return Optional{std::make_shared<const Value>(std::move(value))}; }

bool equal(const Value& a, const Value& b) {
  if (a.kind() != b.kind()) return compare(a, b) == std::partial_ordering::equivalent;
  switch (a.kind()) {
    case Kind::Null:
      return true;
    case Kind::Type:
      return a.as<TypeName>().name == b.as<TypeName>().name;
    case Kind::List:
      return std::ranges::equal(a.list(), b.list(), equal);
    case Kind::Map:
      return equal_maps(a.map(), b.map());
    case Kind::Optional:
      return a.inner() && b.inner() ? equal(*a.inner(), *b.inner()) : a.inner() == b.inner();
    case Kind::Opaque:
      return a.type_name() == b.type_name() && a.opaque().equals(b.opaque());
    default:
      return compare(a, b) == std::partial_ordering::equivalent;
  }
}

std::partial_ordering compare(const Value& a, const Value& b) {
  if (is_number(a) && is_number(b)) {
    if (a.is(Kind::Double) || b.is(Kind::Double)) return as_double(a) <=> as_double(b);
    return as_integer(a) <=> as_integer(b);
  }
  if (a.kind() != b.kind()) return std::partial_ordering::unordered;
  if (a.is(Kind::Bool)) return a.as<bool>() <=> b.as<bool>();
  if (a.is(Kind::String) || a.is(Kind::Bytes)) return a.text() <=> b.text();
  if (a.is(Kind::Timestamp)) return a.as<Timestamp>().nanos <=> b.as<Timestamp>().nanos;
  if (a.is(Kind::Duration)) return a.as<Nanoseconds>() <=> b.as<Nanoseconds>();
  return std::partial_ordering::unordered;
}

std::string show(const Value& value) {
  switch (value.kind()) {
    case Kind::Bool:
      return fmt::format("{}", value.as<bool>());
    case Kind::Int:
      return fmt::format("{}", value.as<std::int64_t>());
    case Kind::Uint:
      return fmt::format("{}", value.as<std::uint64_t>());
    case Kind::Double:
      return fmt::format("{}", value.as<double>());
    case Kind::String:
      return std::string(truncate(value.text(), 100));
    default:
      return fmt::format("a value of type {}", value.type_name());
  }
}

bool is_in(const Value& wanted, const std::vector<Value>& items) {
  return std::ranges::any_of(items, [&](const Value& item) { return equal(wanted, item); });
}

}  // namespace dray::cel
