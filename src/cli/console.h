#pragma once

// All that the command line prints goes through here, so that no text from a cluster can control the terminal.

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "base/result.h"

namespace dray::cli {

/// One line on standard output, at once.
void say(std::string_view line);
/// On standard error; the text may have several lines.
void note(std::string_view text);
/// These two do not repeat themselves, however often a watch finds cause.
void note_once(const std::string& text);
void warn(std::string_view text);
/// A line on standard error that the next one, or a note, replaces. Only for a terminal.
void show_status(std::string_view line);
[[nodiscard]] bool can_show_status();

/// JSON or YAML, whose writers have already escaped it.
void print_document(std::string_view document);

/// Fails if output was lost, other than to a reader that has gone away.
[[nodiscard]] Result<> finish_output();

/// Whether nobody reads standard output any more.
[[nodiscard]] bool output_is_closed();

/// From COLUMNS or the terminal; else 100.
[[nodiscard]] std::size_t output_width();

/// Asks only on a terminal; elsewhere the answer is yes.
[[nodiscard]] bool confirm(std::string_view question);

/// The values are those of ANSI escapes.
enum class Colour : std::uint8_t { Plain = 0, Red = 31, Green = 32, Yellow = 33, Blue = 34, Magenta = 35 };

/// Colours are used on a terminal, unless NO_COLOR is set. The text must already be printable.
[[nodiscard]] std::string painted(std::string_view text, Colour colour);

struct Cell {
  Cell(std::string_view content, Colour shade = Colour::Plain);
  Cell(const std::string& content) : Cell(std::string_view(content)) {}
  Cell(const char* content) : Cell(std::string_view(content)) {}

  std::string text;
  Colour colour;
};

using Row = std::vector<Cell>;

/// Rows in aligned columns. Those printed later line up with the earlier ones, as far as they fit.
class Table {
 public:
  void print(const std::vector<Row>& rows, std::size_t indent = 0);

 private:
  std::vector<std::size_t> widths_;
};

inline void print_table(const std::vector<Row>& rows, std::size_t indent = 0) { Table().print(rows, indent); }

/// "<none>" for an empty text, so that every row has as many words as the header.
[[nodiscard]] std::string or_none(std::string text);

}  // namespace dray::cli
