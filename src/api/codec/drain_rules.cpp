#include "api/codec/drain_rules.h"

#include <algorithm>

#include "api/codec/codec.h"

namespace dray::api {

NodeDrainRules read_drain_rules(const Field& parent) {
  NodeDrainRules rules{.drivers = parent["drivers"].texts(),
                       .resources = parent["deviceResources"].texts(),
                       .runtime_classes = parent["runtimeClasses"].texts(),
                       .consent = read_consent(parent["eviction"])};
  if (const Field grace = parent["eviction"]["gracePeriodSeconds"])
    rules.grace_period = std::min(std::chrono::seconds(grace.integer()), longest_duration);
  return rules;
}

void add_drain_rules(json::object& parent, const NodeDrainRules& rules) {
  set_if_any(parent, "drivers", array_of(rules.drivers, std::identity{}));
  set_if_any(parent, "deviceResources", array_of(rules.resources, std::identity{}));
  set_if_any(parent, "runtimeClasses", array_of(rules.runtime_classes, std::identity{}));
  json::object eviction = consent_json(rules.consent);
  if (rules.grace_period) eviction["gracePeriodSeconds"] = rules.grace_period->count();
  set_if_any(parent, "eviction", std::move(eviction));
}

json::object label_selector_json(const LabelSelector& selector) {
  json::object labels;
  json::array expressions;
  for (const LabelRequirement& each : selector) {
    if (each.is_equality() && !labels.contains(each.key)) {
      labels[each.key] = each.values.front();
      continue;
    }
    json::object expression{{"key", each.key}, {"operator", label_operator_names.at(std::to_underlying(each.op))}};
    set_if_any(expression, "values", array_of(each.values, std::identity{}));
    expressions.emplace_back(std::move(expression));
  }
  json::object out;
  set_if_any(out, "matchLabels", std::move(labels));
  set_if_any(out, "matchExpressions", std::move(expressions));
  return out;
}

std::optional<Duration> read_duration(const Field& field) {
  return field ? std::optional(field.unwrap(parse_duration(field.view()))) : std::nullopt;
}

}  // namespace dray::api
