#pragma once

#include <filesystem>

#include "os/environment.h"
#include "support/testing.h"

namespace dray::test {

/// Tests on other projects' data, which is not part of this repository. DRAY_CORPUS names its folder.
class Corpus : public testing::Test {
 protected:
  void SetUp() override {
    if (folder.empty()) GTEST_SKIP() << "DRAY_CORPUS does not name a folder of test data";
  }

  std::filesystem::path folder = os::Environment::of_process()["DRAY_CORPUS"];
};

}  // namespace dray::test
