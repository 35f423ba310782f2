#include "support/builders.h"

#include "api/codec/codec.h"

namespace dray::test {

api::DeviceKey key(std::string_view pool_and_device) {
  const auto slash = pool_and_device.rfind('/');
  return {{driver, std::string(pool_and_device.substr(0, slash))}, std::string(pool_and_device.substr(slash + 1))};
}

api::Device gpu(SharedString name, SharedString id) {
  return {.name = std::move(name), .attributes = {{"uuid", std::move(id)}}};
}

api::Device partition(SharedString name, SharedString parent_id) {
  return {.name = std::move(name), .attributes = {{"parentUUID", std::move(parent_id)}}};
}

api::CounterSet memory_counter(SharedString set, std::string_view memory) {
  return {.name = std::move(set), .counters = {{"memory", {Quantity::parse(memory).value()}}}};
}

api::Device consuming(api::Device device, SharedString set, std::string_view memory) {
  device.consumes.edit().push_back(memory_counter(std::move(set), memory));
  return device;
}

api::Device shareable(api::Device device, std::string_view memory, std::string_view policy) {
  const std::string amount =
      fmt::format(R"({{"value": "{}", "requestPolicy": {}}})", memory, policy.empty() ? "null" : policy);
  device.capacity.edit()["memory"] = api::read_json(amount, api::read_amount).value();
  device.shareable = true;
  return device;
}

std::vector<api::Device> gpus(std::string_view node, int count) {
  std::vector<api::Device> devices;
  devices.reserve(static_cast<std::size_t>(count));
  for (int i = 0; i < count; ++i) devices.push_back(gpu(fmt::format("gpu-{}", i), fmt::format("GPU-{}-{}", node, i)));
  return devices;
}

api::Slice slice(const std::string& node, std::vector<api::Device> devices, int index, int of) {
  return {.meta = {.name = fmt::format("{}-slice-{}", node, index)},
          .spec = {
              .pool = {driver, node}, .generation = 1, .slice_count = of, .node = node, .devices = std::move(devices)}};
}

api::Slice of_driver(SharedString name, api::Slice slice) {
  slice.meta.name = slice.meta.name + "-" + name;
  slice.spec.pool.driver = std::move(name);
  return slice;
}

api::Device with(api::Device device, SharedString attribute, SharedString value) {
  device.attributes.edit()[std::move(attribute)] = std::move(value);
  return device;
}

api::Device h100(std::string_view node, int index) {
  api::Device device = with(gpu(fmt::format("gpu-{}", index), fmt::format("GPU-{}-{}", node, index)), "type", "gpu");
  return with(with(std::move(device), "productName", "H100"), "resource.kubernetes.io/pciBusID",
              fmt::format("0000:1{}:00.0", index));
}

api::Device vfio_twin(int index) {
  api::Device device = with(with(h100("vfio", index), "type", "vfio"), "productName", "GH100 [H100]");
  device.name = fmt::format("gpu-vfio-{}", index);
  return device;
}

api::Slice h100s(const std::string& node, int count) {
  api::Slice made = of_driver(nvidia, slice(node, {}));
  for (int index = 0; index < count; ++index) made.spec.devices.push_back(h100(node, index));
  return made;
}

api::Slice nics(const std::string& node, int count) {
  api::Slice made = of_driver("dra.net", slice(node, {}));
  for (int index = 0; index < count; ++index) made.spec.devices.push_back({.name = fmt::format("vf-{}", index)});
  return made;
}

api::Node node(const std::string& name) { return {.meta = {.name = name, .uid = "uid-" + name}}; }

api::Pod pod(const std::string& name, const std::string& claim) {
  return {.meta = {.ns = "ml",
                   .name = name,
                   .uid = "uid-" + name,
                   .labels = {{"app", "app"}},
                   .owners = {{.kind = "ReplicaSet", .name = "app", .controller = true}}},
          .node = "n1",
          .phase = api::Phase::Running,
          .ready = true,
          .claims = {{.name = claim}}};
}

api::Claim claim(const std::string& name, std::string_view device, const std::vector<std::string>& pods) {
  api::Claim made{.meta = {.ns = "ml", .name = name},
                  .requests = {{.name = "gpu", .count = 1}},
                  .allocations = {{.request = "gpu", .device = key(device)}},
                  .node = key(device).pool.name};
  for (const std::string& each : pods) made.reserved_for.push_back({"pods", each, "uid-" + each});
  if (pods.size() == 1)
    made.meta.owners = {{.kind = "Pod", .name = pods[0], .uid = "uid-" + pods[0], .controller = true}};
  return made;
}

api::Claim share(const std::string& name, std::string_view device, std::string_view memory) {
  api::Claim made = claim(name, device, {name});
  made.allocations.front().is_share = true;
  made.allocations.front().consumed = {{"memory", Quantity::parse(memory).value()}};
  return made;
}

api::Budget budget(int disruptions_allowed) {
  return {.meta = {.ns = "ml", .name = "app"},
          .selector = api::LabelSelector{{.key = "app", .values = {"app"}}},
          .disruptions_allowed = disruptions_allowed};
}

api::DeviceTaint device_taint(const std::string& name, api::DeviceSelector selector, api::Effect effect) {
  return {.meta = {.name = name, .uid = "uid-" + name, .generation = 1, .created = start_of_test},
          .spec = {.selector = std::move(selector), .taint = {.key = "example.com/" + name, .effect = effect}}};
}

api::Patch tier_patch(const std::string& name, std::string tier, api::DeviceSelector filter) {
  return {.meta = {.name = name, .generation = 1, .created = start_of_test},
          .spec = {.filter = std::move(filter), .attributes = {{"example.com/tier", std::move(tier)}}}};
}

api::DeviceSelector by_cel(std::string_view expression) {
  return {.filter = {.selectors = {{fmt::format("cel.bind(g, device.attributes['{}'], {})", driver, expression)}}}};
}

}  // namespace dray::test
