#pragma once

#include <cstdint>
#include <expected>
#include <string>
#include <utility>

#include <fmt/core.h>

namespace dray {

/// What went wrong, sorted by what the caller can do about it.
enum class Fault : std::uint8_t {
  BadInput,         ///< The user's arguments or files; the user must fix them.
  NotFound,         ///< The object does not exist.
  NotServed,        ///< The server has no such kind of resource.
  Conflict,         ///< Someone else wrote first; read again and decide again.
  Gone,             ///< A list or watch position has expired; list again.
  Throttled,        ///< Not now; try later.
  Unavailable,      ///< The server is unreachable or failing; try later.
  Unauthenticated,  ///< The server does not accept the credentials.
  Forbidden,        ///< The server knows the user and says no.
  Rejected,         ///< The request as made will never succeed.
  Cancelled,        ///< The caller asked to stop.
};

struct Error {
  Fault fault;
  std::string message;
};

/// Whether the server is only away or busy for the moment, which is no reason to give up.
[[nodiscard]] inline bool is_transient(const Error& error) {
  return error.fault == Fault::Unavailable || error.fault == Fault::Throttled;
}

template <class T = void>
using Result = std::expected<T, Error>;

template <class... Args>
[[nodiscard]] std::unexpected<Error> fail(Fault fault, fmt::format_string<Args...> format, Args&&... args) {
  return std::unexpected(Error{.fault = fault, .message = fmt::format(format, std::forward<Args>(args)...)});
}

template <class T>
[[nodiscard]] bool failed_with(const Result<T>& result, Fault fault) {
  return !result && result.error().fault == fault;
}

/// Prefixes an error's message with where it happened.
template <class T>
[[nodiscard]] Result<T> within(std::string_view context, Result<T> result) {
  if (!result) result.error().message = fmt::format("{}: {}", context, result.error().message);
  return result;
}

}  // namespace dray

/// Yields the value of a Result, or returns its error from the enclosing function.
/// Do not use it inside a braced initialiser: g++ leaks the members built so far.
#define DRAY_TRY(...) DRAY_TRY_AS(DRAY_PASTE(dray_result_, __COUNTER__), __VA_ARGS__)
#define DRAY_PASTE(a, b) DRAY_PASTE_EXPANDED(a, b)
#define DRAY_PASTE_EXPANDED(a, b) a##b
#define DRAY_TRY_AS(result, ...)                                    \
  __extension__({                                                   \
    auto result = (__VA_ARGS__);                                    \
    if (!result) return std::unexpected(std::move(result).error()); \
    *std::move(result);                                             \
  })
