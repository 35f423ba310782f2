#include "api/codec/codec.h"
#include "base/lookup.h"
#include "base/text.h"

namespace dray::api {
namespace {

void allow_only(const Field& field, std::initializer_list<std::string_view> known) {
  for (const auto& [key, member] : field.members()) {
    if (!contains(known, key)) field.refuse(fmt::format("unknown field \"{}\" (known: {})", key, join(known, ", ")));
  }
}

void check_expressions(const Field& selector) {
  for (const Field& each : selector["selectors"].items()) {
    allow_only(each, {"cel"});
    allow_only(each["cel"], {"expression"});
  }
}

void check_taint(const Field& spec) {
  const Field taint = spec["taint"];
  if (!taint) spec.refuse("taint is missing");
  allow_only(taint, {"key", "value", "effect", "timeAdded"});
  if (!contains(effect_names, taint["effect"].view()))
    taint.refuse("the effect must be one of " + join(effect_names, ", "));
  for (const Result<>& valid : {check_key(taint["key"].view()), check_value(taint["value"].loose_text())}) {
    if (!valid) taint.refuse(valid.error().message);
  }
}

}  // namespace

void check_manifest(Kind kind, const Field& root) {
  const Field spec = root["spec"];
  if (kind == Kind::Rule) {
    allow_only(spec, {"deviceSelector", "taint"});
    allow_only(spec["deviceSelector"], {"driver", "pool", "device", "deviceClassName", "selectors"});
    check_expressions(spec["deviceSelector"]);
    check_taint(spec);
  } else if (kind == Kind::DeviceTaint) {
    allow_only(spec, {"selector", "taint", "reason", "startAt", "expiresAt", "overrideLimit", "eviction"});
    allow_only(spec["selector"],
               {"ids", "node", "nodeSelector", "driver", "pool", "device", "deviceClassName", "selectors", "all"});
    allow_only(spec["selector"]["nodeSelector"], {"matchLabels", "matchExpressions"});
    allow_only(spec["eviction"],
               {"force", "deleteEmptyDirData", "ignoreDaemonSets", "ignoreOtherHolders", "ignoreBudgetsAfter",
                "ignoreBudgetsFrom", "waitForJobs", "waitForJobsFrom", "evictTolerating"});
    check_expressions(spec["selector"]);
    check_taint(spec);
  } else if (kind == Kind::Patch) {
    allow_only(spec, {"devices"});
    allow_only(spec["devices"], {"filter", "priority", "attributes", "capacity"});
    allow_only(spec["devices"]["filter"], {"ids", "node", "driver", "pool", "device", "deviceClassName", "selectors"});
    check_expressions(spec["devices"]["filter"]);
  }
}

}  // namespace dray::api
