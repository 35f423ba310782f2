#include <map>

#include "cli/commands.h"
#include "cli/device_rows.h"
#include "cli/documents.h"
#include "cli/selection.h"
#include "fleet/facet.h"

namespace dray::cli {
namespace {

using Views = std::vector<fleet::DeviceView>;

void print_rows(const Views& views, const Options& options) {
  const bool wide = options.format == Format::Wide;
  std::vector<Row> rows;
  if (options.headers) rows.push_back(device_header(wide));
  for (const fleet::DeviceView& view : views) rows.push_back(device_row(view, wide));
  print_table(rows);
}

Views sorted(Views views, const fleet::Facet& facet) {
  std::multimap<fleet::Facet::Value, fleet::DeviceView> by_value;
  for (fleet::DeviceView& view : views) {
    fleet::Facet::Value value = facet.values_of(view).front();
    by_value.emplace(std::move(value), std::move(view));
  }
  views.clear();
  for (auto& [value, view] : by_value) views.push_back(std::move(view));
  return views;
}

}  // namespace

Result<> get(const Options& options) {
  if (options.watch) return watch(options);
  const Survey& known = until_exit(DRAY_TRY(survey(options)));
  auto [views, outcome] = DRAY_TRY(select_fleet(known, options));
  if (!options.facet.empty()) {
    const fleet::Facet facet = DRAY_TRY(within("--sort-by", fleet::Facet::named(options.facet, known.fleet)));
    views = sorted(std::move(views), facet);
  }
  if (is_document(options.format)) {
    print_devices(known, views, options.format);
  } else if (views.empty()) {
    note_no_devices(known);
  } else if (options.format == Format::Name) {
    print_names(views);
  } else {
    print_rows(views, options);
  }
  return outcome;
}

}  // namespace dray::cli
