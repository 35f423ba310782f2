#pragma once

#include <initializer_list>
#include <utility>

#include <boost/smart_ptr/intrusive_ptr.hpp>
#include <boost/smart_ptr/intrusive_ref_counter.hpp>

namespace dray {

/// A value whose copies share one allocation. It is the size of a pointer, and a default value allocates nothing.
/// Copies may be used from different threads.
template <class T>
class Shared {
 public:
  Shared() = default;
  Shared(T value) : counted_(new Counted(std::move(value))) {}
  template <class Container = T>
  Shared(std::initializer_list<typename Container::value_type> elements) : Shared(T(elements)) {}

  [[nodiscard]] const T& operator*() const { return counted_ ? counted_->value : default_value; }
  [[nodiscard]] const T* operator->() const { return &**this; }

  /// The value for changing it, which other copies do not see. The reference is valid until this one is copied.
  [[nodiscard]] T& edit() {
    if (!counted_ || counted_->use_count() > 1) *this = T(**this);
    return counted_->value;
  }

  /// Whether one is a copy of the other, which is quicker to tell than whether they are equal.
  [[nodiscard]] bool is_copy_of(const Shared& other) const { return counted_ == other.counted_; }
  bool operator==(const Shared& other) const { return is_copy_of(other) || **this == *other; }

 private:
  struct Counted : boost::intrusive_ref_counter<Counted> {
    explicit Counted(T initial) : value(std::move(initial)) {}
    T value;
  };

  static inline const T default_value{};

  boost::intrusive_ptr<Counted> counted_;
};

}  // namespace dray
