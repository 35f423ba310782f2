#pragma once

#include <vector>

#include "base/spelling.h"
#include "explain/demand.h"
#include "explain/obstacle.h"

namespace dray::explain {

/// What a pod, a claim or a template asks of DRA.
struct Needs {
  std::vector<Need> open;
  std::vector<const api::Claim*> allocated;
  /// Objects that are missing, or cannot be used.
  std::vector<Obstacle> obstacles;

  void add(const fleet::Fleet& fleet, const api::Pod& pod);
  void add(const fleet::Fleet& fleet, const api::Claim& claim);
  void add(const fleet::Fleet& fleet, const api::ClaimTemplate& claim_template);
};

/// The names of the objects in one namespace.
template <class T>
[[nodiscard]] Vocabulary names_in(const std::map<api::ObjectRef, T>& objects, const std::string& ns) {
  Vocabulary names;
  for (auto entry = objects.lower_bound({.ns = ns}); entry != objects.end() && entry->first.ns == ns; ++entry)
    names.insert(entry->first.name);
  return names;
}

}  // namespace dray::explain
