#include "agent/repair/order_file.h"

#include "api/encoding/field.h"
#include "base/lookup.h"
#include "os/durable_file.h"
#include "os/files.h"

namespace dray::agent {
namespace {

constexpr auto stored_state_names =
    std::to_array<std::string_view>({"Waiting", "ReleasingDriver", "Resetting", "Rebooting", "Checking", "Testing",
                                     "Rechecking", "Done", "Refused", "Failed"});

StoredOrder read_stored_order(const api::Field& root) {
  return {.id = root["order"].text(),
          .state = enum_named<orders::State>(stored_state_names, root["state"].view()).value_or(orders::State::Waiting),
          .message = root["message"].text(),
          .rebooted_for = root["rebootedFor"].text(),
          .persistence_owed = root["persistenceOwed"].texts()};
}

}  // namespace

Result<StoredOrder> load_order(const std::filesystem::path& file) {
  const auto text = os::read_file(file);
  if (failed_with(text, Fault::NotFound)) return StoredOrder{};
  return within(file.native(), api::read_json(DRAY_TRY(text), read_stored_order));
}

Result<> store_order(const std::filesystem::path& file, const StoredOrder& order) {
  json::object out{{"order", order.id},
                   {"state", stored_state_names.at(std::to_underlying(order.state))},
                   {"message", order.message}};
  api::set_if_any(out, "rebootedFor", json::string(order.rebooted_for));
  api::set_if_any(out, "persistenceOwed", api::array_of(order.persistence_owed, std::identity{}));
  return os::write_file_durably(file, api::to_compact_json(out));
}

}  // namespace dray::agent
