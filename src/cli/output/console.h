#pragma once

// All that the command line prints goes through here, so that no text from a cluster can control the terminal.

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "base/result.h"
#include "base/shared_string.h"

namespace dray::cli {

/// Prints a line on standard output, without buffering.
void print_line(std::string_view line);
/// Prints on standard error. The text may have several lines.
void print_note(std::string_view text);
/// As `print_note`, but never prints the same text twice, however often a watch or a poll asks for it.
void print_note_once(const std::string& text);
/// As `print_note_once`, after "warning: ".
void warn(std::string_view text);
/// Shows a line on standard error until the next status or note replaces it. Call it only if `can_show_status()`.
void show_status(std::string_view line);
[[nodiscard]] bool can_show_status();

/// Prints text on standard output as it is. It must already be escaped, as the JSON and YAML writers do.
void print_document(std::string_view document);

/// Ends the output: nothing more is printed on standard output, and `finish_output` fails with this message.
void fail_output(std::string message);

/// Fails if output was lost, other than to a reader that has gone away.
[[nodiscard]] Result<> finish_output();

/// Whether nobody reads standard output any more, or the output has failed.
[[nodiscard]] bool output_is_closed();

/// The number of columns, from COLUMNS or else from the terminal; 100 for a pipe if COLUMNS does not say.
[[nodiscard]] std::size_t output_width();
/// Likewise, but nothing unless standard output is a terminal. One that does not tell its width has 80.
[[nodiscard]] std::optional<std::size_t> terminal_width();

/// Empties the terminal, for a view that replaces the one before it. Returns how many lines the terminal has; nothing,
/// and does nothing, if standard output is no terminal that can do that.
std::optional<std::size_t> clear_screen();

/// Asks only on a terminal; elsewhere the answer is yes.
[[nodiscard]] bool confirm(std::string_view question);

/// The values are those of ANSI escapes.
enum class Colour : std::uint8_t { Plain = 0, Red = 31, Green = 32, Yellow = 33, Blue = 34, Magenta = 35 };

/// Colours are used on a terminal, unless NO_COLOR is set. The text must already be printable.
[[nodiscard]] std::string painted(std::string_view text, Colour colour);

struct Cell {
  Cell(std::string_view content, Colour shade = Colour::Plain);
  Cell(const std::string& content) : Cell(std::string_view(content)) {}
  Cell(const SharedString& content) : Cell(content.view()) {}
  Cell(const char* content) : Cell(std::string_view(content)) {}

  std::string text;
  Colour colour;
};

using Row = std::vector<Cell>;

inline constexpr std::size_t column_gap = 3;

/// Makes each width at least that of the column's cells, and adds widths for further columns.
void widen_for(std::vector<std::size_t>& widths, const std::vector<Row>& rows);

/// Prints rows in columns of these widths, which no cell may exceed.
void print_aligned(const std::vector<Row>& rows, std::span<const std::size_t> widths, std::size_t gap,
                   std::size_t indent = 0);

/// Rows in aligned columns. Rows that are printed later line up with the earlier ones, unless they are wider.
class Table {
 public:
  explicit Table(std::size_t narrowest_column = 0) : narrowest_column_(narrowest_column) {}

  void print(const std::vector<Row>& rows, std::size_t indent = 0);

 private:
  std::size_t narrowest_column_;
  std::vector<std::size_t> widths_;
};

inline void print_table(const std::vector<Row>& rows, std::size_t indent = 0) { Table().print(rows, indent); }

/// "<none>" for an empty text, so that every row has as many words as the header.
[[nodiscard]] std::string or_none(std::string text);

}  // namespace dray::cli
