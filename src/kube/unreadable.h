#pragma once

// What the receiver of a list or a watch does with the objects that dray could not read.

#include <cstddef>
#include <map>
#include <string>
#include <utility>
#include <vector>

#include "api/object.h"
#include "base/result.h"

namespace dray::kube {

/// The error for an unreadable object: "cannot read DeviceTaint/x: spec.expiresAt: ...", and what to do about it.
[[nodiscard]] Error explain(const api::Unreadable& object);

/// A listed object of kind `T` as that type. Fails, with the reason, if the object is an api::Unreadable.
template <class T>
[[nodiscard]] Result<T> readable(api::Object object) {
  if (const auto* unreadable = std::get_if<api::Unreadable>(&object)) return std::unexpected(explain(*unreadable));
  return std::get<T>(std::move(object));
}

/// Keeps track of which watched objects are unreadable, so that each is reported only once.
class UnreadableObjects {
 public:
  /// Returns an error for each unreadable object in the update, unless it has been reported with the same problem
  /// before.
  [[nodiscard]] std::vector<Error> observe(const api::Update& update);

  [[nodiscard]] std::size_t count(api::Kind kind) const;

 private:
  using Problems = std::map<api::ObjectId, std::string>;

  /// Adds an unreadable object to `problems`, and its error to `new_errors` unless that has been reported before.
  void remember(const api::Unreadable& object, Problems& problems, std::vector<Error>& new_errors) const;

  Problems problems_;
};

}  // namespace dray::kube
