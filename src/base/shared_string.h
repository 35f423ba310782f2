#pragma once

#include <compare>
#include <concepts>
#include <cstddef>
#include <string>
#include <string_view>
#include <type_traits>

#include "base/shared.h"

namespace dray {

/// The string view of the standard library, or that of another library.
template <class View>
concept StringView = std::is_trivially_copyable_v<View> && std::same_as<typename View::const_pointer, const char*> &&
                     requires(View view) { view.remove_prefix(1); };

class SharedString;

template <class T>
concept PlainText = !std::same_as<T, SharedString> && std::convertible_to<const T&, std::string_view>;

/// A constant string for the names, labels and attributes that a fleet repeats many thousands of times. It is the size
/// of a pointer. Its copies share their text, and so do equal strings that one thread makes at about the same time.
class SharedString {
 public:
  SharedString() = default;
  SharedString(std::string_view text);
  SharedString(const std::string& text) : SharedString(std::string_view(text)) {}
  SharedString(const char* text) : SharedString(std::string_view(text)) {}

  operator const std::string&() const { return *text_; }
  template <StringView View>
  operator View() const {
    return {text_->data(), size()};
  }

  [[nodiscard]] const std::string& str() const { return *text_; }
  [[nodiscard]] std::string_view view() const { return *text_; }
  [[nodiscard]] bool empty() const { return text_->empty(); }
  [[nodiscard]] std::size_t size() const { return text_->size(); }
  [[nodiscard]] bool starts_with(const auto& part) const { return view().starts_with(part); }
  [[nodiscard]] bool ends_with(const auto& part) const { return view().ends_with(part); }
  [[nodiscard]] bool contains(const auto& part) const { return view().contains(part); }

  friend bool operator==(const SharedString& a, const SharedString& b) { return a.text_ == b.text_; }
  friend std::strong_ordering operator<=>(const SharedString& a, const SharedString& b) {
    return a.text_.is_copy_of(b.text_) ? std::strong_ordering::equal : a.view() <=> b.view();
  }
  friend bool operator==(const SharedString& a, const PlainText auto& b) { return a.view() == b; }
  friend std::strong_ordering operator<=>(const SharedString& a, const PlainText auto& b) { return a.view() <=> b; }
  friend std::string operator+(const SharedString& a, const PlainText auto& b) {
    return std::string(a.view()).append(b);
  }
  friend std::string operator+(const PlainText auto& a, const SharedString& b) {
    return std::string(a).append(b.view());
  }

 private:
  Shared<std::string> text_;
};

}  // namespace dray

// With these, the algorithms of std::ranges can compare a SharedString with other strings.
// NOLINTBEGIN(bugprone-std-namespace-modification,cert-dcl58-cpp): the standard asks for these specialisations
template <dray::PlainText T, template <class> class A, template <class> class B>
struct std::basic_common_reference<dray::SharedString, T, A, B> : std::type_identity<std::string_view> {};
template <dray::PlainText T, template <class> class A, template <class> class B>
struct std::basic_common_reference<T, dray::SharedString, A, B> : std::type_identity<std::string_view> {};
// NOLINTEND(bugprone-std-namespace-modification,cert-dcl58-cpp)
