#include "cli/output/fitted_table.h"

#include <algorithm>
#include <ranges>

#include "base/encoding.h"
#include "base/text.h"

namespace dray::cli {
namespace {

/// The offset of the character at a position.
std::size_t offset_of_character(std::string_view text, std::size_t position) {
  std::size_t offset = 0;
  for (; offset < text.size(); ++offset) {
    if (is_utf8_continuation(text[offset])) continue;
    if (position == 0) break;
    --position;
  }
  return offset;
}

/// Keeps both ends, since names tend to begin alike and to differ at the end.
std::string cut_in_the_middle(const std::string& text, std::size_t width) {
  const std::size_t length = count_characters(text);
  if (length <= width) return text;
  const std::size_t front = (width - 1) / 2;
  const std::size_t back = width - 1 - front;
  return text.substr(0, offset_of_character(text, front)) + "…" + text.substr(offset_of_character(text, length - back));
}

Row fitted_row(const Row& row, const TableLayout& layout) {
  Row fitted;
  for (std::size_t column = 0; column < row.size(); ++column) {
    const std::size_t width = layout.widths[column];
    if (width > 0) fitted.emplace_back(cut_in_the_middle(row[column].text, width), row[column].colour);
  }
  return fitted;
}

}  // namespace

std::optional<std::size_t> width_limit(ListStyle style) {
  return style.format == Format::Table ? terminal_width() : std::nullopt;
}

std::size_t TableLayout::total() const {
  std::size_t sum = 0;
  for (const std::size_t width : widths) {
    if (width > 0) sum += width + (sum > 0 ? gap : 0);
  }
  return sum;
}

TableLayout natural_layout(const std::vector<Row>& rows) {
  TableLayout layout;
  widen_for(layout.widths, rows);
  return layout;
}

TableLayout fit(const TableLayout& natural, const std::vector<Concession>& concessions, std::size_t limit) {
  TableLayout layout = natural;
  if (layout.total() > limit) layout.gap = column_gap - 1;
  std::vector<std::pair<std::size_t, std::size_t>> former_widths;
  for (const Concession& concession : concessions) {
    if (layout.total() <= limit) break;
    std::size_t& width = layout.widths.at(concession.column);
    former_widths.emplace_back(concession.column, width);
    width = std::min(width, concession.shortest);
  }
  // The last concession has likely freed more than was needed, and that goes back to the columns that were cut.
  for (const auto& [column, former] : former_widths | std::views::reverse) {
    std::size_t& width = layout.widths[column];
    if (width > 0) width = std::min(former, width + limit - std::min(limit, layout.total()));
  }
  return layout;
}

FittedTable::FittedTable(Row header, std::vector<Concession> concessions, ListStyle style)
    : header_(std::move(header)),
      concessions_(std::move(concessions)),
      limit_(width_limit(style)),
      awaits_header_(style.has_header()),
      natural_(natural_layout({header_})) {}

void FittedTable::reserve(std::size_t column, std::size_t width) {
  natural_.widths.at(column) = std::max(natural_.widths.at(column), width);
}

void FittedTable::print(std::vector<Row> rows) {
  if (awaits_header_) rows.insert(rows.begin(), header_);
  awaits_header_ = false;
  if (limit_) {
    print_within(*limit_, rows);
  } else {
    unfitted_.print(rows);
  }
}

void FittedTable::print_within(std::size_t limit, const std::vector<Row>& rows) {
  widen_for(natural_.widths, rows);
  const TableLayout layout = fit(natural_, concessions_, limit);
  // Later rows must have the same columns as these.
  std::erase_if(concessions_, [](const Concession& each) { return each.shortest == 0; });
  std::vector<std::size_t> widths;
  for (std::size_t column = 0; column < layout.widths.size(); ++column) {
    if (layout.widths[column] > 0) {
      widths.push_back(layout.widths[column]);
    } else {
      concessions_.insert(concessions_.begin(), leave_out(column));
    }
  }
  std::vector<Row> fitted;
  fitted.reserve(rows.size());
  for (const Row& row : rows) fitted.push_back(fitted_row(row, layout));
  print_aligned(fitted, widths, layout.gap);
  if (layout.widths != natural_.widths) print_note_once("note: shortened to fit the terminal; -o wide shows all");
}

}  // namespace dray::cli
