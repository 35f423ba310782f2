#include "cli/output/command_notes.h"

#include <fmt/format.h>

#include "cli/output/console.h"
#include "explain/doctor/remedies.h"

namespace dray::cli {
namespace {

/// " --context prod"; empty if no flag chooses the cluster.
std::string flags_that_choose_cluster(const kube::ConfigFlags& config) {
  std::string flags;
  const auto add = [&](std::string_view flag, const std::string& value) {
    if (!value.empty()) flags += fmt::format(" {} {}", flag, explain::shell_word(value));
  };
  add("--kubeconfig", config.kubeconfig);
  add("--context", config.context);
  add("--cluster", config.cluster);
  add("--server", config.server);
  return flags;
}

}  // namespace

bool mentions_command(std::string_view text) {
  return text.contains("run: dray ") || text.contains("see: dray ") || text.contains("kubectl ");
}

bool chooses_cluster(const kube::ConfigFlags& config) { return !flags_that_choose_cluster(config).empty(); }

void note_flags_to_add(const kube::ConfigFlags& config) {
  if (!chooses_cluster(config)) return;
  print_note_once("note: so that the commands above act on this cluster, add to each:" +
                  flags_that_choose_cluster(config));
}

}  // namespace dray::cli
