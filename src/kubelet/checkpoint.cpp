#include "kubelet/checkpoint.h"

#include "api/encoding/field.h"

namespace dray::kubelet {

Result<Checkpoint> parse_checkpoint(std::string_view text) {
  return api::read_json(text, [](const api::Field& root) {
    const api::Field data = root["Data"];
    if (!data["RegisteredDevices"]) root.refuse("it has no Data.RegisteredDevices, so its format is not known");
    const auto read_ids = [](const api::Field& list) {
      const std::vector<std::string> ids = list.texts();
      return std::set(ids.begin(), ids.end());
    };
    Checkpoint checkpoint{.healthy = data["RegisteredDevices"].named(read_ids)};
    for (const api::Field& entry : data["PodDeviceEntries"].items()) {
      const api::PluginHolder holder{entry.required("PodUID"), entry["ContainerName"].text()};
      for (const auto& [numa_node, ids] : entry["DeviceIDs"].members()) {
        for (const std::string& id : ids.texts()) checkpoint.holders[entry["ResourceName"].text()][id].insert(holder);
      }
    }
    return checkpoint;
  });
}

}  // namespace dray::kubelet
