#pragma once

// Tables that fit the terminal. Output that is piped, or asked for with -o wide, is never fitted.

#include <cstddef>
#include <optional>
#include <vector>

#include "cli/output/console.h"
#include "cli/output/format.h"

namespace dray::cli {

/// The number of characters that a line of a table may have; nothing if there is no limit.
[[nodiscard]] std::optional<std::size_t> width_limit(ListStyle style);

/// One way to make a table narrower.
struct Concession {
  std::size_t column;
  /// How short the column's cells may be cut, in their middle. With 0 the column is left out.
  std::size_t shortest;
};

[[nodiscard]] constexpr Concession leave_out(std::size_t column) { return {column, 0}; }
[[nodiscard]] constexpr Concession shorten(std::size_t column, std::size_t shortest) { return {column, shortest}; }

/// Where each column of a table ends up.
struct TableLayout {
  /// 0 for a column that is left out.
  std::vector<std::size_t> widths;
  std::size_t gap = column_gap;

  [[nodiscard]] std::size_t total() const;
};

/// The layout in which every cell is whole.
[[nodiscard]] TableLayout natural_layout(const std::vector<Row>& rows);

/// Narrows the gaps and then makes the concessions, in order, until the table is within the limit or none is left.
[[nodiscard]] TableLayout fit(const TableLayout& natural, const std::vector<Concession>& concessions,
                              std::size_t limit);

/// A table with a header, which is printed at once or, for a watch, bit by bit.
class FittedTable {
 public:
  FittedTable(Row header, std::vector<Concession> concessions, ListStyle style);

  /// On a terminal, keeps room in a column for the rows that may come later.
  void reserve(std::size_t column, std::size_t width);
  void print(std::vector<Row> rows);

 private:
  void print_within(std::size_t limit, const std::vector<Row>& rows);

  Row header_;
  std::vector<Concession> concessions_;
  std::optional<std::size_t> limit_;
  bool awaits_header_;
  /// Of all rows so far.
  TableLayout natural_;
  Table unfitted_;
};

}  // namespace dray::cli
