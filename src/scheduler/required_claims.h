#pragma once

#include <map>
#include <string>
#include <vector>

#include "base/spelling.h"
#include "scheduler/obstacle.h"
#include "scheduler/requests.h"

namespace dray::scheduler {

/// The claims that a pod needs before it can run, or the one that a claim or a template stands for.
struct RequiredClaims {
  std::vector<PendingClaim> pending;
  std::vector<const api::Claim*> allocated;
  /// The claims, templates and classes that are missing, or cannot be used.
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

}  // namespace dray::scheduler
