#include "node/pod_churn.h"

#include "api/encoding/field.h"
#include "os/clock.h"
#include "support/fields.h"
#include "support/process.h"
#include "support/testing.h"

namespace dray::test {
namespace {

constexpr std::string_view churn_pods = "/api/v1/namespaces/web/pods";
constexpr std::size_t most_churn_pods = 2;

std::string churn_pod_json(const std::string& name) {
  return fmt::format(R"({{"metadata": {{"name": "{}"}}, "spec": {{"restartPolicy": "Never", "containers": [{{
      "name": "main", "image": "dray.test/busybox:1", "imagePullPolicy": "Never", "command": ["true"],
      "resources": {{"limits": {{"nvidia.com/gpu": "1"}}}}}}]}}}})",
                     name);
}

}  // namespace

PodChurn::PodChurn(kube::Client& client)
    : client_(client), thread_([this](const std::stop_token& stop) {
        while (os::sleep_for(50ms, stop)) {
          const std::scoped_lock lock(mutex_);
          if (const Result<> result = advance(); !result) failures_.push_back(result.error().message);
        }
      }) {}

Result<> PodChurn::advance() {
  const json::value list = DRAY_TRY(api::parse_json(DRAY_TRY(client_.send({.path = std::string(churn_pods)}))));
  unfinished_ = 0;
  pending_pod_.clear();
  const Fields pods(list);
  for (const api::Field& pod : pods["items"].items()) {
    const std::string name = pod["metadata"]["name"].text();
    const std::string phase = pod["status"]["phase"].text();
    if (phase != "Succeeded" && phase != "Failed") {
      ++unfinished_;
      if (!pod["status"]["startTime"]) pending_pod_ = name;
      continue;
    }
    if (phase == "Succeeded") ++completed_;
    if (phase == "Failed") failures_.push_back(name + ": " + pod["status"]["message"].text());
    DRAY_TRY(client_.send({.method = "DELETE", .path = fmt::format("{}/{}", churn_pods, name)}));
  }
  if (is_paused_ || !pending_pod_.empty() || unfinished_ >= most_churn_pods) return {};
  pending_pod_ = fmt::format("churn-{}", ++created_);
  ++unfinished_;
  DRAY_TRY(client_.send({.method = "POST", .path = std::string(churn_pods), .body = churn_pod_json(pending_pod_)}));
  return {};
}

bool PodChurn::completes(std::size_t count) {
  const auto completed = [&] {
    const std::scoped_lock lock(mutex_);
    return completed_;
  };
  return eventually([&, goal = completed() + count] { return completed() >= goal; }, 90s);
}

std::vector<std::string> PodChurn::failures() const {
  const std::scoped_lock lock(mutex_);
  return failures_;
}

std::string PodChurn::pending_pod() const {
  const std::scoped_lock lock(mutex_);
  return pending_pod_;
}

void PodChurn::set_paused(bool is_paused) {
  const std::scoped_lock lock(mutex_);
  is_paused_ = is_paused;
}

void PodChurn::between_admissions(const std::function<void()>& action) {
  set_paused(true);
  EXPECT_TRUE(eventually([&] { return pending_pod().empty(); })) << pending_pod() << " is not admitted";
  action();
  set_paused(false);
}

bool PodChurn::finish() {
  set_paused(true);
  return eventually([&] {
    const std::scoped_lock lock(mutex_);
    return unfinished_ == 0;
  });
}

}  // namespace dray::test
