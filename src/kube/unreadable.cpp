#include "kube/unreadable.h"

#include <algorithm>

#include "base/lookup.h"

namespace dray::kube {

Error explain(const api::Unreadable& object) {
  return fail(Fault::Rejected, "cannot read {}: {}; correct or delete it, or upgrade dray",
              api::ObjectId{object.kind, object.meta.ref()}.text(), object.problem)
      .error();
}

void UnreadableObjects::remember(const api::Unreadable& object, Problems& problems,
                                 std::vector<Error>& new_errors) const {
  const api::ObjectId id{object.kind, object.meta.ref()};
  const std::string* known = find_in(problems_, id);
  if (!known || *known != object.problem) new_errors.push_back(explain(object));
  problems[id] = object.problem;
}

std::vector<Error> UnreadableObjects::observe(const api::Update& update) {
  std::vector<Error> new_errors;
  const auto on_object = [&](const api::Object& object) {
    if (const auto* unreadable = std::get_if<api::Unreadable>(&object)) {
      remember(*unreadable, problems_, new_errors);
    } else if (!problems_.empty()) {
      problems_.erase(api::id_of(object));
    }
  };
  const auto on_listing = [&](const api::Listing& listing) {
    Problems listed;
    for (const api::Object& object : listing.objects) {
      if (const auto* unreadable = std::get_if<api::Unreadable>(&object)) remember(*unreadable, listed, new_errors);
    }
    std::erase_if(problems_, [&](const auto& entry) {
      return entry.first.kind == listing.kind && !listing.unchanged.contains(entry.first.ref);
    });
    problems_.merge(listed);
  };
  std::visit(Match{on_object, on_listing, [&](const api::ObjectId& gone) { problems_.erase(gone); }}, update);
  return new_errors;
}

std::size_t UnreadableObjects::count(api::Kind kind) const {
  return static_cast<std::size_t>(
      std::ranges::count_if(problems_, [&](const auto& entry) { return entry.first.kind == kind; }));
}

}  // namespace dray::kube
