#include "cli/map.h"

#include <algorithm>

#include "base/encoding.h"
#include "base/text.h"
#include "cli/commands.h"
#include "cli/selection.h"

namespace dray::cli {
namespace {

using fleet::State;

/// In the order of State.
constexpr std::string_view glyphs = "!x#-.?";

/// With more nodes than this, each gets one character.
constexpr std::size_t most_nodes_in_full = 300;

std::string glyph_of(State state) { return painted(glyphs.substr(std::to_underlying(state), 1), colour_of(state)); }

std::vector<MapRow> rows_of(const std::vector<fleet::DeviceView>& views) {
  std::map<std::string, std::vector<const fleet::DeviceView*>, decltype(&natural_less)> by_label(natural_less);
  for (const fleet::DeviceView& view : views) {
    by_label[view.device.node.empty() ? "pool/" + view.device.key.pool.name : view.device.node].push_back(&view);
  }
  std::vector<MapRow> rows;
  rows.reserve(by_label.size());
  for (auto& [label, devices] : by_label) rows.push_back({label, std::move(devices)});
  return rows;
}

/// Lines of a label and its marks, side by side as far as the width allows and in order down the columns.
class Grid {
 public:
  explicit Grid(std::span<const MapRow> rows) {
    for (const MapRow& row : rows) label_width_ = std::max(label_width_, count_characters(printable(row.label)));
  }

  /// How many marks fit on a line.
  [[nodiscard]] std::size_t room() const {
    return std::max<std::size_t>(width_ - std::min(width_, label_width_ + 1), 8);
  }

  void add(std::string_view label, std::span<const std::string> marks) {
    lines_.push_back({fmt::format("{:<{}} {}", printable(label), label_width_, join(marks, "")), marks.size()});
    most_marks_ = std::max(most_marks_, marks.size());
  }

  void print() const {
    constexpr std::size_t gap = 3;
    constexpr std::size_t shortest_column = 16;
    const std::size_t columns = std::max<std::size_t>((width_ + gap) / (label_width_ + 1 + most_marks_ + gap), 1);
    const std::size_t height =
        std::max((lines_.size() + columns - 1) / columns, std::min(lines_.size(), shortest_column));
    std::string out;
    for (std::size_t top = 0; top < height; ++top) {
      for (std::size_t at = top; at < lines_.size(); at += height) {
        out += lines_[at].text;
        out += at + height < lines_.size() ? std::string(most_marks_ - lines_[at].marks + gap, ' ') : "\n";
      }
    }
    print_document(out);
  }

 private:
  struct Line {
    std::string text;
    std::size_t marks;
  };

  std::size_t width_ = output_width();
  std::size_t label_width_ = 0;
  std::size_t most_marks_ = 0;
  std::vector<Line> lines_;
};

/// Calls `add(index of the first, marks)` for as many at a time as fit.
template <class Add>
void in_lines(std::span<const std::string> marks, std::size_t room, Add add) {
  for (std::size_t at = 0; at < marks.size(); at += room) add(at, marks.subspan(at, std::min(room, marks.size() - at)));
}

void print_devices(std::span<const MapRow> rows) {
  Grid grid(rows);
  for (const MapRow& row : rows) {
    std::vector<std::string> marks;
    marks.reserve(row.devices.size());
    for (const fleet::DeviceView* view : row.devices) marks.push_back(glyph_of(view->state));
    in_lines(marks, grid.room(), [&](std::size_t at, auto line) { grid.add(at == 0 ? row.label : "", line); });
  }
  grid.print();
}

/// What needs attention, or else how many are free.
std::string mark_of(const MapRow& row) {
  const auto count = [&](State state) { return std::ranges::count(row.devices, state, &fleet::DeviceView::state); };
  for (const State state : {State::Draining, State::Cordoned, State::Unknown}) {
    if (count(state) > 0) return glyph_of(state);
  }
  const auto free = count(State::Free);
  if (free > 0) return painted(free > 9 ? "+" : std::to_string(free), colour_of(State::Free));
  return glyph_of(count(State::InUse) > 0 ? State::InUse : State::Unavailable);
}

void print_nodes(std::span<const MapRow> rows) {
  Grid grid(rows);
  std::vector<std::string> marks;
  std::ranges::transform(rows, std::back_inserter(marks), mark_of);
  in_lines(marks, std::max<std::size_t>(grid.room() / 10 * 10, 8),
           [&](std::size_t at, auto line) { grid.add(rows[at].label, line); });
  grid.print();
  say("One character for each node: a digit counts its free devices. For each device, see: -o wide");
}

void print_legend(const std::vector<fleet::DeviceView>& views) {
  std::vector<std::string> entries;
  for (const State state :
       {State::Free, State::InUse, State::Cordoned, State::Draining, State::Unavailable, State::Unknown}) {
    const auto count = std::ranges::count(views, state, &fleet::DeviceView::state);
    if (count > 0) entries.push_back(fmt::format("{} {} {}", glyph_of(state), fleet::name_of(state), count));
  }
  print_document("\n" + join(entries, "   ") + "\n");
}

}  // namespace

Result<> map(const Options& options) {
  const Survey& known = until_exit(DRAY_TRY(survey(options)));
  const auto [views, outcome] = DRAY_TRY(select_fleet(known, options));
  const std::vector<MapRow> rows = rows_of(views);
  if (options.format == Format::Html) {
    print_document(map_page(known, rows));
  } else if (rows.empty()) {
    note_no_devices(known);
  } else {
    rows.size() > most_nodes_in_full&& options.format != Format::Wide ? print_nodes(rows) : print_devices(rows);
    print_legend(views);
  }
  return outcome;
}

}  // namespace dray::cli
