#include "fleet/patching.h"
#include "plan/events.h"
#include "plan/patch/edit.h"
#include "plan/taint/leftovers.h"
#include "support/property.h"
#include "support/world.h"

namespace dray::test {
namespace {

using api::Kind;

Quantity quantity(std::string_view text) { return must(Quantity::parse(text)); }

class Patches : public testing::Test {
 protected:
  Patches() {
    auto devices = gpus("n1", 2);
    devices[0].attributes.edit().emplace("brand", "Acme");
    devices[0].capacity = {{"memory", {quantity("80Gi"), {R"({"requestPolicy":{}})"}}}};
    world.put(node("n1"), slice("n1", devices));
  }

  /// A device as the scheduler finds it once the plans are carried out.
  api::Device seen(const std::string& name) {
    world.settle();
    const auto overlay = world.pool("n1").overlay_in_force();
    return *fleet::find_published(overlay.empty() ? world.pool("n1").current : overlay, name);
  }

  std::string tier(const std::string& name) {
    const api::Device device = seen(name);
    const auto* text = std::get_if<SharedString>(find_in(*device.attributes, "example.com/tier"));
    return text ? text->str() : "";
  }

  Result<api::PatchSpec> amend(const std::vector<std::string>& words, plan::PatchRequest request = {}) {
    for (const std::string& word : words) request.set.push_back(DRAY_TRY(plan::Assignment::parse(word)));
    const auto amendment =
        DRAY_TRY(plan::plan_patch_edit(world.fleet, {.node = "n1"}, world.pool("n1").devices, request, world.now));
    if (amendment.write) world.perform(*amendment.write);
    return amendment.patch.spec;
  }

