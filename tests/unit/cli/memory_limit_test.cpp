// Input that does not fit in memory.

#include "os/environment.h"
#include "support/program.h"
#include "support/testing.h"

namespace dray::test {
namespace {

class WithLittleMemory : public testing::Test {
 protected:
  void SetUp() override {
#if defined(__SANITIZE_ADDRESS__) || defined(__SANITIZE_THREAD__)
    GTEST_SKIP() << "a sanitizer cannot start within the limit";
#endif
    if (!os::Environment::of_process()["DRAY_UNDER_QEMU"].empty()) GTEST_SKIP() << "the limit would bind qemu too";
  }

  static Outcome within_300_mb(const std::string& script) { return shell("ulimit -v 300000; " + script); }
};

TEST_F(WithLittleMemory, RunningOutIsAClearError) {
  const Outcome outcome = within_300_mb(
      R"((echo [; seq -f '{"kind": "Pod", "metadata": {"name": "p%.0f"}},' 9000000) | dray summary --from -)");
  EXPECT_EQ(outcome.status, 1) << outcome;
  EXPECT_THAT(outcome.err, StartsWith("error: out of memory"));
}

TEST_F(WithLittleMemory, TheAgentSaysSoToo) {
  const Outcome outcome = within_300_mb(DRAY_AGENT " --address 127.0.0.1:0 --collectors /dev/zero");
  EXPECT_EQ(outcome.status, 1) << outcome;
  EXPECT_THAT(outcome.err, StartsWith("error: out of memory"));
}

TEST_F(WithLittleMemory, AFilePastTheLimitIsRefusedBeforeItIsRead) {
  Scratch files;
  const std::string file = files.write("huge.json", "");
  std::filesystem::resize_file(file, std::uintmax_t{5} << 30U);
  const Outcome outcome = within_300_mb("dray summary --from " + file);
  EXPECT_EQ(outcome.status, 2) << outcome;
  EXPECT_THAT(outcome.err, HasSubstr("is larger than 4 GiB"));
}

}  // namespace
}  // namespace dray::test
