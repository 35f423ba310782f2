// The fleet's indexes, against the plain scans that they stand in for.

#include <ranges>

#include "base/lookup.h"
#include "base/text.h"
#include "fleet/select.h"
#include "support/plugin_nodes.h"
#include "support/property.h"
#include "support/world.h"

namespace dray::test {
namespace {

std::string one_of(std::string_view prefix, int count) { return fmt::format("{}{}", prefix, pick(count)); }

api::Budget random_budget() {
  api::Budget made{.meta = {.ns = one_of("ns", 2), .name = one_of("budget", 6)}};
  if (pick(8) == 0) return made;
  api::LabelSelector& selector = made.selector.emplace();
  for (int left = pick(3); left > 0; --left) {
    const auto op = static_cast<api::LabelRequirement::Operator>(pick(2) == 0 ? 0 : pick(4));
    selector.push_back({.key = one_of("key", 2), .op = op, .values = {one_of("value", 3), one_of("value", 3)}});
  }
  return made;
}

RC_GTEST_PROP(BudgetIndex, FindsTheBudgetsThatAScanFinds, ()) {
  fleet::Fleet fleet;
  std::map<api::ObjectRef, api::Budget> stored;
  for (int step = 0; step < 30; ++step) {
    const api::Budget changed = random_budget();
    stored.erase(changed.meta.ref());
    if (pick(4) == 0) {
      fleet.apply({api::id_of(changed)});
    } else {
      fleet.apply({stored[changed.meta.ref()] = changed});
    }
    const api::Pod asked{
        .meta = {.ns = one_of("ns", 2), .labels = {{"key0", one_of("value", 3)}, {one_of("key", 3), "value0"}}}};
    std::vector<std::string> scanned;
    for (const auto& [ref, each] : stored) {
      if (ref.ns == asked.meta.ns && each.selector && api::matches(*each.selector, asked.meta.labels))
        scanned.push_back(ref.name);
    }
    std::vector<std::string> found;
    for (const api::Budget* each : fleet.budgets_of(asked)) found.push_back(each->meta.name);
    RC_ASSERT(found == scanned);
  }
}

TEST(BudgetIndex, TellsApartBudgetsThatShareTheirFirstLabel) {
  fleet::BudgetIndex index;
  for (const std::string release : {"a", "b", "c", "d"}) {
    index.add({.meta = {.ns = "ml", .name = release},
               .selector = must(api::parse_label_selector("chart=train,release=" + release))});
  }
  EXPECT_THAT(index.near({.meta = {.ns = "ml", .labels = {{"chart", "train"}, {"release", "c"}}}}),
              ElementsAre("a", "c"));
}

/// n0 has whole GPUs, n1 partitions, and n2 a device plugin. The pool "shared" has a GPU on each of two nodes.
World world_with_every_kind_of_pool() {
  api::Slice shared = slice("shared", gpus("shared", 2));
  shared.spec.node = {};
  shared.spec.node_selection = api::NodeSelection::PerDevice;
  shared.spec.devices[0].node = "n0";
  shared.spec.devices[1].node = "n1";
  api::PluginReport report = plugin_report("n2", 2);
  api::PluginDevice& in_other_resource = report.status.devices.emplace_back(report.status.devices.front());
  in_other_resource.resource = "nvidia.com/mig-1g.10gb";
  in_other_resource.id = "MIG-n2-0";
  World world;
  world.put(node("n0"), node("n1"), offering(plugin_node("n2", 2), "nvidia.com/mig-1g.10gb", 1), report, shared,
            slice("n0", gpus("n0", 2)), slice("n1", {partition("a", "GPU-n1-0"), partition("b", "GPU-n1-1")}));
  return world;
}

api::DeviceSelector random_selector() {
  constexpr std::array places{"n0", "n1", "n2", "shared"};
  api::DeviceSelector selector{.all = pick(6) == 0};
  for (int left = pick(3); left > 0; --left) {
    constexpr std::array prefixes{"GPU", "gpu", "MIG"};
    selector.ids.push_back(fmt::format("{}-{}-{}", pick_from(prefixes), pick_from(places), pick(2)));
  }
  if (pick(3) == 0) selector.node = pick_from(places);
  if (pick(3) == 0) selector.filter.pool = pick_from(places);
  if (pick(4) == 0) selector.filter.driver = pick(2) == 0 ? driver : gpu_resource;
  return selector;
}

RC_GTEST_PROP(TaintIndex, MissesNoTaintThatSelectsInAPool, ()) {
  World world = world_with_every_kind_of_pool();
  for (int step = 0; step < 20; ++step) {
    const api::DeviceTaint changed = device_taint(one_of("taint", 4), random_selector());
    pick(4) == 0 ? world.remove(api::Kind::DeviceTaint, changed.meta.name) : world.put(changed);
    for (const auto& [name, taint] : world.fleet.taints()) {
      for (const api::PoolKey& pool : fleet::select(taint, world.fleet) | std::views::keys)
        RC_ASSERT(contains(world.fleet.taints_near(world.fleet.pools().at(pool)), &taint));
    }
  }
}

TEST(TaintIndex, LeavesOutTheTaintsOfOtherPools) {
  World world = world_with_every_kind_of_pool();
  world.put(device_taint("by-id", {.ids = {"GPU-n1-0"}}), device_taint("by-node", {.node = "n1"}),
            device_taint("by-pool", {.filter = {.pool = "n1"}}));
  EXPECT_THAT(world.fleet.taints_near(world.pool("n0")), IsEmpty());
  EXPECT_THAT(world.fleet.taints_near(world.pool("n1")), SizeIs(3));
}

}  // namespace
}  // namespace dray::test
