// What a fleet repeats is stored once.

#include <future>

#include "base/shared_string.h"
#include "support/property.h"
#include "support/snapshot.h"

namespace dray::test {
namespace {

TEST(Shared, EditingOneCopyLeavesTheOthers) {
  const Shared<std::vector<int>> original{1, 2};
  Shared<std::vector<int>> copy = original;
  EXPECT_TRUE(copy.is_copy_of(original));
  copy.edit().push_back(3);
  EXPECT_THAT(*original, ElementsAre(1, 2));
  EXPECT_THAT(*copy, ElementsAre(1, 2, 3));

  Shared<std::vector<int>> empty;
  empty.edit().push_back(4);
  EXPECT_THAT(*Shared<std::vector<int>>(), IsEmpty());
}

RC_GTEST_PROP(SharedString, ComparesAsItsTextWhicheverThreadMadeIt, (const std::string& a, const std::string& b)) {
  const SharedString here = a;
  const SharedString elsewhere = std::async(std::launch::async, [&] { return SharedString(a); }).get();
  RC_ASSERT(here.str() == a);
  RC_ASSERT((here == elsewhere));
  RC_ASSERT(((elsewhere <=> SharedString(b)) == (a <=> b)));
  RC_ASSERT(((b <=> here) == (b <=> a)));
}

TEST(Sharing, DevicesOfOneShapeShareItAndOthersDoNot) {
  const auto slice = [](std::string_view node, std::string_view memory) {
    return fmt::format(R"({{"kind": "ResourceSlice", "metadata": {{"name": "{0}"}}, "spec": {{
      "driver": "gpu.nvidia.com", "pool": {{"name": "{0}"}},
      "devices": [{{"name": "gpu-0", "capacity": {{"memory": {{"value": "{1}"}}}}}}]}}}})",
                       node, memory);
  };
  // A new thread has yet to remember anything, and so forgets nothing halfway.
  const Snapshot snapshot =
      std::async(std::launch::async, [&] {
        return must(read_snapshot(slice("n1", "80Gi") + slice("n2", "40Gi") + slice("n3", "80Gi")));
      }).get();
  const auto spec = [&](std::size_t index) -> const api::SliceSpec& {
    return std::get<api::Slice>(snapshot.objects.at(index)).spec;
  };
  EXPECT_TRUE(spec(0).devices.at(0).capacity.is_copy_of(spec(2).devices.at(0).capacity));
  EXPECT_EQ(spec(1).devices.at(0).capacity->at("memory").value.text(), "40Gi");
  EXPECT_EQ(&spec(0).pool.driver.str(), &spec(1).pool.driver.str());
}

}  // namespace
}  // namespace dray::test
