#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <span>
#include <string>

#include "api/write.h"
#include "base/result.h"
#include "cli/input/global_flags.h"
#include "cli/input/snapshot.h"
#include "cli/write_options.h"
#include "fleet/fleet.h"
#include "kube/client.h"
#include "plan/limit.h"

namespace dray::cli {

/// The live cluster that a command line names.
class Cluster {
 public:
  /// Fails unless the server serves the `essential` kind.
  [[nodiscard]] static Result<Cluster> connect(const GlobalFlags& global, api::Kind essential = api::Kind::Node);

  [[nodiscard]] kube::Client& client() const { return *client_; }

  /// Calls `list(kind, namespace)` for all kinds at once, from several threads. A kind that is forbidden cluster-wide
  /// is tried again in the user's namespace and noted as refused.
  [[nodiscard]] Result<api::Provenance> list_each_kind(
      std::span<const api::Kind> kinds, const std::function<Result<>(api::Kind, const std::string&)>& list) const;

  /// Reads as much of the scope as the user may. The snapshot's provenance has the kinds that were refused.
  [[nodiscard]] Result<Snapshot> read_permitted(ReadScope scope) const;
  /// As `read_permitted`, but fails if the user may not list the ResourceSlices.
  [[nodiscard]] Result<Snapshot> read(std::span<const api::Kind> kinds = fleet_kinds) const;
  /// Replaces the snapshot's objects of one kind by those that the cluster has now.
  [[nodiscard]] Result<> refresh(Snapshot& snapshot, api::Kind kind) const;

  /// Sends the write, unless this is a client-side dry run.
  [[nodiscard]] Result<> perform(const api::Write& write, DryRun dry_run) const;

  /// The name to record for whoever runs the command.
  [[nodiscard]] std::string user() const;

  /// Whether a controller holds the Lease; empty if the Lease cannot be read.
  [[nodiscard]] std::optional<bool> has_controller() const;
  [[nodiscard]] bool lacks_controller() const { return has_controller() == false; }
  /// The controller's safety limit; the default if no Lease shows another.
  [[nodiscard]] plan::Limit limit() const;

 private:
  Cluster(const GlobalFlags& global, const kube::Config& config);

  std::unique_ptr<kube::Client> client_;
  std::string ns_;
  fleet::IdScheme ids_;
  api::ObjectRef lease_;
  std::optional<int> server_minor_;
};

}  // namespace dray::cli
