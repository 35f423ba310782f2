#include "fleet/agent_pod.h"

#include "base/lookup.h"

namespace dray::fleet {

std::string why_agent_is_down(const Fleet& fleet, const std::string& node, const api::ObjectRef& pod,
                              const std::string& pod_uid) {
  if (const api::Node* known = find_in(fleet.nodes(), node); known && !known->ready) return "it is not ready";
  if (pod.name.empty() || fleet.is_forbidden(api::Kind::Pod)) return "";
  const api::Pod* found = find_in(fleet.pods(), pod);
  const bool exists = found && api::same_uid(found->meta.uid, pod_uid);
  if (exists && found->ready) return "";
  return fmt::format("its agent's pod {} is {}", pod.text(),
                     exists ? "not ready" : fmt::format("gone, or lacks the label {}", api::keys::agent));
}

}  // namespace dray::fleet
