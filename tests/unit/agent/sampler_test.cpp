// The sampler and the health monitor on a backend that is not NVML.

#include "agent/metrics/sampler.h"

#include <thread>

#include "support/process.h"
#include "support/testing.h"

namespace dray::test {
namespace {

/// What the test tells the backend, and sees of it, from its own thread.
struct FakeDriver {
  std::atomic<bool> is_open = false;
  std::atomic<bool> is_second_card_lost = false;
  std::atomic<bool> has_fatal_error = false;
};

class FakeBackend final : public gpu::Backend {
 public:
  explicit FakeBackend(FakeDriver& driver) : driver_(driver) { driver_.is_open = true; }
  ~FakeBackend() override { driver_.is_open = false; }

  Result<unsigned> card_count() override { return 2; }

  Result<gpu::Card> read(unsigned index, Time now) override {
    if (index == 1 && driver_.is_second_card_lost) return fail(Fault::Gone, "it does not answer");
    gpu::Card card;
    card.index = index;
    card.uuid = fmt::format("card-{}", index);
    card.readings = {{gpu::Field::Temperature, 40}};
    card.sampled = now;
    return card;
  }

  /// The catalogue of XIDs calls 13 harmless, so only the event's own severity can make it a fault.
  Result<std::optional<gpu::CardEvent>> wait_for_event(Duration timeout) override {
    std::this_thread::sleep_for(timeout);
    if (!driver_.has_fatal_error) return std::nullopt;
    driver_.has_fatal_error = false;
    return gpu::CardEvent{"card-0", gpu::FaultEvent{.error = {.number = 13}, .severity = gpu::Severity::Fatal}};
  }

 private:
  FakeDriver& driver_;
};

class SamplerOnAFakeBackend : public testing::Test {
 protected:
  void SetUp() override {
    ASSERT_TRUE(eventually([&] { return sampler.status() == "Fake shows 2 GPUs"; }));
  }

  /// Waits for a card's fault to have this code; "" for a healthy card.
  [[nodiscard]] bool has_fault(const std::string& uuid, const std::string& code) const {
    return eventually([&] {
      const std::optional<gpu::GpuFault> fault = monitor.records().at(uuid).fault;
      return (fault ? fault->code() : "") == code;
    });
  }

  Scratch files;
  FakeDriver driver;
  agent::Options options{.interval = 10ms};
  agent::SharedState shared;
  agent::HealthMonitor monitor{shared, {.recovery_period = 0s}, files.path("health.json"), "boot"};
  agent::Sampler sampler{options, {"Fake", [this] { return std::make_unique<FakeBackend>(driver); }}, shared, monitor};
  std::jthread thread{[this](const std::stop_token& stop) { sampler.run(stop); }};
};

TEST_F(SamplerOnAFakeBackend, TheBackendDecidesHowSevereAnErrorIs) {
  driver.has_fatal_error = true;
  EXPECT_TRUE(has_fault("card-0", "xid-13"));
  EXPECT_TRUE(has_fault("card-1", ""));
}

TEST_F(SamplerOnAFakeBackend, ALostCardHasNoSampleAndAFaultUntilItAnswers) {
  driver.is_second_card_lost = true;
  EXPECT_TRUE(has_fault("card-1", "lost"));
  EXPECT_TRUE(eventually([&] { return shared.metrics.text().contains(R"({source="fake-cards"} 0)"); }));
  EXPECT_THAT(*shared.cards.get(), SizeIs(1));
  driver.is_second_card_lost = false;
  EXPECT_TRUE(has_fault("card-1", ""));
}

TEST_F(SamplerOnAFakeBackend, TheBackendIsClosedWhileTheDriverIsReplaced) {
  shared.driver_work.set(plan::DriverWork::Replacing);
  EXPECT_TRUE(eventually([&] { return shared.metrics.text().contains("\ndray_agent_nvml_released 1\n"); }));
  EXPECT_FALSE(driver.is_open);
  EXPECT_THAT(*shared.cards.get(), IsEmpty());
  shared.driver_work.set(plan::DriverWork::None);
  EXPECT_TRUE(eventually([&] { return shared.cards.get()->size() == 2; }));
  EXPECT_THAT(shared.metrics.text(), HasSubstr("\ndray_agent_nvml_released 0\n"));
}

}  // namespace
}  // namespace dray::test
