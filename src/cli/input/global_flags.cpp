#include "cli/input/global_flags.h"

#include <charconv>

#include "base/flag_reader.h"
#include "base/lookup.h"
#include "base/text.h"
#include "cli/input/completers.h"
#include "cli/input/flag_values.h"

namespace dray::cli {
namespace {

Result<double> parse_rate(std::string_view text) {
  double rate = 0;
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), rate);
  if (error == std::errc{} && end == text.data() + text.size() && rate >= 0.01 && rate <= 1e6) return rate;
  return fail(Fault::BadInput, "\"{}\" is not a number from 0.01 to 1000000", text);
}

Result<int> parse_burst(std::string_view text) {
  if (const auto burst = parse_integer(text); burst && *burst >= 1 && *burst <= 1'000'000)
    return static_cast<int>(*burst);
  return fail(Fault::BadInput, "\"{}\" is not a whole number from 1 to 1000000", text);
}

Result<> set_request_timeout(kube::ClientOptions& client, std::string_view text) {
  client.timeout = DRAY_TRY(parse_timeout(text)).value_or(std::chrono::years(1));
  client.plugin_timeout = client.timeout;
  return {};
}

Result<> add_id_attributes(fleet::IdScheme& scheme, std::string_view text) {
  const auto sides = split(text, '=');
  const auto names = split(sides.back(), ',');
  if (sides.size() != 2 || names.size() > 2 || sides.front().empty() || contains(names, "")) {
    return fail(Fault::BadInput, "\"{}\" is not DRIVER=ID or DRIVER=ID,PARENT, such as gpu.example.com=serial", text);
  }
  fleet::IdAttributes attributes{.id = std::string(names.front())};
  if (names.size() == 2) attributes.parent_id = names.back();
  scheme.emplace(sides.front(), std::move(attributes));
  return {};
}

void declare_kubeconfig_flags(FlagSet& flags, kube::ConfigFlags& config) {
  flags
      .value("--kubeconfig", "FILE", "Use this kubeconfig instead of KUBECONFIG or ~/.kube/config",
             into(config.kubeconfig, non_empty))
      .completed_by(complete_files);
  flags.value("--context", "NAME", "Use this kubeconfig context", into(config.context, non_empty));
  flags.value("--cluster", "NAME", "Use this kubeconfig cluster instead of the context's",
              into(config.cluster, non_empty));
  flags.value("--user", "NAME", "Use this kubeconfig user instead of the context's", into(config.user, non_empty));
  flags.value("-s,--server", "URL", "The API server's address, instead of the kubeconfig's",
              into(config.server, non_empty));
  flags
      .value("--certificate-authority", "FILE",
             "Verify the API server with this authority, instead of the kubeconfig's",
             into(config.certificate_authority, non_empty))
      .completed_by(complete_files);
  flags.value("--token", "TOKEN", "A bearer token, instead of the kubeconfig's", into(config.token, non_empty));
  flags.value("--as", "USER", "Impersonate this user", into(config.as_user, non_empty));
  flags.value("--as-uid", "UID", "Impersonate this UID", into(config.as_uid, non_empty));
  flags.value("--as-group", "GROUP", "Impersonate this group; may be repeated", appending_to(config.as_groups));
}

}  // namespace

void GlobalFlags::declare(FlagSet& flags) {
  flags.group([&] { declare_kubeconfig_flags(flags, config); }).read_during_completion();
  flags
      .value("-n,--namespace", "NAME",
             "Where to find a pod or a claim; in lists of devices, show only this namespace's pods",
             into(ns, non_empty))
      .completed_by(complete_namespaces)
      .read_during_completion();
  flags.toggle("-A,--all-namespaces", "List users in all namespaces (the default)", all_namespaces);
  flags.value("--request-timeout", "DURATION",
              "Give up on one request (30s), or on a credential plugin, after this long",
              [this](const std::string& text) { return set_request_timeout(client, text); });
  flags.value("--kube-api-qps", "NUMBER", "Requests a second, at most (50)", into(client.qps, parse_rate));
  flags.value("--kube-api-burst", "NUMBER", "Requests at once, at most (100)", into(client.burst, parse_burst));
  flags
      .value("--id-attribute", "DRIVER=ID[,PARENT]",
             "The attributes with a driver's hardware IDs, instead of those that dray knows; may be repeated",
             [this](const std::string& text) { return add_id_attributes(ids, text); })
      .read_during_completion();
  flags.value("--leader-elect-namespace", "NAME", "Where the controller's lease is (kube-system)",
              into(lease.ns, non_empty));
}

Result<> GlobalFlags::finish(const os::Environment& environment) {
  if (all_namespaces) ns.reset();
  const std::string configured = environment["DRAY_ID_ATTRIBUTES"];
  for (const std::string_view entry : split(configured, ' ')) {
    if (!entry.empty()) DRAY_TRY(within("DRAY_ID_ATTRIBUTES", add_id_attributes(ids, entry)));
  }
  if (!config.as_groups.empty() && config.as_user.empty()) return fail(Fault::BadInput, "--as-group needs --as");
  return {};
}

}  // namespace dray::cli
