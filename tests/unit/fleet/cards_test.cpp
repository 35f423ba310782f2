#include "fleet/cards.h"

#include "api/encoding/json.h"
#include "base/text.h"
#include "fleet/device_uses.h"
#include "fleet/target.h"
#include "support/program.h"
#include "support/property.h"
#include "support/testing.h"
#include "support/world.h"

namespace dray::test {
namespace {

constexpr const char* bus_id = "resource.kubernetes.io/pciBusID";
constexpr const char* uuid = "0b5c1e7a-42d3-4c6f-9e10-7f3a8d25c941";

class Cards : public testing::Test {
 protected:
  Cards() { world.put(node("n1"), node("n2")); }

  void publish(const std::string& name, std::vector<api::Device> devices, const std::string& on = "n1") {
    world.put(of_driver(name, slice(on, std::move(devices))));
  }

  [[nodiscard]] Result<fleet::Resolution> resolve(const std::string& target, bool whole_cards = true) const {
    return fleet::resolve(world.fleet, {.targets = {target}, .whole_cards = whole_cards});
  }

  /// What a cordon of the target covers.
  [[nodiscard]] std::vector<std::string> covered(const std::string& target) const {
    std::vector<std::string> names;
    for (const api::DeviceSelector& selector : must(resolve(target)).selectors) {
      for (const fleet::Device& device : fleet::devices_in(fleet::select(device_taint("t", selector), world.fleet)))
        names.push_back(device.key.short_text());
    }
    return names;
  }

