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

using Span = std::chrono::nanoseconds;

struct Timestamp {
  /// Since 1970; years 1 to 9999 need more than 64 bits.
  Int128 nanos = 0;
  /// The zone that it was written in, which only string() shows.
  std::chrono::minutes offset{};
};

using Text = std::shared_ptr<const std::string>;

struct Bytes {
  explicit Bytes(std::string content) : data(std::make_shared<std::string>(std::move(content))) {}
  Text data;
};

/// A type as a value. The name is a literal.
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
  /// `other` is of the same type.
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

/// An error is a value: && and || can absorb it.
struct Failure {
  std::string message;
  /// Where in the expression it arose.
  std::optional<std::size_t> offset;
};

/// Immutable, and cheap to copy.
class Value {
 public:
  Value() = default;
  Value(bool flag) : data_(flag), kind_(Kind::Bool) {}
  Value(std::int64_t number) : data_(number), kind_(Kind::Int) {}
  Value(std::uint64_t number) : data_(number), kind_(Kind::Uint) {}
  Value(double number) : data_(number), kind_(Kind::Double) {}
  Value(Text text) : Value(Kind::String, std::move(text)) {}
  Value(std::string text) : Value(std::make_shared<const std::string>(std::move(text))) {}
  Value(const char*) = delete;  // It would become a bool.
  Value(Bytes bytes) : Value(Kind::Bytes, std::move(bytes.data)) {}
  Value(Timestamp time) : data_(time), kind_(Kind::Timestamp) {}
  Value(Span span) : data_(span), kind_(Kind::Duration) {}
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

  // Each of these needs the value to be of its kind.
  template <class T>
  [[nodiscard]] const T& as() const {
    if constexpr (Boxable<T>) {
      return static_cast<const Boxed<T>&>(opaque()).content;
    } else {
      return std::get<T>(data_);
    }
  }
  /// Of a string or of bytes.
  [[nodiscard]] const std::string& text() const {
    return *held<std::string>(is(Kind::Bytes) ? Kind::Bytes : Kind::String);
  }
  [[nodiscard]] const std::vector<Value>& list() const;
  [[nodiscard]] const Map& map() const { return *held<Map>(Kind::Map); }
  [[nodiscard]] const Opaque& opaque() const { return *held<Opaque>(Kind::Opaque); }
  [[nodiscard]] const Failure& failure() const { return *held<Failure>(Kind::Error); }
  /// Null for none.
  [[nodiscard]] const Value* inner() const { return held<Value>(Kind::Optional); }

  /// The work of visiting all of it: one for each byte, and ten for each value inside. Takes constant time.
  [[nodiscard]] std::size_t weight() const;

 private:
  using Shared = std::shared_ptr<const void>;

  Value(Kind kind, Shared content) : data_(std::move(content)), kind_(kind) {}

  template <class T>
  [[nodiscard]] const T* held(Kind kind) const {
    if (kind_ != kind) throw std::bad_variant_access();
    return static_cast<const T*>(std::get<Shared>(data_).get());
  }

  /// All that is on the heap is one alternative: past eleven, every copy and move would be an indirect call.
  std::variant<std::monostate, bool, std::int64_t, std::uint64_t, double, Timestamp, Span, TypeName, Shared> data_;
  Kind kind_ = Kind::Null;
};

/// The host's data implements this, so that it need not be copied for each evaluation.
class Map {
 public:
  virtual ~Map() = default;
  /// What indexing gives, which may be a default for a key that `contains` denies.
  [[nodiscard]] virtual std::optional<Value> find(const Value& key) const = 0;
  [[nodiscard]] virtual bool contains(const Value& key) const { return find(key).has_value(); }
  [[nodiscard]] virtual std::vector<Value> keys() const = 0;
  [[nodiscard]] virtual std::size_t size() const { return keys().size(); }
  [[nodiscard]] virtual std::size_t weight() const { return 100; }
  /// The error for a key that is not there. It lists those that are.
  [[nodiscard]] virtual std::string lacks(const Value& key) const;
};

/// A later entry replaces an earlier one with an equal key. Fails for a key that is not a number, a bool or a string.
[[nodiscard]] Value make_map(std::vector<std::pair<Value, Value>> entries);
[[nodiscard]] Value some(Value value);

/// Numbers are equal across types; other values of different types are not.
[[nodiscard]] bool equal(const Value& a, const Value& b);
[[nodiscard]] bool is_in(const Value& wanted, const std::vector<Value>& items);
/// Unordered for NaN, and for values that have no order or none with each other.
[[nodiscard]] std::partial_ordering compare(const Value& a, const Value& b);

/// A short form for messages.
[[nodiscard]] std::string show(const Value& value);

}  // namespace dray::cel
