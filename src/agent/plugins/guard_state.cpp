#include "agent/plugins/guard_state.h"

#include "api/encoding/field.h"
#include "base/encoding.h"

namespace dray::agent {
namespace {

json::object plugin_json(const KnownPlugin& plugin) {
  json::object out{{"socket", plugin.socket},
                   {"preStart", plugin.options.needs_pre_start},
                   {"preferences", plugin.options.has_preferences}};
  out["devices"] = api::object_of(plugin.devices, encode_base64);
  return out;
}

KnownPlugin read_plugin(const api::Field& field) {
  return {.socket = field.required("socket"),
          .options = {field["preStart"].flag(), field["preferences"].flag()},
          .devices = field["devices"].named(
              [](const api::Field& topology) { return topology.unwrap(decode_base64(topology.view())); })};
}

}  // namespace

std::string encode(const GuardState& state) {
  json::object out{{"bootID", state.boot_id}, {"kubelet", state.kubelet}};
  out["plugins"] = api::object_of(state.plugins, plugin_json);
  out["owed"] = api::array_of(state.pending_hand_backs, std::identity{});
  return api::to_compact_json(out);
}

Result<GuardState> decode_guard_state(std::string_view text) {
  return api::read_json(text, [](const api::Field& root) {
    const std::vector<std::string> pending_hand_backs = root["owed"].texts();
    return GuardState{root["bootID"].text(),
                      root["kubelet"].text(),
                      root["plugins"].named(read_plugin),
                      {pending_hand_backs.begin(), pending_hand_backs.end()}};
  });
}

}  // namespace dray::agent
