#include "cli/console.h"

#include <algorithm>
#include <cerrno>
#include <cstdio>
#include <iostream>

#include <unistd.h>

#include "base/encoding.h"
#include "base/text.h"
#include "kube/host.h"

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

bool uses_colour() {
  const auto environment = kube::Environment::of_process();
  return isatty(STDOUT_FILENO) != 0 && environment["NO_COLOR"].empty() && environment["TERM"] != "dumb";
}

}  // namespace

void print_document(std::string_view document) {
  if (output_error() == 0 && !write_to(stdout, document)) output_error() = errno;
}

void say(std::string_view line) { print_document(printable(line) + "\n"); }

void note(std::string_view text) { write_to(stderr, join(split(text, '\n'), "\n", printable) + "\n"); }

void warn(std::string_view text) { note(fmt::format("warning: {}", text)); }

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

void print_table(const std::vector<Row>& rows, std::size_t indent) {
  std::vector<std::size_t> widths;
  for (const Row& row : rows) {
    widths.resize(std::max(widths.size(), row.size()));
    for (std::size_t column = 0; column < row.size(); ++column)
      widths[column] = std::max(widths[column], count_characters(row[column].text));
  }
  const bool coloured = uses_colour();
  std::string out;
  for (const Row& row : rows) {
    std::size_t gap = indent;
    for (std::size_t column = 0; column < row.size(); ++column) {
      const Cell& cell = row[column];
      if (!cell.text.empty()) out.append(std::exchange(gap, 0), ' ');
      const bool paint = coloured && cell.colour != Colour::Plain;
      out += paint ? fmt::format("\x1b[{}m{}\x1b[0m", std::to_underlying(cell.colour), cell.text) : cell.text;
      gap += widths[column] - count_characters(cell.text) + 3;
    }
    out += '\n';
  }
  print_document(out);
}

std::string or_none(std::string text) { return text.empty() ? "<none>" : std::move(text); }

}  // namespace dray::cli
