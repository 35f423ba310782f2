#pragma once

#include <cstddef>
#include <iosfwd>
#include <string>
#include <string_view>

#include "base/result.h"

namespace dray::api {

/// The part of a long input that a parser is working on. Offsets count from the start of the input.
class TextWindow {
 public:
  /// An input that is in memory already.
  explicit TextWindow(std::string_view text) : held_(text) {}
  /// The input counts as ending where reading it fails, or after `most_bytes`; see `status`.
  TextWindow(std::istream& input, std::size_t most_bytes);
  TextWindow(const TextWindow&) = delete;
  TextWindow& operator=(const TextWindow&) = delete;
  ~TextWindow() = default;

  /// So many bytes from an offset that is held, or fewer if the input ends. They are valid until the next change.
  [[nodiscard]] std::string_view read(std::size_t offset, std::size_t bytes);
  /// Says that the text before this offset is no longer needed. Some of it stays, for error messages.
  void release(std::size_t offset);
  /// Goes back to the start. That fails only for a pipe of which more than 8 MiB have been released.
  [[nodiscard]] bool rewind();

  /// The offset of the first byte that is still held.
  [[nodiscard]] std::size_t start() const { return start_; }
  /// The line, from 1, of an offset that is held.
  [[nodiscard]] std::size_t line_at(std::size_t offset);
  /// Fails if the input has not ended by itself. A parser's error is then only a consequence of that.
  [[nodiscard]] const Result<>& status() const { return status_; }

 private:
  std::istream* input_ = nullptr;
  std::size_t most_bytes_ = 0;
  bool can_seek_ = false;
  std::string buffer_;
  std::string_view held_;
  std::size_t start_ = 0;
  /// The offset up to which lines have been counted, and its line.
  std::size_t counted_ = 0;
  std::size_t line_ = 1;
  Result<> status_;
};

/// How many line feeds a text has.
[[nodiscard]] std::size_t count_line_feeds(std::string_view text);

}  // namespace dray::api
