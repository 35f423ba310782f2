#include "cli/cluster/missing_crds.h"

#include <array>
#include <vector>

namespace dray::cli {

bool lacks_crd(const Cluster& cluster, api::Kind kind) {
  return failed_with(cluster.client().version_of(kind), Fault::NotServed);
}

std::string no_crd_for(api::Kind kind) {
  return fmt::format("the cluster has no CRD {}.{}", api::info(kind).plural, api::info(kind).group);
}

Result<HistorySnapshot> read_with_histories(const GlobalFlags& global, std::span<const std::string> from,
                                            std::span<const api::Kind> kinds) {
  constexpr std::array history_kinds{api::Kind::HealthReport, api::Kind::CardHistory};
  std::vector<api::Kind> all(kinds.begin(), kinds.end());
  all.insert(all.end(), history_kinds.begin(), history_kinds.end());
  if (!from.empty()) return HistorySnapshot{DRAY_TRY(read_snapshot(global, from, {all}))};

  const Cluster cluster = DRAY_TRY(Cluster::connect(global));
  HistorySnapshot read{DRAY_TRY(cluster.read_permitted({all}))};
  for (const api::Kind kind : history_kinds) {
    if (lacks_crd(cluster, kind)) read.missing_crds.insert(kind);
  }
  return read;
}

}  // namespace dray::cli
