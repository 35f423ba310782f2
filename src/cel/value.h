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
  Value(bool flag) : data_(flag) {}
  Value(std::int64_t number) : data_(number) {}
  Value(std::uint64_t number) : data_(number) {}
  Value(double number) : data_(number) {}
  Value(Text text) : data_(std::move(text)) {}
  Value(std::string text) : Value(std::make_shared<const std::string>(std::move(text))) {}
  Value(const char*) = delete;  // It would become a bool.
  Value(Bytes bytes) : data_(std::move(bytes)) {}
  Value(Timestamp time) : data_(time) {}
  Value(Span span) : data_(span) {}
  Value(TypeName type) : data_(type) {}
  Value(std::vector<Value> items);
  Value(std::shared_ptr<const Map> map) : data_(std::move(map)) {}
  Value(Optional optional) : data_(std::move(optional)) {}
  Value(Failure failure) : data_(std::make_shared<const Failure>(std::move(failure))) {}
  template <Boxable T>
  Value(T content) : data_(std::shared_ptr<const Opaque>(std::make_shared<Boxed<T>>(std::move(content)))) {}

  [[nodiscard]] Kind kind() const { return static_cast<Kind>(data_.index()); }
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
  [[nodiscard]] const std::string& text() const { return is(Kind::Bytes) ? *as<Bytes>().data : *as<Text>(); }
  [[nodiscard]] const std::vector<Value>& list() const;
  [[nodiscard]] const Map& map() const { return *as<std::shared_ptr<const Map>>(); }
  [[nodiscard]] const Opaque& opaque() const { return *as<std::shared_ptr<const Opaque>>(); }
  [[nodiscard]] const Failure& failure() const { return *as<std::shared_ptr<const Failure>>(); }
  /// Null for none.
  [[nodiscard]] const Value* inner() const { return as<Optional>().value.get(); }

  /// The work of visiting all of it: one for each byte, and ten for each value inside. Takes constant time.
  [[nodiscard]] std::size_t weight() const;

 private:
  /// In the order of Kind.
  std::variant<std::monostate, bool, std::int64_t, std::uint64_t, double, Text, Bytes, Timestamp, Span, TypeName,
               std::shared_ptr<const List>, std::shared_ptr<const Map>, Optional, std::shared_ptr<const Opaque>,
               std::shared_ptr<const Failure>>
      data_;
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
/// Unordered for NaN, and for values that have no order or none with each other.
[[nodiscard]] std::partial_ordering compare(const Value& a, const Value& b);

/// A short form for messages.
[[nodiscard]] std::string show(const Value& value);

}  // namespace dray::cel