  World world{{.rules = true}};
};

TEST_F(Cards, AreNamedByWhateverAnAlertGives) {
  publish(nvidia,
          {with(with(h100("n1", 0), "uuid", std::string("GPU-") + uuid), "serial", "1654922006536"), h100("n1", 1)});
  publish(nvidia, {h100("n2", 0)}, "n2");
  for (const char* target :
       {"n1/0000:10:00.0", "N1/00000000:10:00.0", "n1/PCI:0000:10:00", "n1/10:00.0", "1654922006536", uuid, "0B5C1E"})
    EXPECT_THAT(covered(target), ElementsAre("n1/gpu-0")) << target;
  EXPECT_THAT(covered("0000:11:00.0"), ElementsAre("n1/gpu-1"));
  EXPECT_THAT(error_of(resolve("0000:10:00.0")), HasSubstr("ambiguous; use NODE/PCI-ADDRESS"));
  EXPECT_THAT(error_of(resolve("n1/0000:99:00.0")), HasSubstr("no device is at PCI address 0000:99:00.0"));
}

TEST_F(Cards, OfAPodAreItsAcceleratorsAndNotItsNics) {
  world.put(slice("n1", gpus("n1", 3)), nics("n1", 1));
  api::Claim several = claim("c", "n1/gpu-0", {"a"});
  several.allocations.push_back({.device = key("n1/gpu-2")});
  several.allocations.push_back({.device = {{"dra.net", "n1"}, "vf-0"}});
  world.put(several, pod("a", "c"));
  world.load(
      "{kind: Pod, metadata: {name: b, namespace: ml}, spec: {nodeName: n2, containers: [{resources: {limits: "
      "{nvidia.com/gpu: 1}}}]}}");
  EXPECT_THAT(covered("pod/ml/a"), ElementsAre("n1/gpu-0", "n1/gpu-2"));
  EXPECT_THAT(error_of(resolve("pod/ml/b")), AllOf(HasSubstr("from a device plugin"), HasSubstr("node/n2")));
  EXPECT_THAT(error_of(resolve("pod/a")), HasSubstr("pod/NAMESPACE/NAME"));
}

TEST_F(Cards, IncludeTheirPartitionsAndTheirPassthroughEntry) {
  publish(nvidia, {h100("n1", 0), with(partition("gpu-0-mig", "GPU-n1-0"), "uuid", "MIG-a"), vfio_twin(0),
                   h100("n1", 1), vfio_twin(1)});
  for (const char* target : {"GPU-n1-0", "MIG-a", "n1/gpu-vfio-0", "n1/gpu-0-mig", "GPU-vfio-0"}) {
    EXPECT_THAT(covered(target), ElementsAre("n1/gpu-0", "n1/gpu-0-mig", "n1/gpu-vfio-0")) << target;
    EXPECT_THAT(must(resolve(target)).selectors.at(0).ids, ElementsAre("GPU-n1-0")) << target;
  }
  EXPECT_THAT(must(resolve("MIG-a", false)).devices, SizeIs(1)) << "for reading and for patches";
  EXPECT_EQ(world.fleet.card_counts(), (api::CardCounts{{{nvidia, "H100"}, 2}}));
}

TEST_F(Cards, KeepTheirPassthroughEntryCordonedWhenTheGpuItselfIsWithdrawn) {
  publish(nvidia, {h100("n1", 0), vfio_twin(0)});
  world.put(device_taint("t", {.ids = {"GPU-n1-0"}}));
  world.settle();
  publish(nvidia, {vfio_twin(0)});
  world.settle();
  EXPECT_THAT(covered("GPU-n1-0"), Contains("n1/gpu-vfio-0"));

  publish(nvidia, {with(h100("n1", 0), "uuid", "GPU-replacement"), vfio_twin(0)});
  world.settle();
  EXPECT_THAT(covered("GPU-n1-0"), ElementsAre(StartsWith("n1/absent-")));
}

TEST_F(Cards, ThatReleaseOneAdmittedByPartitionKeepThatScope) {
  publish(nvidia, {with(partition("a", "GPU-0"), "uuid", "MIG-a"), with(partition("b", "GPU-0"), "uuid", "MIG-b")});
  api::DeviceTaint stored = device_taint("t", {.ids = {"MIG-a"}}, api::Effect::NoExecute);
  stored.status.admitted = {digest(stored.spec.selector.text()), 1, false};
  world.put(stored, device_taint("new", {.ids = {"MIG-a"}}));
  world.settle();
  EXPECT_EQ(world.fleet.taints().at("t").status.matched, 1);
  EXPECT_EQ(world.fleet.taints().at("new").status.matched, 2);
}

TEST_F(Cards, OfAmdGoByPciAddressWithinTheirNode) {
  const auto part = [](const char* name, const char* attribute, const char* address) {
    return with(with(with({.name = name}, "type", "amdgpu-partition"), attribute, address), "deviceID", "0x740f");
  };
  publish("gpu.amd.com", {part("a", "parentPciAddr", "0000:15:00.0"), part("b", "parentPciAddr", "0000:15:00.0"),
                          part("c", "parentPciAddr", "0000:25:00.0")});
  publish("gpu.amd.com",
          {part("a", bus_id, "0000:15:00.0"), part("b", bus_id, "0000:15:00.0"),
           with({.name = "c"}, bus_id, "0000:35:00.0")},
          "n2");
  EXPECT_THAT(covered("n1/0000:15:00.0"), ElementsAre("n1/a", "n1/b"));
  EXPECT_THAT(covered("n2/b"), ElementsAre("n2/a", "n2/b"));
  EXPECT_EQ(must(resolve("0000:35:00.0")).selectors.at(0).filter.pool, "n2") << "another node may get a card there";
}

TEST_F(Cards, OfIntelIncludeTheirVirtualFunctions) {
  publish("gpu.intel.com", {with({.name = "pf"}, bus_id, "0000:03:00.0"),
                            with(with({.name = "vf"}, bus_id, "0000:03:00.1"), "type", "vf"),
                            with({.name = "other"}, "pciAddress", "0000:04:00.0")});
  EXPECT_THAT(covered("n1/0000:03:00.1"), ElementsAre("n1/pf", "n1/vf"));
  EXPECT_THAT(covered("n1/0000:04:00.0"), ElementsAre("n1/other"));
}

TEST_F(Cards, OfATpuNodeAreApartThoughTheyShareAnId) {
  publish("tpu.google.com", {gpu("accel0", "tpu-1"), gpu("accel1", "tpu-1")});
  EXPECT_THAT(covered("n1/accel1"), ElementsAre("n1/accel1"));
  EXPECT_THAT(error_of(resolve("tpu-1")), HasSubstr("all these cards have that ID"));
}

TEST_F(Cards, OfNeuronTakeTheEntryForTheWholeNodeWithThem) {
  publish("neuron.aws.com", {{.name = "d0"}, {.name = "d1"}, with({.name = "whole"}, "resourceType", "neuron_node")});
  EXPECT_THAT(covered("n1/d1"), ElementsAre("n1/d1", "n1/whole"));
  EXPECT_EQ(world.fleet.card_counts().begin()->second, 2);
}

TEST_F(Cards, CanBeNamedByAWholeIdWhileAbsent) {
  EXPECT_THAT(must(resolve(uuid)).selectors.at(0).ids, ElementsAre(std::string("GPU-") + uuid));
  EXPECT_FALSE(resolve("GPU-0b5c1e7a"));
  EXPECT_FALSE(resolve(uuid, false));
}

TEST_F(Cards, ThatOnlyAnInventoryRemembersStayClosedWhenTheyReturn) {
  const api::DeviceIdentity card{.key = key("n1/gpu-1"), .node = "n1", .id = "GPU-n1-1"};
  world.put(api::Inventory{{.name = "n1"}, {{.pool = card.key.pool, .cards = {card}}}},
            device_taint("t", {.ids = {card.id}}));
  world.settle();
  EXPECT_EQ(world.condition("t", "Enforced"), "Rule");
  world.put(slice("n1", {gpu("gpu-0", "GPU-n1-1"), gpu("gpu-1", "GPU-n1-0")}));
  EXPECT_THAT(world.offered("n1"), Not(Contains("gpu-0"))) << "before the controller has answered";
  world.settle();
  EXPECT_THAT(world.offered("n1"), ElementsAre("gpu-1"));
}

TEST_F(Cards, ThatOnlyAnInventoryRemembersCanBeCordonedByTheStartOfTheirId) {
  const api::DeviceIdentity card{.key = key("n1/gpu-1"), .node = "n1", .id = "serial-1650524"};
  world.put(api::Inventory{{.name = "n1"}, {{.pool = card.key.pool, .cards = {card}}}});
  const fleet::Query query{.targets = {"serial-16"}, .whole_cards = true};
  EXPECT_THAT(must(fleet::resolve(world.fleet, query)).selectors.at(0).ids, ElementsAre(card.id));
}

TEST_F(Cards, AreReachedThroughARuntimeClassByAPodThatHasNoGpuOfItsOwn) {
  world.put(h100s("n1", 2), nics("n1", 1));
  api::Pod direct = pod("a", "c");
  direct.runtime_class = "nvidia";
  api::Claim held = claim("c", "n1/vf-0", {"a"});
  const auto uses_with = [&](const api::DeviceKey& device) {
    held.allocations.front().device = device;
    world.put(direct, held);
    return fleet::unclaimed_uses_of(world.fleet, must(resolve("GPU-n1-0")).devices).size();
  };
  EXPECT_EQ(uses_with({{"dra.net", "n1"}, "vf-0"}), 1);
  EXPECT_EQ(uses_with({{nvidia, "n1"}, "gpu-1"}), 0);
}

TEST_F(Cards, OfADriverThatNobodyKnowsAreAnError) {
  world.put(slice("n1", gpus("n1", 1)));
  EXPECT_THAT(error_of(fleet::resolve(world.fleet, {.driver = "gpu.nvida.com"})),
              HasSubstr("did you mean gpu.nvidia.com"));
  EXPECT_TRUE(fleet::resolve(world.fleet, {.driver = "gpu.amd.com"}));
  EXPECT_TRUE(fleet::resolve(world.fleet, {.driver = driver}));
}

RC_GTEST_PROP(PciAddresses, ReadBackInEverySpelling, (std::uint16_t domain, std::uint8_t bus)) {
  const PciAddress address{domain, bus, static_cast<std::uint8_t>(pick(32)), static_cast<std::uint8_t>(pick(8))};
  RC_ASSERT(PciAddress::parse(address.text()) == address);
  RC_ASSERT(PciAddress::parse("0000" + to_upper(address.text())) == address);
  RC_ASSERT(!PciAddress::parse(address.text() + "x"));
}

constexpr const char* mixed_nodes = R"(
{kind: Node, metadata: {name: dra}}
---
{kind: Node, metadata: {name: plugin}, status: {capacity: {nvidia.com/gpu: 8}, allocatable: {nvidia.com/gpu: 0}}}
---
{kind: ResourceSlice, metadata: {name: a}, spec: {driver: gpu.nvidia.com, nodeName: dra, pool: {name: dra}, devices: [
  {name: gpu-0, attributes: {uuid: {string: GPU-0}, productName: {string: L40S}, resource.kubernetes.io/pciBusID: {string: "0000:1a:00.0"}}},
  {name: gpu-vfio-0, attributes: {uuid: {string: other}, type: {string: vfio}, productName: {string: AD102GL},
                                  resource.kubernetes.io/pciBusID: {string: "0000:1a:00.0"}}}]}}
---
{kind: ResourceSlice, metadata: {name: b}, spec: {driver: dra.net, nodeName: dra, pool: {name: dra}, devices: [{name: eth0}]}}
)";

TEST(Counts, HaveACardAndItsPassthroughEntryOnceAndNicsApart) {
  const json::value report =
      must(api::parse_json(output_of(dray({"summary", "--from", "-", "-o", "json"}, mixed_nodes))));
  EXPECT_EQ(report.at("gpus").at("total"), 1 + 8);
  EXPECT_EQ(report.at("gpus").at("freeAtOnce"), 1);
  EXPECT_EQ(report.at("all").at("total"), 3 + 8);
  EXPECT_EQ(report.at("all").at("cards"), 2 + 8);
  EXPECT_EQ(report.at("devicePluginNodes"), 1);
}

TEST(Counts, SayWhenAFilterOrATargetLeavesOutDevicePlugins) {
  const std::vector<std::vector<std::string>> commands{
      {"get", "--cel", "true"},    {"summary", "--driver", nvidia},  {"map", "--driver", nvidia},
      {"who", "--driver", nvidia}, {"describe", "--driver", nvidia}, {"get", "GPU-unknown"}};
  for (std::vector<std::string> command : commands) {
    command.insert(command.end(), {"--from", "-"});
    const Outcome outcome = dray(command, mixed_nodes);
    EXPECT_THAT(outcome.out + outcome.err, HasSubstr("device plugin")) << command.front();
  }
}

TEST(Checks, CallNothingSafeOnInputThatShowsTooLittle) {
  Scratch scratch;
  const auto check = [&](const std::string& selector, std::string_view input) {
    const std::string taint =
        "{kind: DeviceTaint, metadata: {name: t}, spec: {taint: {key: x, effect: NoExecute}, selector: " + selector +
        "}}";
    return dray({"check", "-f", scratch.write("taint.yaml", taint), "--from", "-"}, input);
  };
  for (const char* input : {"", R"({"kind": "List", "items": []})"}) {
    const Outcome outcome = check("{ids: [GPU-0]}", input);
    EXPECT_EQ(outcome.status, 2) << outcome;
    EXPECT_THAT(outcome.err, HasSubstr("holds no ResourceSlices"));
  }
  EXPECT_THAT(check("{ids: [GPU-0]}", mixed_nodes).out, HasSubstr("Danger: cannot tell whom it would evict"));
  EXPECT_THAT(check("{node: plugin}", mixed_nodes).out,
              HasSubstr("Danger: node plugin offers 8 nvidia.com/gpu through a device plugin"));
}

}  // namespace
}  // namespace dray::test
