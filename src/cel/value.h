#pragma once

#include <chrono>
#include <compare>
#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <variant>
#include <vector>

#include "cel/type.h"

namespace dray::cel {

class Value;
struct List;
class Map;

__extension__ using Int128 = __int128;

using Nanoseconds = std::chrono::nanoseconds;

struct Timestamp {
  /// Nanoseconds since 1970. The years 1 to 9999 need more than 64 bits.
  Int128 nanos = 0;
  /// The zone that it was written in, which only string() shows.
  std::chrono::minutes offset{};
};

using Text = std::shared_ptr<const std::string>;

struct Bytes {
  explicit Bytes(std::string content) : data(std::make_shared<std::string>(std::move(content))) {}
  Text data;
};

/// A type as a value. The name must be a string that is never freed.
struct TypeName {
  std::string_view name;
};

struct Optional {
  std::shared_ptr<const Value> value;
};

/// A value of a library's own type, such as a quantity.
class Opaque {
 public:
  virtual ~Opaque() = default;
  [[nodiscard]] virtual std::string_view type_name() const = 0;
  /// The caller has made sure that `other` is of the same type.
  [[nodiscard]] virtual bool equals(const Opaque& other) const = 0;
  [[nodiscard]] virtual std::size_t weight() const = 0;
};

/// Holds any T that has a `type_name`, a `weight()` and equality.
template <class T>
class Boxed final : public Opaque {
 public:
  explicit Boxed(T held) : content(std::move(held)) {}
  [[nodiscard]] std::string_view type_name() const override { return T::type_name; }
  [[nodiscard]] bool equals(const Opaque& other) const override {
    return content == static_cast<const Boxed&>(other).content;
  }
  [[nodiscard]] std::size_t weight() const override { return content.weight(); }

  T content;
};

template <class T>
concept Boxable = requires { T::type_name; };

/// An evaluation error. It is a value, because && and || ignore it if another operand decides the result.
struct Failure {
  std::string message;
  /// Where in the expression the error arose.
  std::optional<std::size_t> offset;
  /// The error comes from a constant or a type, so other values of the variables would not avoid it.
  bool is_inherent = false;
};

/// The error for an operand of the wrong type, where the checker could not know the type.
[[nodiscard]] inline Failure type_error(std::string message) {
  return {.message = std::move(message), .is_inherent = true};
}

/// A CEL value. It is immutable, and cheap to copy.
class Value {
 public:
  Value() = default;
  Value(bool flag) : data_(flag), kind_(Kind::Bool) {}
  Value(std::int64_t number) : data_(number), kind_(Kind::Int) {}
  Value(std::uint64_t number) : data_(number), kind_(Kind::Uint) {}
  Value(double number) : data_(number), kind_(Kind::Double) {}
  Value(Text text) : Value(Kind::String, std::move(text)) {}
  Value(std::string text) : Value(std::make_shared<const std::string>(std::move(text))) {}
  Value(const char*) = delete;  // A string literal would convert to bool.
  Value(Bytes bytes) : Value(Kind::Bytes, std::move(bytes.data)) {}
  Value(Timestamp time) : data_(time), kind_(Kind::Timestamp) {}
  Value(Nanoseconds span) : data_(span), kind_(Kind::Duration) {}
  Value(TypeName type) : data_(type), kind_(Kind::Type) {}
  Value(std::vector<Value> items);
  Value(std::shared_ptr<const Map> map) : Value(Kind::Map, std::move(map)) {}
  Value(Optional optional) : Value(Kind::Optional, std::move(optional.value)) {}
  Value(Failure failure) : Value(Kind::Error, std::make_shared<const Failure>(std::move(failure))) {}
  template <Boxable T>
  Value(T content)
      : Value(Kind::Opaque, std::shared_ptr<const Opaque>(std::make_shared<Boxed<T>>(std::move(content)))) {}

  [[nodiscard]] Kind kind() const { return kind_; }
  [[nodiscard]] bool is(Kind wanted) const { return kind() == wanted; }
  [[nodiscard]] bool is(bool wanted) const { return is(Kind::Bool) && as<bool>() == wanted; }
  [[nodiscard]] std::string_view type_name() const;

  // Each of the following accessors throws unless the value is of its kind.
  template <class T>
  [[nodiscard]] const T& as() const {
    if constexpr (Boxable<T>) {
      return static_cast<const Boxed<T>&>(opaque()).content;
    } else {
      return std::get<T>(data_);
    }
  }
  /// The content of a string or of bytes.
  [[nodiscard]] const std::string& text() const {
    return *held<std::string>(is(Kind::Bytes) ? Kind::Bytes : Kind::String);
  }
  [[nodiscard]] const std::vector<Value>& list() const;
  [[nodiscard]] const Map& map() const { return *held<Map>(Kind::Map); }
  [[nodiscard]] const Opaque& opaque() const { return *held<Opaque>(Kind::Opaque); }
  [[nodiscard]] const Failure& failure() const { return *held<Failure>(Kind::Error); }
  /// The value inside an optional; null if it has none.
  [[nodiscard]] const Value* inner() const { return held<Value>(Kind::Optional); }

  /// The value's size, for costs: one for each byte, and ten for each value inside it. It takes constant time to get.
  [[nodiscard]] std::size_t weight() const;

 private:
  using Shared = std::shared_ptr<const void>;

  Value(Kind kind, Shared content) : data_(std::move(content)), kind_(kind) {}

  template <class T>
  [[nodiscard]] const T* held(Kind kind) const {
    if (kind_ != kind) throw std::bad_variant_access();
    return static_cast<const T*>(std::get<Shared>(data_).get());
  }

  /// All kinds on the heap share one alternative, since libstdc++ copies a variant of more than eleven by indirect
  /// calls.
  std::variant<std::monostate, bool, std::int64_t, std::uint64_t, double, Timestamp, Nanoseconds, TypeName, Shared>
      data_;
  Kind kind_ = Kind::Null;
};

/// A CEL map. The caller's own data implements this, so that it need not be copied for each evaluation.
class Map {
 public:
  virtual ~Map() = default;
  /// The value that indexing gives. That may be a default value, even if `contains` is false for the key.
  [[nodiscard]] virtual std::optional<Value> find(const Value& key) const = 0;
  [[nodiscard]] virtual bool contains(const Value& key) const { return find(key).has_value(); }
  [[nodiscard]] virtual std::vector<Value> keys() const = 0;
  [[nodiscard]] virtual std::size_t size() const { return keys().size(); }
  [[nodiscard]] virtual std::size_t weight() const { return 100; }
  /// The error message for a missing key. It lists the keys that the map has.
  [[nodiscard]] virtual std::string lacks(const Value& key) const;
};

/// A later entry replaces an earlier one with an equal key. Fails for a key that is not a number, a bool or a string.
[[nodiscard]] Value make_map(std::vector<std::pair<Value, Value>> entries);
[[nodiscard]] Value some(Value value);

/// Numbers are equal across types; other values of different types are not.
[[nodiscard]] bool equal(const Value& a, const Value& b);
[[nodiscard]] bool is_in(const Value& wanted, const std::vector<Value>& items);
/// The result is unordered for NaN, for types that have no order, and for types that cannot be compared with each
/// other.
[[nodiscard]] std::partial_ordering compare(const Value& a, const Value& b);

/// A short form of the value, for error messages.
[[nodiscard]] std::string show(const Value& value);

}  // namespace dray::cel
