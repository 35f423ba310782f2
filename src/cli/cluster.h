#pragma once

#include <functional>
#include <memory>
#include <span>
#include <string>

#include "api/file_reader.h"
#include "cli/options.h"

namespace dray::cli {

/// A fleet as it was at one moment.
struct Survey {
  fleet::Fleet fleet;
  api::Provenance provenance;
  /// That of -n or of the kubeconfig's context; empty for files without -n.
  std::string ns;
  Time begun = kube::now();

  [[nodiscard]] Time time() const { return provenance.taken.value_or(begun); }

  [[nodiscard]] fleet::DeviceView view_of(fleet::Device device) const {
    return fleet::view_of(fleet, provenance, std::move(device), time());
  }

  /// Fails if the server would not list this kind.
  [[nodiscard]] Result<> require(api::Kind kind) const;
};

inline constexpr std::array dumped_kinds{api::Kind::Node,          api::Kind::DeviceClass, api::Kind::Slice,
                                         api::Kind::Rule,          api::Kind::DeviceTaint, api::Kind::Patch,
                                         api::Kind::Claim,         api::Kind::Pod,         api::Kind::Budget,
                                         api::Kind::ClaimTemplate, api::Kind::Inventory};
/// All that bears on scheduling.
inline constexpr auto all_kinds = std::span(dumped_kinds).first<10>();
/// What it takes to tell which devices there are, and how they are described and tainted.
inline constexpr auto inventory_kinds = all_kinds.first<6>();
/// That, and who uses them.
inline constexpr auto fleet_kinds = all_kinds.first<9>();

/// What a reading command needs.
struct Scope {
  std::span<const api::Kind> kinds = fleet_kinds;
  /// Also the pods that use no device.
  bool all_pods = false;
};

[[nodiscard]] std::unexpected<Error> forbidden(api::Kind kind);

/// The live cluster that a command line names.
class Cluster {
 public:
  /// Fails unless the server has `essential`.
  [[nodiscard]] static Result<Cluster> connect(const Options& options, api::Kind essential = api::Kind::Slice);

  [[nodiscard]] kube::Client& client() const { return *client_; }

  /// Calls `list(kind, namespace)` for all kinds at once, from several threads. A kind that is forbidden cluster-wide
  /// is tried again in the user's namespace and noted as refused.
  [[nodiscard]] Result<api::Provenance> gather(
      std::span<const api::Kind> kinds, const std::function<Result<>(api::Kind, const std::string&)>& list) const;

  /// As much as the user may read.
  [[nodiscard]] Result<Survey> glimpse(Scope scope) const;

  /// The same, but fails if that does not include the slices.
  [[nodiscard]] Result<Survey> survey(std::span<const api::Kind> kinds = fleet_kinds) const;
  [[nodiscard]] Result<> refresh(Survey& survey, api::Kind kind) const;

  /// Sends nothing for a client's dry run.
  [[nodiscard]] Result<> perform(const plan::Write& write, DryRun dry_run) const;

  /// The name to record for whoever runs the command.
  [[nodiscard]] std::string user() const;

  /// Whether the lease shows that a controller leads; nothing if it cannot be read.
  [[nodiscard]] std::optional<bool> has_controller() const;
  [[nodiscard]] bool lacks_controller() const { return has_controller() == false; }

 private:
  Cluster(const Options& options, const kube::Config& config);

  std::unique_ptr<kube::Client> client_;
  std::string ns_;
  fleet::IdScheme ids_;
  api::ObjectRef lease_;
  std::optional<int> server_minor_;
};

/// From the files of --from, or else from the cluster.
[[nodiscard]] Result<Survey> survey(const Options& options, Scope scope = {});

/// Keeps a command's data until the program ends, since taking a large fleet apart costs a tenth of the run.
template <class T>
[[nodiscard]] T& until_exit(T value) {
  static T* volatile kept = nullptr;  // Still reachable, as far as a leak checker can tell.
  kept = new T(std::move(value));
  return *kept;
}

/// "cordoned node/n1", or "would cordon node/n1 (dry run)".
[[nodiscard]] std::string told(DryRun dry_run, std::string_view would, std::string_view did, std::string_view what);

/// Says which kinds the server refused, if any.
void warn_if_partial(const api::Provenance& provenance);

}  // namespace dray::cli
