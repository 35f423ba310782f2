#pragma once

#include "controller/runtime/workers.h"
#include "controller/runtime/writer.h"
#include "kube/client.h"
#include "telemetry/metrics.h"

namespace dray::controller {

/// Sends the controllers' requests to the API server on the workers' threads, and logs and counts them.
class ApiWriter final : public Writer {
 public:
  ApiWriter(kube::Client& client, Workers& workers, telemetry::Metrics& metrics)
      : client_(client), workers_(workers), metrics_(metrics) {}

  void write(std::vector<api::Write> writes, Priority priority, Done done) override;
  void evict(api::Eviction eviction, std::stop_token withdrawn, Done done) override;
  void record(const api::Event& event) override;

 private:
  [[nodiscard]] Result<> perform(const std::vector<api::Write>& writes, const std::stop_token& stop) const;
  void count(api::Kind kind, const Result<>& result) const;

  kube::Client& client_;
  Workers& workers_;
  telemetry::Metrics& metrics_;
};

}  // namespace dray::controller
