#include "api/codec/codec.h"

namespace dray::api {
namespace {

QuietDevice read_quiet_device(const Field& field) {
  const std::vector<std::string> uids = field["podUIDs"].texts();
  return {.device = {{field.required("driver"), field["pool"].text()}, field.required("name")},
          .pod_uids = {uids.begin(), uids.end()},
          .since = field.unwrap(parse_time(field.required("since"))),
          .is_unmeasured = field["unmeasured"].flag()};
}

json::object quiet_device_json(const QuietDevice& quiet) {
  json::object out{{"driver", quiet.device.pool.driver}};
  set_if_any(out, "pool", json::string(quiet.device.pool.name));
  out["name"] = quiet.device.name;
  out["podUIDs"] = array_of(quiet.pod_uids, std::identity{});
  out["since"] = format_time(quiet.since);
  set_if_any(out, "unmeasured", quiet.is_unmeasured);
  return out;
}

}  // namespace

IdleReport read_idle_report(const Field& field) {
  return {.delay = field.unwrap(parse_duration(field.required("delay"))),
          .confirmed_at = field["confirmedAt"].time().value_or(Time{}),
          .devices = field["devices"].list(read_quiet_device)};
}

json::object idle_report_json(const IdleReport& report) {
  json::object out{{"delay", format_duration(report.delay)}, {"confirmedAt", format_time(report.confirmed_at)}};
  set_if_any(out, "devices", array_of(report.devices, quiet_device_json));
  return out;
}

}  // namespace dray::api
