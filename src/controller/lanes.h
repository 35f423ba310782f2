#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <set>
#include <span>
#include <string>
#include <vector>

#include "base/result.h"
#include "plan/write.h"

namespace dray::controller {

/// One thing that the controller keeps in shape.
struct Subject {
  enum class Type : std::uint8_t {
    Rules,
    Status,
    PatchStatus,
    Overlay,
    Fence,
    UpgradeStatus,
    UpgradeNode,
    Inventory,
    Pod
  };

  Type type;
  /// Of the DeviceTaint, the patch, the upgrade, the node or the pod; an Overlay has a pool instead.
  std::string name;
  api::PoolKey pool;

  auto operator<=>(const Subject&) const = default;
};

/// Lets each subject have one batch of writes under way. Its lane stays closed until the watches have echoed them, so
/// that the next decision sees their effect, and for a growing time after a failure.
class Lanes {
 public:
  [[nodiscard]] bool is_open(const Subject& subject) const { return !closed_.contains(subject); }

  [[nodiscard]] std::size_t closed() const { return closed_.size(); }

  void begin(const Subject& subject, std::span<const plan::Write> writes);
  void succeed(const Subject& subject, Time now);
  /// Returns whether the error is worth a word. A conflict is routine, until it keeps happening.
  bool fail(const Subject& subject, const Error& error, Time now);
  /// The subject is in shape, so its earlier failures no longer count.
  void settle(const Subject& subject) { failures_.erase(subject); }

  void observe(const api::Update& update);

  /// Opens the lanes whose time has come, and returns their subjects.
  [[nodiscard]] std::vector<Subject> reopen(Time now);
  [[nodiscard]] std::optional<Time> next_reopening() const;

 private:
  struct Closure {
    std::set<api::ObjectId> awaited;
    /// Nothing while the writes are running.
    std::optional<Time> earliest;

    [[nodiscard]] std::optional<Time> ends() const;
  };

  std::map<Subject, Closure> closed_;
  std::map<Subject, int> failures_;
};

}  // namespace dray::controller
