#include <algorithm>

#include "base/text.h"
#include "cli/commands.h"
#include "cli/console.h"
#include "cli/documents.h"
#include "cli/selection.h"

namespace dray::cli {
namespace {

std::string_view status_of(const fleet::User& user) {
  constexpr std::array<std::string_view, 3> phases{"Pending", "Running", "Finished"};
  if (!user.pod) return user.pod_name.empty() ? "<none>" : "<unknown>";
  return user.pod->meta.deleting ? "Terminating" : phases.at(std::to_underlying(user.pod->phase));
}

Row row_of(const Survey& survey, const fleet::Device& device, const fleet::User& user, bool wide) {
  Row row{device.key.short_text(), user.claim->meta.ns, or_none(user.pod_name), owner_of(user),
          user.claim->meta.name + (user.allocation->admin_access ? "(admin)" : "")};
  if (wide) row.insert(row.end(), {status_of(user), container_names(user), or_none(device.node), or_none(device.id)});
  row.emplace_back(budgets_of(survey, user));
  return row;
}

void print_rows(const Survey& survey, const std::vector<fleet::DeviceView>& views, const Options& options) {
  const bool wide = options.format == Format::Wide;
  std::vector<Row> rows;
  for (const fleet::DeviceView& view : views) {
    for (const fleet::User& user : view.users) rows.push_back(row_of(survey, view.device, user, wide));
  }
  if (rows.empty() && survey.require(api::Kind::Claim)) {
    std::vector<fleet::Device> devices;
    std::ranges::transform(views, std::back_inserter(devices), &fleet::DeviceView::device);
    note(devices.empty() ? "No devices found."
                         : fmt::format("Nobody{} uses {}.", options.ns ? " in " + *options.ns : "", name_of(devices)));
  }
  if (options.headers && !rows.empty()) {
    Row& header = *rows.insert(rows.begin(), Row{"DEVICE", "NAMESPACE", "POD", "OWNER", "CLAIM", "BUDGET"});
    if (wide) header.insert(header.end() - 1, {"STATUS", "CONTAINERS", "NODE", "ID"});
  }
  print_table(rows);
}

void print_pods(const std::vector<fleet::DeviceView>& views) {
  std::set<std::string> pods;
  for (const fleet::DeviceView& view : views) {
    for (const fleet::User& user : view.users) {
      if (!user.pod_name.empty()) pods.insert(name_of(user));
    }
  }
  for (const std::string& pod : pods) say(pod);
}

}  // namespace

Result<> who(const Options& options) {
  DRAY_TRY(fleet::check(options.query));
  const Survey known = DRAY_TRY(survey(options));
  const auto [views, outcome] = DRAY_TRY(select_views(known, options));
  if (is_document(options.format)) {
    print_users(known, views, options.format);
  } else if (options.format == Format::Name) {
    print_pods(views);
  } else {
    print_rows(known, views, options);
  }
  DRAY_TRY(outcome);
  return within("there may be other users", known.require(api::Kind::Claim));
}

}  // namespace dray::cli
