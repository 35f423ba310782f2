#include "cli/output/console.h"

#include <algorithm>
#include <atomic>
#include <cerrno>
#include <cstdio>
#include <iostream>
#include <mutex>
#include <set>

#include <poll.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include "base/encoding.h"
#include "base/text.h"
#include "os/environment.h"

namespace dray::cli {
namespace {

struct OutputState {
  bool has_ended = false;
  /// Why it has ended, unless its reader has gone away, which is no failure.
  Result<> outcome;
};

OutputState& standard_output() {
  static OutputState state;
  return state;
}

std::optional<std::size_t> stated_width() {
  const auto columns = parse_integer(os::Environment::of_process()["COLUMNS"]);
  if (columns && *columns > 0) return static_cast<std::size_t>(*columns);
  winsize size{};
  if (ioctl(STDOUT_FILENO, TIOCGWINSZ, &size) == 0 && size.ws_col > 0) return size.ws_col;
  return std::nullopt;
}

bool write_to(std::FILE* stream, std::string_view text) {
  return std::fwrite(text.data(), 1, text.size(), stream) == text.size() && std::fflush(stream) == 0;
}

bool is_capable_terminal(int file) { return isatty(file) != 0 && os::Environment::of_process()["TERM"] != "dumb"; }

constexpr std::string_view clear_line = "\r\x1b[K";

std::atomic<bool>& status_is_shown() {
  static std::atomic<bool> shown;
  return shown;
}

}  // namespace

bool can_show_status() { return is_capable_terminal(STDERR_FILENO); }

void show_status(std::string_view line) {
  status_is_shown() = !line.empty();
  write_to(stderr, fmt::format("{}{}", clear_line, truncate(printable(line), 78)));
}

std::string painted(std::string_view text, Colour colour) {
  static const bool uses_colour =
      is_capable_terminal(STDOUT_FILENO) && os::Environment::of_process()["NO_COLOR"].empty();
  return uses_colour && colour != Colour::Plain ? fmt::format("\x1b[{}m{}\x1b[0m", std::to_underlying(colour), text)
                                                : std::string(text);
}

bool output_is_closed() {
  pollfd output{.fd = STDOUT_FILENO};
  return standard_output().has_ended || poll(&output, 1, 0) > 0;
}

std::size_t output_width() { return terminal_width().value_or(stated_width().value_or(100)); }

std::optional<std::size_t> terminal_width() {
  if (isatty(STDOUT_FILENO) == 0) return std::nullopt;
  return stated_width().value_or(80);
}

std::optional<std::size_t> clear_screen() {
  if (!is_capable_terminal(STDOUT_FILENO)) return std::nullopt;
  print_document("\x1b[H\x1b[J");
  winsize size{};
  return ioctl(STDOUT_FILENO, TIOCGWINSZ, &size) == 0 && size.ws_row > 0 ? size.ws_row : 24;
}

void print_document(std::string_view document) {
  if (standard_output().has_ended) return;
  const bool is_written = write_to(stdout, document);
  if (is_written) return;
  const int error = errno;
  if (error != EPIPE) fail_output("cannot write the output: " + std::generic_category().message(error));
  standard_output().has_ended = true;
}

void print_line(std::string_view line) { print_document(printable(line) + "\n"); }

void print_note(std::string_view text) {
  write_to(stderr,
           fmt::format("{}{}\n", status_is_shown() ? clear_line : "", join(split(text, '\n'), "\n", printable)));
}

void print_note_once(const std::string& text) {
  static std::mutex mutex;
  static std::set<std::string> printed;
  const std::scoped_lock lock(mutex);
  const bool is_new = printed.insert(text).second;
  if (is_new) print_note(text);
}

void warn(std::string_view text) { print_note_once(fmt::format("warning: {}", text)); }

void fail_output(std::string message) {
  if (standard_output().has_ended) return;
  standard_output() = {.has_ended = true, .outcome = std::unexpected(Error{Fault::Rejected, std::move(message)})};
}

Result<> finish_output() { return standard_output().outcome; }

bool confirm(std::string_view question) {
  if (isatty(STDIN_FILENO) == 0) return true;
  write_to(stderr, fmt::format("{} [y/N] ", question));
  std::string answer;
  std::getline(std::cin, answer);
  return equals_ignoring_case(trim(answer), "y") || equals_ignoring_case(trim(answer), "yes");
}

Cell::Cell(std::string_view content, Colour shade) : text(printable(content)), colour(shade) {}

void widen_for(std::vector<std::size_t>& widths, const std::vector<Row>& rows) {
  for (const Row& row : rows) {
    widths.resize(std::max(widths.size(), row.size()));
    for (std::size_t column = 0; column < row.size(); ++column)
      widths[column] = std::max(widths[column], count_characters(row[column].text));
  }
}

void print_aligned(const std::vector<Row>& rows, std::span<const std::size_t> widths, std::size_t gap,
                   std::size_t indent) {
  std::string out;
  for (const Row& row : rows) {
    std::size_t spaces = indent;
    for (std::size_t column = 0; column < row.size(); ++column) {
      const Cell& cell = row[column];
      // Spaces are written only before a cell with text, so that no line ends in them.
      if (!cell.text.empty()) {
        out.append(spaces, ' ');
        spaces = 0;
      }
      out += painted(cell.text, cell.colour);
      spaces += widths[column] - count_characters(cell.text) + gap;
    }
    out += '\n';
  }
  print_document(out);
}

void Table::print(const std::vector<Row>& rows, std::size_t indent) {
  widen_for(widths_, rows);
  for (std::size_t& width : widths_) width = std::max(width, narrowest_column_);
  print_aligned(rows, widths_, column_gap, indent);
}

std::string or_none(std::string text) { return text.empty() ? "<none>" : std::move(text); }

}  // namespace dray::cli
