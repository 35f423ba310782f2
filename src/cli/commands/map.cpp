#include <algorithm>

#include "base/encoding.h"
#include "base/text.h"
#include "cli/commands.h"
#include "cli/input/read_flags.h"
#include "cli/input/selection.h"
#include "cli/input/snapshot.h"
#include "cli/output/console.h"
#include "cli/output/device_text.h"
#include "cli/output/format.h"
#include "cli/output/idle_output.h"
#include "cli/output/map_page.h"
#include "explain/summary.h"
#include "fleet/view.h"

namespace dray::cli::map_command {
namespace {

using fleet::State;

constexpr std::array formats{Format::Wide, Format::Html};

struct Arguments {
  Format format = Format::Table;
  QueryFlags devices;
  std::vector<std::string> from;
  std::set<fleet::State> states;

  void declare(FlagSet& flags) {
    declare_format(flags, format, formats);
    devices.declare(flags);
    declare_input_files(flags, from);
    declare_states(flags, states);
  }
};

/// With more nodes than this, each node gets one character instead of each device.
constexpr std::size_t most_nodes_in_full = 300;

std::string_view plain_glyph_of(State state) {
  switch (state) {
    case State::Draining:
      return "!";
    case State::Cordoned:
      return "x";
    case State::InUse:
      return "#";
    case State::Unavailable:
      return "-";
    case State::Free:
      return ".";
    case State::Unknown:
      return "?";
  }
  std::unreachable();
}

std::string glyph_of(State state) { return painted(plain_glyph_of(state), colour_of(state)); }

std::string idle_glyph() { return painted("z", Colour::Yellow); }

std::vector<MapRow> map_rows_of(const std::vector<fleet::DeviceView>& views) {
  std::map<std::string, std::vector<const fleet::DeviceView*>, decltype(&natural_less)> by_label(natural_less);
  for (const fleet::DeviceView& view : views) {
    by_label[view.device.node.empty() ? "pool/" + view.device.key.pool.name : view.device.node.str()].push_back(&view);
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

  [[nodiscard]] std::size_t marks_per_line() const {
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

/// Calls `add(index of the first, marks)` for each run of marks that fits on a line.
template <class Add>
void for_each_line(std::span<const std::string> marks, std::size_t per_line, Add add) {
  for (std::size_t at = 0; at < marks.size(); at += per_line)
    add(at, marks.subspan(at, std::min(per_line, marks.size() - at)));
}

void print_mark_per_device(std::span<const MapRow> rows) {
  Grid grid(rows);
  for (const MapRow& row : rows) {
    std::vector<std::string> marks;
    marks.reserve(row.devices.size());
    for (const fleet::DeviceView* view : row.devices)
      marks.push_back(is_drawn_as_idle(*view) ? idle_glyph() : glyph_of(view->state));
    for_each_line(marks, grid.marks_per_line(),
                  [&](std::size_t at, auto line) { grid.add(at == 0 ? row.label : "", line); });
  }
  grid.print();
}

/// One character for a whole node: what needs attention, or else the number of its free devices.
std::string node_mark(const MapRow& row) {
  const auto count = [&](State state) { return std::ranges::count(row.devices, state, &fleet::DeviceView::state); };
  for (const State state : {State::Draining, State::Cordoned, State::Unknown}) {
    if (count(state) > 0) return glyph_of(state);
  }
  if (std::ranges::any_of(row.devices, [](const fleet::DeviceView* view) { return is_drawn_as_idle(*view); }))
    return idle_glyph();
  const auto free = count(State::Free);
  if (free > 0) return painted(free > 9 ? "+" : std::to_string(free), colour_of(State::Free));
  return glyph_of(count(State::InUse) > 0 ? State::InUse : State::Unavailable);
}

void print_mark_per_node(std::span<const MapRow> rows) {
  Grid grid(rows);
  std::vector<std::string> marks;
  std::ranges::transform(rows, std::back_inserter(marks), node_mark);
  for_each_line(marks, std::max<std::size_t>(grid.marks_per_line() / 10 * 10, 8),
                [&](std::size_t at, auto line) { grid.add(rows[at].label, line); });
  grid.print();
  print_line("One character for each node: a digit counts its free devices. For each device, see: -o wide");
}

void print_legend(const std::vector<fleet::DeviceView>& views) {
  std::vector<std::string> entries;
  for (const State state :
       {State::Free, State::InUse, State::Cordoned, State::Draining, State::Unavailable, State::Unknown}) {
    const auto count = std::ranges::count(views, state, &fleet::DeviceView::state);
    if (count > 0) entries.push_back(fmt::format("{} {} {}", glyph_of(state), fleet::name_of(state), count));
  }
  if (const auto idle = std::ranges::count_if(views, is_drawn_as_idle); idle > 0)
    entries.push_back(fmt::format("{} InUse but idle {}", idle_glyph(), idle));
  print_document("\n" + join(entries, "   ") + "\n");
}

/// Says what is drawn, if that is not GPUs, and names the drivers whose devices are not drawn.
void note_other_devices(std::span<const fleet::DeviceView> others, bool are_drawn) {
  api::Named<std::size_t> by_driver;
  for (const fleet::DeviceView& view : others) ++by_driver[view.device.key.pool.driver];
  if (by_driver.empty()) return;
  const std::string counts =
      join(by_driver, ", ", [](const auto& entry) { return fmt::format("{} of {}", entry.second, entry.first); });
  if (are_drawn) return print_note("note: none of these devices is a GPU: " + counts);
  print_note(fmt::format("note: the map leaves out the devices that are not GPUs: {} (see: dray map --driver {})",
                         counts, by_driver.begin()->first));
}

Result<> run(const Arguments& arguments, const GlobalFlags& global) {
  const DeviceFilter filter{.query = arguments.devices.query, .ns = global.ns, .states = arguments.states};
  const Snapshot& snapshot = keep_until_exit(DRAY_TRY(read_snapshot(global, arguments.from, {activity_kinds})));
  auto [selected, outcome] = DRAY_TRY(select_current_devices(snapshot, filter));
  const auto [gpus, others] = explain::set_gpus_apart(std::move(selected));
  // Where --state Free leaves no GPU, a map of free NICs would look like one of free GPUs.
  const bool draws_others = gpus.empty() && (filter.states.empty() || !filter.query.driver.empty());
  const std::vector<fleet::DeviceView>& views = draws_others ? others : gpus;
  const std::vector<MapRow> rows = map_rows_of(views);
  if (arguments.format == Format::Html) {
    print_document(map_page(snapshot, rows));
  } else if (rows.empty()) {
    note_no_devices(snapshot);
  } else {
    if (rows.size() > most_nodes_in_full && arguments.format != Format::Wide) {
      print_mark_per_node(rows);
    } else {
      print_mark_per_device(rows);
    }
    print_legend(views);
  }
  if (!snapshot.fleet.health_reports().empty()) note_unknown_activity(views);
  note_other_devices(others, draws_others);
  return outcome;
}

constexpr std::string_view examples = R"(
  dray map
  dray map -l topology.kubernetes.io/zone=a
  dray map -o html > fleet.html)";

}  // namespace

const Command definition{.name = "map",
                         .summary = "Draw the fleet's GPUs, in the terminal or as a page",
                         .examples = examples,
                         .declare = bind_arguments<Arguments, run>};

}  // namespace dray::cli::map_command
