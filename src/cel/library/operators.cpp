#include <algorithm>

#include "base/encoding.h"
#include "cel/library/library.h"

namespace dray::cel {
namespace {

using Int = std::int64_t;
using Uint = std::uint64_t;

template <class T>
Result<T> narrowed(Int128 exact) {
  if (exact != static_cast<T>(exact)) return refuse("integer overflow");
  return static_cast<T>(exact);
}

template <class T>
void add_integer_arithmetic(Library& library) {
  library.function("+", [](T a, T b) { return narrowed<T>(Int128{a} + b); });
  library.function("-", [](T a, T b) { return narrowed<T>(Int128{a} - b); });
  library.function("*", [](T a, T b) -> Result<T> {
    T product = 0;
    if (__builtin_mul_overflow(a, b, &product)) return refuse("integer overflow");
    return product;
  });
  library.function("/", [](T a, T b) -> Result<T> {
    if (b == 0) return refuse("division by zero");
    return narrowed<T>(Int128{a} / b);
  });
  library.function("%", [](T a, T b) -> Result<T> {
    if (b == 0) return refuse("modulus by zero");
    DRAY_TRY(narrowed<T>(Int128{a} / b));
    return a % b;
  });
}

void add_arithmetic(Library& library) {
  add_integer_arithmetic<Int>(library);
  add_integer_arithmetic<Uint>(library);
  library.function("-", [](Int a) { return narrowed<Int>(-Int128{a}); });
  library.function("-", [](double a) { return -a; });
  library.function("+", [](double a, double b) { return a + b; });
  library.function("-", [](double a, double b) { return a - b; });
  library.function("*", [](double a, double b) { return a * b; });
  library.function("/", [](double a, double b) { return a / b; });
  library.function("!", [](bool a) { return !a; });
  library.function("+", [](std::string_view a, std::string_view b) { return std::string(a).append(b); });

  const Type bytes{Kind::Bytes};
  library.function("+", Overload{{bytes, bytes}, bytes, [](Arguments a) { return Bytes(a[0].text() + a[1].text()); }});

  const Type list = list_of(variable("T"));
  library.function("+", Overload{{list, list}, list, [](Arguments lists) {
                                   std::vector<Value> items = lists[0].list();
                                   items.insert(items.end(), lists[1].list().begin(), lists[1].list().end());
                                   return items;
                                 }});
}

void add_ordering(Library& library, const std::string& symbol, bool (*holds)(std::partial_ordering)) {
  const auto body = [holds](Arguments operands) -> Value {
    const std::partial_ordering order = compare(operands[0], operands[1]);
    if (order == std::partial_ordering::unordered) return Failure{"NaN cannot be ordered"};
    return holds(order);
  };
  for (const Kind kind : {Kind::Bool, Kind::String, Kind::Bytes, Kind::Timestamp, Kind::Duration}) {
    library.function(symbol, Overload{{{kind}, {kind}}, {Kind::Bool}, body});
  }
  for (const Kind left : {Kind::Int, Kind::Uint, Kind::Double}) {
    for (const Kind right : {Kind::Int, Kind::Uint, Kind::Double})
      library.function(symbol, Overload{{{left}, {right}}, {Kind::Bool}, body});
  }
}

/// The operator ==. In Kubernetes it fails if the left side is a quantity or the like and the right side is of another
/// type.
Value strictly_equal(Arguments operands) {
  const Value& left = operands[0];
  const Value& right = operands[1];
  if (left.is(Kind::Opaque) && !right.is(Kind::Null) && left.type_name() != right.type_name()) {
    return type_error(fmt::format("{} cannot be compared with {}; convert it with semver() or quantity()",
                                  left.type_name(), right.type_name()));
  }
  if (left.is(Kind::Opaque) && !equal(right, right)) {
    return Failure{"Kubernetes cannot have a sum or a difference on the right of ==; swap the sides, or use compareTo"};
  }
  return equal(left, right);
}

void add_comparisons(Library& library) {
  add_ordering(library, "<", [](std::partial_ordering order) { return order < 0; });
  add_ordering(library, "<=", [](std::partial_ordering order) { return order <= 0; });
  add_ordering(library, ">", [](std::partial_ordering order) { return order > 0; });
  add_ordering(library, ">=", [](std::partial_ordering order) { return order >= 0; });

  const Type t = variable("T");
  const Type boolean{Kind::Bool};
  library.function("==", Overload{{t, t}, boolean, strictly_equal});
  library.function("!=", Overload{{t, t}, boolean, [](Arguments a) { return !equal(a[0], a[1]); }});
  library.function("in", Overload{{t, list_of(t)}, boolean, [](Arguments a) { return is_in(a[0], a[1].list()); }});
  library.function(
      "in", Overload{{t, map_of(t, variable("V"))}, boolean, [](Arguments a) { return a[1].map().contains(a[0]); }});
  library.method("includes", Overload{{{}, {}}, boolean, [](Arguments a) {
                                        return a[0].is(Kind::List) ? is_in(a[1], a[0].list()) : equal(a[1], a[0]);
                                      }});
}

void add_size(Library& library) {
  const auto size = [](Arguments arguments) {
    const Value& of = arguments[0];
    if (of.is(Kind::List)) return static_cast<Int>(of.list().size());
    if (of.is(Kind::Map)) return static_cast<Int>(of.map().size());
    return static_cast<Int>(of.is(Kind::String) ? count_characters(of.text()) : of.text().size());
  };
  for (const Type& type :
       {Type{Kind::String}, Type{Kind::Bytes}, list_of(variable("T")), map_of(variable("K"), variable("V"))}) {
    const Overload overload{{type}, {Kind::Int}, size, type.kind == Kind::String ? Cost::Linear : Cost::Constant};
    library.function("size", overload);
    library.method("size", overload);
  }
}

}  // namespace

void add_operators(Library& library) {
  add_arithmetic(library);
  add_comparisons(library);
  add_size(library);
}

}  // namespace dray::cel
