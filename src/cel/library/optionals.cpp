#include "cel/library/library.h"

namespace dray::cel {
namespace {

bool is_zero(const Value& value) {
  constexpr Timestamp start_of_year_1{Int128{-62'135'596'800} * 1'000'000'000};
  switch (value.kind()) {
    case Kind::Null:
      return true;
    case Kind::String:
    case Kind::Bytes:
      return value.text().empty();
    case Kind::List:
      return value.list().empty();
    case Kind::Map:
      return value.map().size() == 0;
    default:
      return value.is(false) || equal(value, 0.0) || equal(value, Nanoseconds{}) || equal(value, start_of_year_1);
  }
}

Value unwrap(Arguments arguments) {
  std::vector<Value> present;
  for (const Value& item : arguments[0].list()) {
    if (!item.is(Kind::Optional)) return Failure{"expected a list of optionals"};
    if (item.inner()) present.push_back(*item.inner());
  }
  return present;
}

template <bool Last>
Value end_of(Arguments arguments) {
  const auto& items = arguments[0].list();
  if (items.empty()) return Optional{};
  return some(Last ? items.back() : items.front());
}

}  // namespace

void add_optionals(Library& library) {
  const Type t = variable("T");
  const Type optional = optional_of(t);
  constexpr Cost cheap = Cost::Constant;
  library.function("optional.none", Overload{{}, optional, [](Arguments) { return Optional{}; }});
  library.function("optional.of", Overload{{t}, optional, [](Arguments a) { return some(a[0]); }, cheap});
  library.function("optional.ofNonZeroValue",
                   Overload{{t}, optional, [](Arguments a) { return is_zero(a[0]) ? Optional{} : some(a[0]); }, cheap});
  library.function("optional.unwrap", Overload{{list_of(optional)}, list_of(t), unwrap});
  library.method("unwrapOpt", Overload{{list_of(optional)}, list_of(t), unwrap});
  library.method("hasValue",
                 Overload{{optional}, {Kind::Bool}, [](Arguments a) { return a[0].inner() != nullptr; }, cheap});
  library.method(
      "value", Overload{{optional},
                        t,
                        [](Arguments a) { return a[0].inner() ? *a[0].inner() : Failure{"the optional has no value"}; },
                        cheap});
  // The evaluator calls these two only for an optional without a value.
  library.method("or", Overload{{optional, optional}, optional, [](Arguments a) { return a[1]; }, cheap});
  library.method("orValue", Overload{{optional, t}, t, [](Arguments a) { return a[1]; }, cheap});
  library.method("first", Overload{{list_of(t)}, optional, end_of<false>, cheap});
  library.method("last", Overload{{list_of(t)}, optional, end_of<true>, cheap});
}

}  // namespace dray::cel
