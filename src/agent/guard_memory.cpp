#include "agent/guard_memory.h"

#include "api/json.h"
#include "base/encoding.h"

namespace dray::agent {
namespace {

json::object plugin_json(const KnownPlugin& plugin) {
  json::object out{{"socket", plugin.socket},
                   {"preStart", plugin.options.needs_pre_start},
                   {"preferences", plugin.options.has_preferences}};
  out["devices"] = api::object_of(plugin.offer, encode_base64);
  return out;
}

KnownPlugin read_plugin(const api::Field& field) {
  return {.socket = field.required("socket"),
          .options = {field["preStart"].flag(), field["preferences"].flag()},
          .offer = field["devices"].named(
              [](const api::Field& topology) { return topology.unwrap(decode_base64(topology.view())); })};
}

}  // namespace

std::string encode(const GuardMemory& memory) {
  json::object out{{"bootID", memory.boot_id}, {"kubelet", memory.kubelet}};
  out["plugins"] = api::object_of(memory.plugins, plugin_json);
  out["owed"] = api::array_of(memory.owed, std::identity{});
  return api::to_compact_json(out);
}

Result<GuardMemory> decode_guard_memory(std::string_view text) {
  return api::read_json(text, [](const api::Field& root) {
    const std::vector<std::string> owed = root["owed"].texts();
    return GuardMemory{
        root["bootID"].text(), root["kubelet"].text(), root["plugins"].named(read_plugin), {owed.begin(), owed.end()}};
  });
}

}  // namespace dray::agent
