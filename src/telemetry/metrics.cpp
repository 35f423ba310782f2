#include "telemetry/metrics.h"

#include <prometheus/counter.h>
#include <prometheus/gauge.h>
#include <prometheus/registry.h>
#include <prometheus/text_serializer.h>

namespace dray::telemetry {

struct Metrics::Registry : prometheus::Registry {};

Metrics::Metrics() : registry_(std::make_unique<Registry>()) {}

Metrics::~Metrics() = default;

void Metrics::add(const Counter& counter, const Labels& labels, double amount) {
  auto family = prometheus::BuildCounter();
  family.Name(std::string(counter.name))
      .Help(std::string(counter.help))
      .Register(*registry_)
      .Add(labels)
      .Increment(amount);
}

void Metrics::set(const Gauge& gauge, const Labels& labels, double value) {
  auto family = prometheus::BuildGauge();
  family.Name(std::string(gauge.name)).Help(std::string(gauge.help)).Register(*registry_).Add(labels).Set(value);
}

std::string Metrics::text() const { return prometheus::TextSerializer().Serialize(registry_->Collect()); }

}  // namespace dray::telemetry
