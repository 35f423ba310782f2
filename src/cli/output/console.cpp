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

/// The errno of the first write to standard output that failed.
int& output_error() {
  static int error = 0;
  return error;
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
  return output_error() != 0 || poll(&output, 1, 0) > 0;
}

std::size_t output_width() {
  const auto columns = parse_integer(os::Environment::of_process()["COLUMNS"]);
  if (columns && *columns > 0) return static_cast<std::size_t>(*columns);
  winsize size{};
  return ioctl(STDOUT_FILENO, TIOCGWINSZ, &size) == 0 && size.ws_col > 0 ? size.ws_col : 100;
}

void print_document(std::string_view document) {
  if (output_error() != 0) return;
  const bool is_written = write_to(stdout, document);
  if (!is_written) output_error() = errno;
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

Result<> finish_output() {
  if (output_error() == 0 || output_error() == EPIPE) return {};
  return fail(Fault::Rejected, "cannot write the output: {}", std::generic_category().message(output_error()));
}

bool confirm(std::string_view question) {
  if (isatty(STDIN_FILENO) == 0) return true;
  write_to(stderr, fmt::format("{} [y/N] ", question));
  std::string answer;
  std::getline(std::cin, answer);
  return equals_ignoring_case(trim(answer), "y") || equals_ignoring_case(trim(answer), "yes");
}

Cell::Cell(std::string_view content, Colour shade) : text(printable(content)), colour(shade) {}

void Table::print(const std::vector<Row>& rows, std::size_t indent) {
  for (const Row& row : rows) {
    widths_.resize(std::max(widths_.size(), row.size()));
    for (std::size_t column = 0; column < row.size(); ++column)
      widths_[column] = std::max(widths_[column], count_characters(row[column].text));
  }
  std::string out;
  for (const Row& row : rows) {
    std::size_t gap = indent;
    for (std::size_t column = 0; column < row.size(); ++column) {
      const Cell& cell = row[column];
      // The gap is written only before a cell with text, so that no line ends in spaces.
      if (!cell.text.empty()) {
        out.append(gap, ' ');
        gap = 0;
      }
      out += painted(cell.text, cell.colour);
      gap += widths_[column] - count_characters(cell.text) + 3;
    }
    out += '\n';
  }
  print_document(out);
}

std::string or_none(std::string text) { return text.empty() ? "<none>" : std::move(text); }

}  // namespace dray::cli
