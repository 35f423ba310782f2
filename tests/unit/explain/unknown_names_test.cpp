// The slips in a taint or a patch that a server accepts.

#include "plan/preview/impact.h"
#include "support/testing.h"
#include "support/world.h"

namespace dray::test {
namespace {

class UnknownNames : public testing::Test {
 protected:
  UnknownNames() { world.put(node("rack1-node1"), h100s("rack1-node1", 2)); }

  [[nodiscard]] std::vector<std::string> warnings_on(api::Object object) const {
    fleet::Fleet copy = world.fleet.copy();
    return must(plan::ChangePreview(copy, world.provenance, {}, world.now).assess(std::move(object))).warnings;
  }

  [[nodiscard]] std::vector<std::string> warnings_on_entry(const std::string& name,
                                                           std::optional<api::Attribute> value) const {
    return warnings_on(api::Patch{
        .meta = {.name = "p"}, .spec = {.filter = {.node = "rack1-node1"}, .attributes = {{name, std::move(value)}}}});
  }

  World world;
};

TEST_F(UnknownNames, EachIdCountsThoughAnotherMatches) {
  EXPECT_THAT(warnings_on(device_taint("t", {.ids = {"gpu-RACK1-node1-0"}})), IsEmpty());
  EXPECT_THAT(warnings_on(device_taint("t", {.ids = {"GPU-rack1-node1-0", "GPU-rakc1-node1-1", "GPU-rack"}})),
              ElementsAre("no device has the ID GPU-rakc1-node1-1; did you mean GPU-rack1-node1-1?",
                          "ids takes whole IDs, and GPU-rack is only the start of one, such as GPU-rack1-node1-0"));
}

TEST_F(UnknownNames, ANodeOrADriverGetsASuggestion) {
  EXPECT_THAT(warnings_on(device_taint("t", {.node = "rack1-nod1", .filter = {.driver = "gpu.nvida.com"}})),
              AllOf(Contains("there is no node rack1-nod1; did you mean rack1-node1?"),
                    Contains("there is no driver gpu.nvida.com; did you mean gpu.nvidia.com?")));
}

TEST_F(UnknownNames, ANewEntryIsSuspectOnlyBesideOneThatLooksLikeIt) {
  const std::string value = "x";
  world.put(tier_patch("other", "gold"));
  for (const char* name : {"gpu.nvidia.com/productName", "gpu.nvidia.com/rack", "example.com/rack", "acme.io/type"})
    EXPECT_THAT(warnings_on_entry(name, value), IsEmpty()) << name;
  for (const char* name : {"gpu.nvidia.com/prodcutName", "gpu.nvidia.com/productname", "gpu.nvida.com/productName"})
    EXPECT_THAT(warnings_on_entry(name, value), ElementsAre(HasSubstr("did you mean gpu.nvidia.com/productName?")));
  EXPECT_THAT(warnings_on_entry("example.com/teir", value), ElementsAre(HasSubstr("did you mean example.com/tier?")));
  EXPECT_THAT(warnings_on_entry("gpu.nvidia.com/rack", std::nullopt), ElementsAre(HasSubstr("nothing to hide")));
}

}  // namespace
}  // namespace dray::test