  World world{{.rules = true, .slice_taints = true, .server_minor = 34}};
};

TEST_F(Patches, SetAndRemoveAttributesAndSetCapacityInTheDriversOwnSpelling) {
  api::Patch patch = tier_patch("p", "gold", {.filter = {.device = "gpu-0"}});
  patch.spec.attributes["gpu.example.com/brand"] = std::nullopt;
  patch.spec.capacity["gpu.example.com/memory"] = quantity("70Gi");
  world.put(patch);
  const api::Device device = seen("gpu-0");
  EXPECT_THAT(*device.attributes, ElementsAre(testing::Key("example.com/tier"), testing::Key("uuid")));
  EXPECT_EQ(device.capacity->at("memory").value.text(), "70Gi");
  EXPECT_THAT(device.capacity->at("memory").rest.json, HasSubstr("requestPolicy"));
  EXPECT_EQ(tier("gpu-1"), "");
  EXPECT_EQ(world.condition("p", "Enforced"), "Overlay");
  EXPECT_EQ(world.fleet.patches().at("p").status.matched, 1);
}

RC_GTEST_FIXTURE_PROP(Patches, TheHigherPriorityWinsThenTheOlderThenTheName, ()) {
  std::set<std::tuple<int, int, std::string>> ranking;
  for (const char* name : {"c", "a", "d", "b"}) {
    const int priority = pick(3) - 1;
    const int age = pick(2);
    api::Patch patch = tier_patch(name, name);
    patch.spec.priority = priority;
    patch.meta.created = start_of_test - std::chrono::seconds(age);
    world.put(patch);
    ranking.emplace(-priority, -age, name);
  }
  const std::string winner = std::get<2>(*ranking.begin());
  RC_ASSERT(tier("gpu-0") == winner);
  for (const auto& [name, patch] : world.fleet.patches()) {
    const std::vector<api::Conflict> lost(name == winner ? 0 : 1, {"example.com/tier", winner, 2});
    RC_ASSERT(patch.status.conflicts == lost);
  }
}

TEST_F(Patches, CannotFeedEachOther) {
  api::Patch follower = tier_patch("follower", "platinum", by_cel("has(device.attributes['example.com'].tier)"));
  follower.spec.priority = 1;
  world.put(tier_patch("first", "gold"), follower);
  EXPECT_EQ(tier("gpu-0"), "gold");
  EXPECT_EQ(world.condition("follower", "Enforced"), "!NoDevices");
}

TEST_F(Patches, SkipADeviceOnWhichTheFilterFailsAndSaySoOnce) {
  world.put(tier_patch("p", "gold", by_cel("g.brand == 'Acme'")));
  const api::Patch before = world.fleet.patches().at("p");
  EXPECT_EQ(tier("gpu-0") + tier("gpu-1"), "gold");
  const api::Patch after = world.fleet.patches().at("p");
  EXPECT_THAT(after.status.condition("SelectorError")->message, HasSubstr("n1/gpu-1: column"));
  EXPECT_THAT(plan::events_for(before, after.status, world.now),
              Contains(testing::Field(&api::Event::reason, "SelectorError")));

  world.put(slice("n2", gpus("n2", 8)));
  world.settle();
  EXPECT_THAT(plan::events_for(after, world.fleet.patches().at("p").status, world.now), IsEmpty());
}

TEST_F(Patches, FollowTheirClass) {
  world.put(tier_patch("p", "gold", {.filter = {.device_class = "c"}}));
  EXPECT_EQ(tier("gpu-1"), "");
  EXPECT_THAT(world.fleet.patches().at("p").status.condition("SelectorError")->message, HasSubstr("no DeviceClass c"));
  world.put(api::DeviceClass{{.name = "c"}, by_cel("!has(g.brand)").filter.selectors});
  EXPECT_EQ(tier("gpu-1") + "," + tier("gpu-0"), "gold,");
}

TEST_F(Patches, AreReportedAndNotWrittenWhereTheyWouldExceedTheLimit) {
  api::Patch large = tier_patch("large", "gold");
  for (int i = 0; i < 29; ++i) large.spec.attributes.emplace(fmt::format("example.com/a{}", i), api::Attribute(true));
  world.put(large);
  EXPECT_EQ(tier("gpu-0") + "," + tier("gpu-1"), ",gold");
  EXPECT_EQ(world.condition("large", "Enforced"), "!TooManyEntries");
}

TEST_F(Patches, ThatKubernetesWouldRefuseAreInvalid) {
  for (const auto& [name, value] : api::Entries<api::Attribute>{{"nodomain", true},
                                                                {"a.com/with-dash", true},
                                                                {"a.com/v", api::Version{"1.2"}},
                                                                {"a.com/long", std::string(65, 'x')}}) {
    world.put(api::Patch{{.name = "p"}, {.attributes = {{name, value}}}});
    EXPECT_THAT(world.settle(), SizeIs(1)) << "its status, and no overlay";
    EXPECT_EQ(world.condition("p", "Enforced"), "!Invalid") << name;
  }
}

TEST_F(Patches, ShowNoUnpatchedDeviceWhileASliceIsRecreated) {
  world.put(tier_patch("p", "gold"));
  world.settle();
  world.remove(Kind::Slice, "n1-slice-0");
  world.settle();
  world.put(slice("n1", gpus("n1", 3)));
  EXPECT_THAT(world.offered("n1"), IsEmpty());
  EXPECT_EQ(tier("gpu-2"), "gold");

  world.remove(Kind::Patch, "p");
  EXPECT_FALSE(plan::find_leftovers(world.fleet).empty());
  world.settle();
  EXPECT_THAT(world.pool("n1").overlay, IsEmpty());
}

TEST_F(Patches, ThatTheServerRefusesDoNotTakeATaintDownWithThem) {
  world.features = {};
  world.refused_patches[{driver, "n1"}] = {"the server said no", world.now + 30s};
  world.put(tier_patch("p", "gold"), device_taint("t", {.ids = {"GPU-n1-0"}}));
  EXPECT_EQ(tier("gpu-1"), "");
  EXPECT_EQ(world.condition("p", "Enforced"), "!WriteFailed");
  EXPECT_EQ(world.condition("t", "Enforced"), "Overlay");
}

TEST_F(Patches, GiveACardsPartitionsItsAttributesButNotItsCapacity) {
  api::Patch patch = tier_patch("p", "gold", {.ids = {"G"}});
  patch.spec.capacity["gpu.example.com/memory"] = quantity("70Gi");
  world.put(slice("n1", {gpu("card", "G"), partition("part", "G")}), patch);
  EXPECT_EQ(tier("part"), "gold");
  EXPECT_THAT(*seen("part").capacity, IsEmpty());
  EXPECT_THAT(*seen("card").capacity, SizeIs(1));
}

TEST(TooManyOverlays, MakePatchesWaitButNeverTaints) {
  World world({}, {100}, 1);
  world.put(node("n1"), node("n2"), node("n3"), slice("n1", gpus("n1", 1)), slice("n2", gpus("n2", 1)),
            slice("n3", gpus("n3", 1)));
  world.put(tier_patch("first", "gold", {.node = "n1"}), tier_patch("second", "gold", {.node = "n2"}));
  world.settle();
  EXPECT_EQ(world.condition("second", "Enforced"), "!TooManyOverlays");
  world.put(device_taint("t", {.node = "n3"}));
  world.settle();
  EXPECT_EQ(world.condition("t", "Enforced") + world.condition("first", "Enforced"), "OverlayOverlay");

  world.remove(Kind::DeviceTaint, "t");
  world.remove(Kind::Patch, "first");
  world.settle();
  EXPECT_EQ(world.condition("second", "Enforced"), "Overlay");
}

TEST_F(Patches, FromTheCommandLineTakeTheTypeThatANameAlreadyHas) {
  const api::PatchSpec spec = must(amend({"gpu.example.com/memory=70Gi", "gpu.example.com/brand=7", "a.com/n=7",
                                          "a.com/zip=007", "a.com/ok=true", "a.com/v:version=1.2.3"}));
  EXPECT_THAT(spec.capacity, SizeIs(1));
  const api::Entries<std::optional<api::Attribute>> expected{{"gpu.example.com/brand", "7"},
                                                             {"a.com/n", std::int64_t{7}},
                                                             {"a.com/zip", "007"},
                                                             {"a.com/ok", api::Attribute(true)},
                                                             {"a.com/v", api::Version{"1.2.3"}}};
  EXPECT_TRUE(spec.attributes == expected);
  EXPECT_THAT(error_of(amend({"a.com/n=seven"})), HasSubstr("a.com/n:string=seven"));
  EXPECT_THAT(error_of(amend({}, {.hide = {"gpu.example.com/memory"}})), HasSubstr("cannot be hidden"));
}

TEST_F(Patches, FromTheCommandLineGoWithTheirLastEntry) {
  must(amend({"a.com/x=1"}));
  must(amend({}, {.hide = {"gpu.example.com/brand"}}));
  EXPECT_THAT(world.fleet.patches(), SizeIs(1));
  must(amend({}, {.unset = {"a.com/x", "gpu.example.com/brand"}}));
  EXPECT_THAT(world.fleet.patches(), IsEmpty());
}

}  // namespace
}  // namespace dray::test
