#include <algorithm>

#include "cel/library/library.h"

namespace dray::cel {
namespace {

using Int = std::int64_t;
using Items = std::vector<Value>;

constexpr std::array ordered_kinds{Kind::Int,      Kind::Uint,      Kind::Double, Kind::Bool,
                                   Kind::Duration, Kind::Timestamp, Kind::String, Kind::Bytes};

bool less(const Value& a, const Value& b) { return compare(a, b) < 0; }

/// An error if some of the items cannot be compared with each other.
std::optional<Failure> unordered(const Items& items) {
  for (const Value& item : items) {
    if (compare(items.front(), item) != std::partial_ordering::unordered) continue;
    return Failure{fmt::format("{} and {} have no order", show(items.front()), show(item))};
  }
  return std::nullopt;
}

Value is_sorted(Arguments arguments) {
  if (auto failure = unordered(arguments[0].list())) return *std::move(failure);
  return std::ranges::is_sorted(arguments[0].list(), less);
}

template <bool Greatest>
Value extreme(Arguments arguments) {
  const Items& items = arguments[0].list();
  if (items.empty()) return Failure{"the list is empty"};
  if (auto failure = unordered(items)) return *std::move(failure);
  return Greatest ? std::ranges::max(items, less) : std::ranges::min(items, less);
}

/// The overload of sum() for lists of the type of `zero`. It adds with that type's operator +.
Overload sum_from(const Library& library, const Value& zero) {
  const Type type{zero.kind()};
  const auto plus = *std::ranges::find(library.find("+", false), std::vector{type, type}, &Overload::parameters);
  return {{list_of(type)}, type, [zero, plus](Arguments arguments) {
            Value total = zero;
            for (const Value& item : arguments[0].list()) {
              if (!item.is(zero.kind())) return Value(Failure{"sum needs a list of one type"});
              total = plus.body(std::array{total, item});
              if (total.is(Kind::Error)) break;
            }
            return total;
          }};
}

template <bool Last>
Value index_of(Arguments arguments) {
  const Items& items = arguments[0].list();
  for (std::size_t step = 0; step < items.size(); ++step) {
    const std::size_t at = Last ? items.size() - 1 - step : step;
    if (equal(items[at], arguments[1])) return static_cast<Int>(at);
  }
  return Int{-1};
}

bool has_all(const Value& list, const Value& wanted) {
  return std::ranges::all_of(wanted.list(), [&](const Value& item) { return is_in(item, list.list()); });
}

Value slice(Arguments arguments) {
  const Items& items = arguments[0].list();
  const Int from = arguments[1].as<Int>();
  const Int to = arguments[2].as<Int>();
  if (from < 0 || from > to || to > std::ssize(items))
    return Failure{fmt::format("cannot slice from {} to {} in a list of {}", from, to, items.size())};
  return Items(items.begin() + from, items.begin() + to);
}

void flatten_into(Items& flat, const Items& items, Int depth) {
  for (const Value& item : items) {
    if (depth > 0 && item.is(Kind::List)) {
      flatten_into(flat, item.list(), depth - 1);
    } else {
      flat.push_back(item);
    }
  }
}

Value flatten(Arguments arguments) {
  const Int depth = arguments.size() > 1 ? arguments[1].as<Int>() : 1;
  if (depth < 0) return Failure{"the depth must not be negative"};
  Items flat;
  flatten_into(flat, arguments[0].list(), depth);
  return flat;
}

Value distinct(Arguments arguments) {
  Items kept;
  for (const Value& item : arguments[0].list()) {
    if (!is_in(item, kept)) kept.push_back(item);
  }
  return kept;
}

Value range(Arguments arguments) {
  const Int count = std::max<Int>(arguments[0].as<Int>(), 0);
  if (std::cmp_greater(count, max_value_weight / 10)) return Failure{"the range is too long"};
  Items numbers(static_cast<std::size_t>(count));
  std::ranges::generate(numbers, [next = Int{}]() mutable { return next++; });
  return numbers;
}

void add_sets(Library& library) {
  const Type list = list_of(variable("T"));
  const auto add = [&](const std::string& name, bool (*relation)(const Value&, const Value&)) {
    library.function(
        name,
        Overload{{list, list}, {Kind::Bool}, [relation](Arguments a) { return relation(a[0], a[1]); }, Cost::Product});
  };
  add("sets.contains", has_all);
  add("sets.equivalent", [](const Value& a, const Value& b) { return has_all(a, b) && has_all(b, a); });
  add("sets.intersects", [](const Value& a, const Value& b) {
    return std::ranges::any_of(a.list(), [&](const Value& item) { return is_in(item, b.list()); });
  });
}

}  // namespace

Value sort_by_keys(const Items& items, const Items& keys) {
  if (auto failure = unordered(keys)) return *std::move(failure);
  if (std::ranges::any_of(keys, [&](const Value& key) { return !key.is(keys.front().kind()); }))
    return Failure{"sorting needs keys of one type"};
  std::vector<std::size_t> order(items.size());
  std::ranges::generate(order, [next = std::size_t{}]() mutable { return next++; });
  std::ranges::stable_sort(order, less, [&](std::size_t at) -> const Value& { return keys[at]; });
  Items sorted;
  sorted.reserve(items.size());
  for (const std::size_t at : order) sorted.push_back(items[at]);
  return sorted;
}

void add_lists(Library& library) {
  for (const Kind kind : ordered_kinds) {
    const Type list = list_of({kind});
    library.method("isSorted", Overload{{list}, {Kind::Bool}, is_sorted});
    library.method("min", Overload{{list}, {kind}, extreme<false>});
    library.method("max", Overload{{list}, {kind}, extreme<true>});
    library.method("sort", Overload{{list}, list, [](Arguments a) { return sort_by_keys(a[0].list(), a[0].list()); }});
  }
  for (const Value& zero : {Value(Int{}), Value(std::uint64_t{}), Value(0.0), Value(Nanoseconds{})})
    library.method("sum", sum_from(library, zero));

  const Type t = variable("T");
  const Type list = list_of(t);
  const Type integer{Kind::Int};
  library.method("indexOf", Overload{{list, t}, integer, index_of<false>});
  library.method("lastIndexOf", Overload{{list, t}, integer, index_of<true>});
  library.method("slice", Overload{{list, integer, integer}, list, slice});
  library.method("flatten", Overload{{list_of(list)}, list, flatten});
  library.method("flatten", Overload{{list_of({})}, list_of({}), flatten});
  library.method("flatten", Overload{{list_of({}), integer}, list_of({}), flatten});
  library.method("distinct", Overload{{list}, list, distinct, Cost::Product});
  library.method("reverse",
                 Overload{{list}, list, [](Arguments a) { return Items(a[0].list().rbegin(), a[0].list().rend()); }});
  library.function("lists.range", Overload{{integer}, list_of(integer), range});
  add_sets(library);
}

}  // namespace dray::cel
