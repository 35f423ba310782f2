#pragma once

#include <array>
#include <cstdint>
#include <functional>
#include <map>
#include <span>
#include <string>
#include <utility>
#include <vector>

#include "base/result.h"
#include "cel/value.h"

namespace dray::cel {

using Arguments = std::span<const Value>;

/// How the work of a call grows with the weights of its arguments. It is charged before the call is made.
enum class Cost : std::uint8_t {
  Constant,
  Linear,
  Product,
  Square,   ///< A product, with the first argument counted twice.
  Compile,  ///< Compiling a regular expression, which is charged again afterwards by the size of the result.
};

/// No function may build a value heavier than this, since it could only exceed the cost limit.
inline constexpr std::size_t max_value_weight = 10'000'000;

struct Overload {
  /// The types of the parameters. For a method, the first is the value that it is called on.
  std::vector<Type> parameters;
  Type result;
  /// The implementation. Its arguments are of the parameters' kinds, and none of them is an error.
  std::function<Value(Arguments)> body;
  Cost cost = Cost::Linear;
};

/// The CEL type of a C++ one.
template <class T>
Type type_of() {
  using std::is_same_v;
  if constexpr (is_same_v<T, bool>)
    return {Kind::Bool};
  else if constexpr (is_same_v<T, std::int64_t>)
    return {Kind::Int};
  else if constexpr (is_same_v<T, std::uint64_t>)
    return {Kind::Uint};
  else if constexpr (is_same_v<T, double>)
    return {Kind::Double};
  else if constexpr (is_same_v<T, std::string> || is_same_v<T, std::string_view>)
    return {Kind::String};
  else if constexpr (is_same_v<T, Bytes>)
    return {Kind::Bytes};
  else if constexpr (is_same_v<T, Timestamp>)
    return {Kind::Timestamp};
  else if constexpr (is_same_v<T, Nanoseconds>)
    return {Kind::Duration};
  else if constexpr (is_same_v<T, std::vector<std::string>>)
    return list_of({Kind::String});
  else if constexpr (Boxable<T>)
    return {Kind::Opaque, std::string(T::type_name)};
  else if constexpr (is_same_v<T, std::optional<typename T::value_type>>)
    return optional_of(type_of<typename T::value_type>());
  else
    return type_of<typename T::value_type>();  // a Result
}

template <class T>
Value to_value(T value) {
  return Value(std::move(value));
}

inline Value to_value(std::vector<std::string> texts) {
  return std::vector<Value>(std::move_iterator(texts.begin()), std::move_iterator(texts.end()));
}

template <class T>
Value to_value(std::optional<T> value) {
  return value ? some(to_value(*std::move(value))) : Optional{};
}

template <class T>
Value to_value(Result<T> result) {
  return result ? to_value(*std::move(result)) : Failure{std::move(result).error().message};
}

template <class T>
decltype(auto) from_value(const Value& value) {
  if constexpr (std::is_same_v<T, std::string_view>) {
    return std::string_view(value.text());
  } else {
    return value.as<T>();
  }
}

/// An overload whose CEL signature is that of a C++ function.
template <class R, class... Parameters>
Overload typed(R (*function)(Parameters...), Cost cost = Cost::Linear) {
  const auto body = [function](Arguments arguments) {
    return [&]<std::size_t... I>(std::index_sequence<I...>) {
      return to_value(function(from_value<std::remove_cvref_t<Parameters>>(arguments[I])...));
    }(std::index_sequence_for<Parameters...>{});
  };
  return {{type_of<std::remove_cvref_t<Parameters>>()...}, type_of<R>(), body, cost};
}

/// The error of a function that returns a Result.
template <class... Args>
[[nodiscard]] std::unexpected<Error> refuse(fmt::format_string<Args...> format, Args&&... args) {
  return fail(Fault::BadInput, format, std::forward<Args>(args)...);
}

/// Functions and methods by name. Operators are functions named by their symbols.
class Library {
 public:
  /// All that Kubernetes offers to device selectors.
  [[nodiscard]] static const Library& standard();

  void function(const std::string& name, Overload overload) { functions_[name].push_back(std::move(overload)); }
  void method(const std::string& name, Overload overload) { methods_[name].push_back(std::move(overload)); }

  /// `body` is a plain function, or a lambda that captures nothing.
  template <class Body>
  void function(const std::string& name, Body body, Cost cost = Cost::Linear) {
    function(name, typed(+body, cost));
  }
  template <class Body>
  void method(const std::string& name, Body body, Cost cost = Cost::Linear) {
    method(name, typed(+body, cost));
  }

  [[nodiscard]] std::span<const Overload> find(std::string_view name, bool is_method) const;

 private:
  std::map<std::string, std::vector<Overload>, std::less<>> functions_;
  std::map<std::string, std::vector<Overload>, std::less<>> methods_;
};

void add_operators(Library& library);
void add_conversions(Library& library);
void add_times(Library& library);
void add_strings(Library& library);
void add_formatting(Library& library);
void add_regexes(Library& library);
void add_lists(Library& library);
void add_optionals(Library& library);
void add_quantities(Library& library);
void add_semvers(Library& library);
void add_addresses(Library& library);
void add_urls(Library& library);
void add_named_formats(Library& library);

/// The checker passes the pattern of each of these through `compile_regex`, so that a constant one is compiled once.
inline constexpr std::array<std::string_view, 3> regex_functions{"matches", "find", "findAll"};
inline constexpr std::string_view compile_regex = "regular expression";

// What the parts of the library share.

/// The value as string() converts it; an error for a value that has no such form.
[[nodiscard]] Value to_text(const Value& value);
[[nodiscard]] std::string timestamp_text(Timestamp time);
[[nodiscard]] std::string duration_text(Nanoseconds span);
[[nodiscard]] std::string quote(std::string_view text);
/// The items, sorted by their keys; an error if the keys have no order.
[[nodiscard]] Value sort_by_keys(const std::vector<Value>& items, const std::vector<Value>& keys);
[[nodiscard]] bool is_url(std::string_view text);

}  // namespace dray::cel
