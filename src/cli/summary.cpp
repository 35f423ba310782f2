#include "explain/summary.h"

#include "api/json.h"
#include "base/text.h"
#include "cli/commands.h"
#include "cli/documents.h"
#include "cli/selection.h"

namespace dray::cli {
namespace {

using explain::Tally;
using fleet::State;

std::size_t out_of_service(const Tally& tally) { return tally.in(State::Cordoned) + tally.in(State::Draining); }

/// A count of free devices must not leave out those that may be.
bool knows_free(const Tally& tally, const Survey& survey) {
  return tally.in(State::Unknown) == 0 && survey.require(api::Kind::Slice);
}

json::object tally_json(const Tally& tally, const Survey& survey) {
  const auto if_known = [&](std::size_t count) {
    return knows_free(tally, survey) ? json::value(count) : json::value();
  };
  return {{"total", tally.total},
          {"inUse", tally.in(State::InUse)},
          {"cordoned", out_of_service(tally)},
          {"unavailable", tally.in(State::Unavailable)},
          {"unknown", tally.in(State::Unknown)},
          {"free", if_known(tally.in(State::Free))},
          {"freeAtOnce", if_known(tally.free_at_once)},
          {"mostFreeOnOneNode", if_known(tally.most_on_one_node)},
          {"nodeWithMostFree", knows_free(tally, survey) ? tally.best_node : ""},
          {"sharedWithRoom", if_known(tally.with_room)}};
}

void print_counts(const explain::Summary& summary, const fleet::Facet& by, const Survey& survey, Format format) {
  json::object report{{"by", by.key()}};
  report["items"] = api::array_of(summary.groups, [&](const Tally& tally) {
    json::object item{{"key", tally.key}};
    for (const auto& member : tally_json(tally, survey)) item.insert(member);
    return item;
  });
  report["all"] = tally_json(summary.all, survey);
  print_report(survey, std::move(report), format);
}

void print_rows(const explain::Summary& summary, const fleet::Facet& by, const Survey& survey, const Options& options) {
  struct Column {
    const char* title;
    bool is_shown;
    std::size_t (*count)(const Tally&);
    bool is_about_free = false;
  };
  const Tally& all = summary.all;
  const bool wide = options.format == Format::Wide;
  const std::array columns{
      Column{"TOTAL", true, [](const Tally& t) { return t.total; }},
      Column{"IN-USE", true, [](const Tally& t) { return t.in(State::InUse); }},
      Column{"CORDONED", true, out_of_service},
      Column{"UNAVAILABLE", true, [](const Tally& t) { return t.in(State::Unavailable); }},
      Column{"UNKNOWN", wide || all.in(State::Unknown) > 0, [](const Tally& t) { return t.in(State::Unknown); }},
      Column{"FREE", true, [](const Tally& t) { return t.in(State::Free); }, true},
      Column{"AT-ONCE", wide || all.free_at_once < all.in(State::Free), [](const Tally& t) { return t.free_at_once; },
             true},
      Column{"SHARED-WITH-ROOM", wide || all.with_room > 0, [](const Tally& t) { return t.with_room; }, true},
      Column{"MOST-ON-ONE-NODE", true, [](const Tally& t) { return t.most_on_one_node; }, true}};

  std::vector<Row> rows;
  const auto add = [&](const std::string& label, auto cell) {
    Row& row = rows.emplace_back(Row{label});
    for (const Column& column : columns) {
      if (column.is_shown) row.emplace_back(cell(column));
    }
  };
  const auto add_tally = [&](const std::string& label, const Tally& tally) {
    const bool known = knows_free(tally, survey);
    add(label, [&](const Column& column) {
      return column.is_about_free && !known ? "?" : std::to_string(column.count(tally));
    });
    if (known && !tally.best_node.empty())
      rows.back().back() = fmt::format("{} ({})", tally.most_on_one_node, tally.best_node);
  };
  if (options.headers) add(to_upper(by.key()), [](const Column& column) { return column.title; });
  for (const Tally& tally : summary.groups) add_tally(or_none(tally.key), tally);
  if (options.headers && summary.groups.size() > 1) add_tally("(all)", all);
  print_table(rows);
}

}  // namespace

Result<> summary(const Options& options) {
  const Survey& known = until_exit(DRAY_TRY(survey(options)));
  const auto [views, outcome] = DRAY_TRY(select_fleet(known, options));
  const auto by =
      DRAY_TRY(within("--by", fleet::Facet::named(options.facet.empty() ? "model" : options.facet, known.fleet)));
  const explain::Summary counts = explain::summarise(known.fleet, views, by);
  if (is_document(options.format)) {
    print_counts(counts, by, known, options.format);
  } else if (views.empty()) {
    note_no_devices(known);
  } else {
    print_rows(counts, by, known, options);
  }
  return outcome;
}

}  // namespace dray::cli
