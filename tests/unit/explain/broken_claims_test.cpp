#include "plan/preview/broken_claims.h"

#include "base/lookup.h"
#include "base/text.h"
#include "explain/why/why.h"
#include "plan/preview/impact.h"
#include "support/property.h"
#include "support/world.h"

namespace dray::test {
namespace {

constexpr const char* numa = "gpu.example.com/numa";

Quantity quantity(std::string_view text) { return must(Quantity::parse(text)); }

api::DeviceRequest gpu_request(std::string name, std::int64_t count) {
  return {.name = std::move(name), .device_class = "gpu", .count = count};
}

api::DeviceTaint taint_on(std::vector<std::string> ids) { return device_taint("t", {.ids = std::move(ids)}); }

/// n1 has four GPUs of 80Gi, two on each NUMA node.
class BrokenClaims : public testing::Test {
 protected:
  BrokenClaims() {
    std::vector<api::Device> devices = gpus("n1", 4);
    for (std::int64_t index = 0; api::Device& device : devices) {
      device.attributes.edit()["numa"] = index++ / 2;
      device.capacity.edit()["memory"] = {quantity("80Gi")};
    }
    world.put(api::DeviceClass{{.name = "gpu"}}, slice("n1", devices));
  }

  void add_template(std::vector<api::DeviceRequest> requests, std::vector<api::Constraint> constraints = {},
                    SharedString name = "t") {
    world.put(api::ClaimTemplate{{.ns = "ml", .name = std::move(name)}, std::move(requests), std::move(constraints)});
  }

  /// Replaces the GPUs of n1 by devices that each consume so much of one counter.
  void publish_with_counter(std::string_view total, const std::vector<std::string>& consumed) {
    api::Slice published = slice("n1", gpus("n1", static_cast<int>(consumed.size())));
    for (std::size_t index = 0; api::Device& device : published.spec.devices)
      device = consuming(device, "card", consumed[index++]);
    published.spec.shared_counters = {memory_counter("card", total)};
    world.put(published);
  }

  [[nodiscard]] plan::Impact assess(api::Object change) const {
    fleet::Fleet copy = world.fleet.copy();
    return must(plan::ChangePreview(copy, world.provenance, {100}, world.now).assess(std::move(change)));
  }

  [[nodiscard]] std::string reasons(api::Object change) const {
    return join(assess(std::move(change)).broken_claims, "\n", &plan::BrokenClaim::reason);
  }

  World world;
};

TEST_F(BrokenClaims, ATaintCanLeaveEnoughDevicesButNoneThatMatchEachOther) {
  add_template({gpu_request("r", 2)}, {{.attribute = numa}});
  EXPECT_EQ(reasons(taint_on({"GPU-n1-0", "GPU-n1-1"})), "");
  EXPECT_EQ(reasons(taint_on({"GPU-n1-0", "GPU-n1-2"})),
            "no node would have devices that satisfy matchAttribute gpu.example.com/numa");
}

TEST_F(BrokenClaims, ATaintCanLeaveEnoughDevicesButNoneThatDiffer) {
  add_template({gpu_request("a", 1), gpu_request("b", 1)}, {{.attribute = numa, .distinct = true}});
  EXPECT_EQ(reasons(taint_on({"GPU-n1-0", "GPU-n1-2"})), "");
  EXPECT_THAT(reasons(taint_on({"GPU-n1-0", "GPU-n1-1"})), HasSubstr("distinctAttribute gpu.example.com/numa"));
}

TEST_F(BrokenClaims, APatchCanRemoveTheAttributeOfAConstraint) {
  add_template({gpu_request("r", 2)}, {{.attribute = numa}});
  api::Patch patch = tier_patch("p", "gold");
  patch.spec.attributes[numa] = std::nullopt;
  EXPECT_THAT(reasons(patch), HasSubstr("matchAttribute"));
  EXPECT_THAT(assess(patch).dangers, ElementsAre("1 claim could no longer be met"));
}

TEST_F(BrokenClaims, TheDevicesThatAreLeftMayOverlapInTheirCounters) {
  publish_with_counter("80Gi", {"80Gi", "40Gi", "40Gi"});
  add_template({gpu_request("r", 2)});
  EXPECT_EQ(reasons(taint_on({"GPU-n1-0"})), "");
  EXPECT_EQ(reasons(taint_on({"GPU-n1-1"})),
            "request r: it needs 2 devices on one node, and those that would be left lack the shared counters");
}

TEST_F(BrokenClaims, APatchCanShrinkTheCapacityThatARequestNeeds) {
  api::DeviceRequest large = gpu_request("r", 1);
  large.capacity["memory"] = quantity("60Gi");
  add_template({large});
  api::Patch patch = tier_patch("p", "gold");
  patch.spec.capacity["gpu.example.com/memory"] = quantity("60Gi");
  EXPECT_EQ(reasons(patch), "");
  patch.spec.capacity["gpu.example.com/memory"] = quantity("40Gi");
  EXPECT_EQ(reasons(patch), "request r: it needs 1 device with 60Gi memory on one node, and no node would have that");
}

TEST_F(BrokenClaims, ATaintCanTakeTheOnlySharedDeviceThatIsLargeEnough) {
  world.put(slice("n1", {shareable(gpu("large", "GPU-l"), "80Gi"), shareable(gpu("small", "GPU-s"), "40Gi")}));
  api::DeviceRequest large = gpu_request("r", 1);
  large.capacity["memory"] = quantity("60Gi");
  add_template({large});
  world.put(share("other", "n1/large", "80Gi"));
  EXPECT_EQ(reasons(taint_on({"GPU-s"})), "");
  EXPECT_THAT(reasons(taint_on({"GPU-l"})), HasSubstr("60Gi memory")) << "that it is in use now does not matter";
}

TEST_F(BrokenClaims, TheRequestsOfAClaimMustFitOnOneNodeTogether) {
  add_template({gpu_request("a", 2), gpu_request("b", 2)});
  EXPECT_EQ(reasons(taint_on({"GPU-n1-0"})), "no node would have the devices for all of its requests together");
}

TEST_F(BrokenClaims, ClaimsThatDifferOnlyInAConstraintGetAnswersOfTheirOwn) {
  add_template({gpu_request("r", 2)}, {}, "any");
  add_template({gpu_request("r", 2)}, {{.attribute = numa}}, "near");
  add_template({gpu_request("r", 2)}, {{.attribute = numa}}, "near-too");
  const plan::Impact impact = assess(taint_on({"GPU-n1-0", "GPU-n1-2"}));
  EXPECT_EQ(join(impact.broken_claims, " ", [](const plan::BrokenClaim& each) { return each.id.ref.name; }),
            "near near-too");
}

TEST_F(BrokenClaims, ANodeCountsEvenIfItIsCordonedOrUnreadOrItsPoolIsIncomplete) {
  add_template({gpu_request("r", 4)});
  world.put(api::Node{.meta = {.name = "n1"}, .unschedulable = true});
  EXPECT_THAT(reasons(taint_on({"GPU-n1-0"})), HasSubstr("at most 3 would be left"));
  world.put(slice("n2", gpus("n2", 4), 0, 2));
  EXPECT_EQ(reasons(taint_on({"GPU-n1-0"})), "");
}

TEST_F(BrokenClaims, ModeAllIsNotMetByANodeWithoutDevices) {
  world.provenance.server_minor = 32;
  world.put(node("n1"), node("cpu-only"));
  add_template({{.name = "r", .device_class = "gpu"}});
  EXPECT_THAT(reasons(taint_on({"GPU-n1-0"})), HasSubstr("it needs all matching devices of a node"));
}

TEST_F(BrokenClaims, ASearchThatRunsOutOfStepsIsADangerOnlyWhereTheChangeBearsOnIt) {
  std::vector<std::string> consumed(30, "1Gi");
  consumed.front() = "0";
  publish_with_counter("14Gi", consumed);
  world.put(slice("n2", gpus("n2", 1)));
  add_template({gpu_request("r", 15)});
  const plan::Impact impact = assess(taint_on({"GPU-n1-0"}));
  EXPECT_THAT(impact.broken_claims, IsEmpty());
  EXPECT_THAT(impact.dangers, ElementsAre(StartsWith("cannot tell whether ResourceClaimTemplate/ml/t could still be")));
  EXPECT_THAT(assess(taint_on({"GPU-n2-0"})).dangers, IsEmpty());
}

TEST_F(BrokenClaims, PoolsOfNodesThatDoNotExistYetCountEachByItself) {
  for (const std::string rack : {"r1", "r2"}) {
    api::Slice of_rack = slice(rack, gpus(rack, 5));
    of_rack.spec.node = {};
    of_rack.spec.node_selection = api::NodeSelection::Other;
    const api::NodeSelector selector{{.labels = {{.key = "rack", .values = {rack}}}}};
    of_rack.spec.nodes.value = std::make_shared<const api::NodeSelector>(selector);
    world.put(of_rack);
  }
  world.put(node("n1"));
  add_template({gpu_request("r", 5)});
  EXPECT_EQ(reasons(taint_on({"GPU-r1-0"})), "");
  EXPECT_EQ(reasons(taint_on({"GPU-r1-0", "GPU-r2-0"})),
            "request r: it needs 5 devices on one node, and at most 4 would be left");
}

api::Slice random_slice(const std::string& node, bool has_counters) {
  api::Slice published = slice(node, gpus(node, 1 + pick(4)));
  if (has_counters) published.spec.shared_counters = {memory_counter("card", "4")};
  for (api::Device& device : published.spec.devices) {
    device.attributes.edit().insert({{"numa", std::int64_t{pick(2)}}, {"fast", pick(3) > 0}});
    const std::string memory = pick(2) == 0 ? "4" : "8";
    device.capacity.edit()["memory"] = {quantity(memory)};
    if (has_counters) {
      device = consuming(device, "card", std::to_string(1 + pick(3)));
    } else if (pick(4) == 0) {
      device = shareable(device, memory);
    }
  }
  return published;
}

api::ClaimTemplate random_template() {
  api::ClaimTemplate made{{.ns = "ml", .name = "whole"}};
  for (int left = 1 + pick(2); left > 0; --left) {
    api::DeviceRequest& request = made.requests.edit().emplace_back(gpu_request(fmt::format("r{}", left), 1 + pick(2)));
    if (pick(3) == 0) request.selectors = by_cel("g.fast").filter.selectors;
    if (pick(3) == 0) request.capacity["memory"] = quantity(pick(2) == 0 ? "3" : "6");
    if (pick(6) == 0) request.tolerations = {{.op = api::Toleration::Operator::Exists}};
  }
  if (pick(2) == 0) made.constraints = {{.attribute = numa, .distinct = pick(3) == 0}};
  return made;
}

/// A taint on about half of the devices, or a patch of what requests and constraints look at.
api::Object random_change(const fleet::Fleet& fleet) {
  std::vector<std::string> ids{"GPU-n1-0"};
  for (const auto& [key, pool] : fleet.pools()) {
    for (const fleet::Device& device : pool.devices) {
      if (pick(2) == 0 && !contains(ids, device.id)) ids.push_back(device.id);
    }
  }
  if (pick(2) == 0) return taint_on(ids);
  api::Patch patch = tier_patch("p", "gold", {.ids = ids});
  if (pick(2) == 0) patch.spec.attributes[numa] = std::int64_t{pick(3)};
  if (pick(2) == 0) patch.spec.attributes["gpu.example.com/fast"] = false;
  if (pick(2) == 0) patch.spec.capacity["gpu.example.com/memory"] = quantity("4");
  return patch;
}

/// Whether `why` says that a template fits. The case is discarded where the answer hangs on a bug of the scheduler,
/// which `check` leaves aside.
bool fits(const World& world, const std::string& name) {
  const explain::Explanation found =
      must(explain::why(world.fleet, world.provenance, {api::Kind::ClaimTemplate, {"ml", name}}, world.now));
  RC_PRE(found.answer != explain::Answer::Unknown);
  RC_PRE(!find_by(found.obstacles, scheduler::Cause::SchedulerBug, &explain::Obstacle::cause));
  return found.answer == explain::Answer::Fits;
}

RC_GTEST_PROP(Check, ReportsATemplateExactlyWhenWhyStopsSayingThatItOrOneOfItsRequestsFits, ()) {
  World world{{.rules = true}};
  world.provenance = {.server_minor = 35 + pick(2), .taken = start_of_test};
  const api::ClaimTemplate whole = random_template();
  world.put(api::DeviceClass{{.name = "gpu"}}, node("n1"), node("n2"), random_slice("n1", pick(2) == 0), whole);
  if (pick(2) == 0) world.put(random_slice("n2", pick(2) == 0));
  for (const api::DeviceRequest& request : *whole.requests)
    world.put(api::ClaimTemplate{{.ns = "ml", .name = request.name}, {request}});
  std::vector<std::string> fitting_before;
  for (const auto& [ref, each] : world.fleet.claim_templates()) {
    if (fits(world, ref.name)) fitting_before.push_back(ref.name);
  }

  const api::Object change = random_change(world.fleet);
  fleet::Fleet changed = world.fleet.copy();
  changed.apply({change});
  const plan::ClaimImpact impact = plan::broken_claims(world.fleet, changed, world.provenance, world.now);
  std::set<std::string> reported;
  for (const plan::BrokenClaim& each : impact.broken) reported.insert(each.id.ref.name);

  world.put(change);
  world.settle();
  std::set<std::string> expected;
  for (const std::string& name : fitting_before) {
    if (!fits(world, name)) expected.insert({name, whole.meta.name});
  }
  RC_CLASSIFY(expected.size() == 1, "only the whole claim is broken");
  RC_CLASSIFY(expected.size() > 1, "a request is broken");
  RC_ASSERT(impact.undecided.empty());
  RC_ASSERT(reported == expected);
}

}  // namespace
}  // namespace dray::test
