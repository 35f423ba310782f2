#include "agent/plugins/stand_in.h"

#include <thread>

#include "agent/plugins/plugin_finder.h"
#include "agent/plugins/socket_file.h"
#include "base/text.h"
#include "telemetry/log.h"

namespace dray::agent {
namespace {

using takeover::Action;
using takeover::Outcome;

/// How long kubelet takes to deal with the end of a stream.
constexpr Duration stream_end_delay = std::chrono::milliseconds(50);
constexpr int most_proxy_registrations = 3;

constexpr telemetry::Counter actions_counter{"dray_guard_actions_total",
                                             "By action: stood_in, stood_aside, forwarded, handed_back or gave_up."};
constexpr telemetry::Counter lists_counter{"dray_plugin_lists_sent_total",
                                           "Lists of devices that the agent has sent kubelet in place of a plugin's."};

struct ActionReport {
  /// The label of dray_guard_actions_total; null if the outcome is only logged.
  const char* action;
  const char* message;
};

ActionReport report_of(Outcome outcome) {
  switch (outcome) {
    case Outcome::NoHealthyDevices:
      return {"stood_aside", "standing aside, since kubelet's checkpoint shows no healthy device"};
    case Outcome::PluginAlreadyBack:
      return {"stood_aside", "its plugin is back already"};
    case Outcome::DevicesOutdated:
      return {"stood_aside", "standing aside, since it is not known which devices were healthy before the restart"};
    case Outcome::KubeletStartedLongAgo:
      return {"stood_aside", "standing aside, since kubelet started too long ago"};
    case Outcome::HandedBack:
      return {"handed_back", "handed back to its plugin"};
    case Outcome::HandedBackWithoutDevices:
      return {"handed_back", "handed back to its plugin, though kubelet has shown the agent none of its devices"};
    case Outcome::LeftToUnidentifiedPlugin:
      return {"handed_back", "left to a plugin whose socket the agent could not identify"};
    case Outcome::GaveUp:
      return {"gave_up", "its plugin has not come back, so its devices are no longer offered"};
    case Outcome::PluginLost:
      return {nullptr, "its plugin has gone, so kubelet's calls wait for it"};
    case Outcome::LeftListInForce:
      return {nullptr, "kubelet keeps the list with the withheld devices, and calls the plugin until an agent is back"};
    case Outcome::FailedClosed:
      return {nullptr, "kubelet may hand out none of its devices until an agent is back"};
  }
  std::unreachable();
}

/// The link is relative, since kubelet may see the folder at another path than the agent does.
Result<> make_link(const std::filesystem::path& link, const std::filesystem::path& socket) {
  std::error_code error;
  std::filesystem::create_symlink(socket.filename(), link, error);
  if (error) return fail(Fault::Rejected, "cannot make {}: {}", link.native(), error.message());
  return {};
}

void remove_files_starting_with(const std::filesystem::path& start) {
  std::error_code error;
  for (std::filesystem::directory_iterator entry(start.parent_path(), error);
       !error && entry != std::filesystem::directory_iterator(); entry.increment(error)) {
    std::error_code vanished;
    if (entry->path().native().starts_with(start.native())) std::filesystem::remove(entry->path(), vanished);
  }
}

}  // namespace

StandIn::StandIn(std::filesystem::path folder, std::string resource, const KnownPlugin& plugin,
                 const ResourceView& view, SharedState& shared, const FolderWatch& watch)
    : folder_(std::move(folder)),
      resource_(std::move(resource)),
      shared_(shared),
      watch_(watch),
      registration_source_(shared, "guard-registration", "trying again"),
      socket_(plugin.socket),
      options_(plugin.options),
      ledger_(plugin.devices, view.order),
      view_(view) {}

takeover::Polled StandIn::observe(ResourceView view) {
  view_ = std::move(view);
  ledger_.set_order(view_.order);
  if (proxy_) proxy_->withhold(view_.order.withheld);
  if (view_.plugin) std::tie(socket_, options_) = std::tie(view_.plugin->socket, view_.plugin->options);
  const std::string stamp = view_.plugin ? stamp_of(folder_ / socket_).value_or(FileStamp{}).id : "";

  takeover::Polled poll = ledger_.compare(view_.allocatable, os::Steady::now());
  // Kubelet can write two checkpoints in the wrong order, and then needs a reason to write another.
  if (poll.order == takeover::Order::Met && view_.checkpointed && !is_list_accepted())
    poll.order = takeover::Order::Unmet;
  poll.is_plugin_up = view_.plugin.has_value();
  poll.is_plugin_new = poll.is_plugin_up && stamp != plugin_stamp_;
  poll.is_proxy_cut_off = is_cut_off_;
  plugin_stamp_ = stamp;
  return poll;
}

std::optional<takeover::Event> StandIn::perform(Action action) {
  switch (action) {
    case Action::RegisterProxy:
      if (const Result<> registered = register_proxy(); !registered) {
        proxy_.reset();
        count_action("stood_aside");
        proxy_error_ = registered.error().message;
        log::warn("{}: cannot stand in: {}", resource_, proxy_error_);
        return takeover::ProxyFailed{};
      }
      proxy_error_.clear();
      break;
    case Action::AdoptList:
      ledger_.adopt(view_.allocatable.value_or(ledger_.healthy()), os::Steady::now());
      break;
    case Action::SendList:
      send_list();
      break;
    case Action::HoldCalls:
      if (proxy_) proxy_->hold_calls();
      break;
    case Action::ForwardCalls:
      if (proxy_) proxy_->forward_to(folder_ / socket_, kubelet::ids_of(view_.allocatable.value_or(ledger_.healthy())));
      if (!proxy_ || !proxy_->is_busy()) return takeover::CallsPaused{};
      break;
    case Action::LeaveList:
      leave_list();
      break;
    case Action::UnregisterProxy:
      // The decoy saves the plugin's stream: NVIDIA's plugin would miss a health event, and AMD's would exit.
      kubelet::register_decoy(own_socket(".decoy"), resource_);
      stop_proxy();
      break;
    case Action::DropResource:
      stop_proxy();
      break;
    case Action::RegisterPlugin:
      if (registration_source_.report(register_socket(socket_, options_))) return takeover::PluginRegistered{};
      break;
    case Action::SearchSockets:
      break;
  }
  return std::nullopt;
}

void StandIn::report(Outcome outcome) {
  const ActionReport entry = report_of(outcome);
  if (entry.action) count_action(entry.action);
  log::info("{}: {}", resource_, entry.message);
}

void StandIn::count_action(const char* action, double times) {
  shared_.metrics.add(actions_counter, {{"resource", resource_}, {"action", action}}, times);
}

std::filesystem::path StandIn::own_socket(std::string_view suffix) const {
  return folder_ / fmt::format("{}{}{}", guard_socket_prefix, digest(resource_), suffix);
}

Result<std::filesystem::path> StandIn::register_socket(const std::filesystem::path& socket,
                                                       kubelet::PluginOptions options) const {
  auto link = own_socket(fmt::format("-{:x}", os::Steady::now().time_since_epoch().count()));
  DRAY_TRY(make_link(link, socket));
  const Result<> registered = kubelet::register_plugin(link, resource_, options);
  // Kubelet has connected by now, so it needs neither this link nor one that an earlier agent has left.
  remove_files_starting_with(registered ? own_socket("-") : link);
  DRAY_TRY(Result<>(registered));
  return link;
}

Result<> StandIn::register_proxy() {
  const bool is_new = !proxy_;
  if (is_new) {
    proxy_ = DRAY_TRY(kubelet::DevicePluginProxy::serve(own_socket(".sock"), [this] {
      is_cut_off_ = true;
      watch_.wake();
    }));
    proxy_->withhold(view_.order.withheld);
  }
  is_cut_off_ = false;
  // Preferences are how the proxy steers kubelet away from a withheld device while kubelet has the plugin's list.
  const kubelet::PluginOptions options{.needs_pre_start = options_.needs_pre_start, .has_preferences = true};
  proxy_->set_options(options, options_);
  auto link = register_socket(own_socket(".sock"), options);
  for (int attempt = 1; attempt < most_proxy_registrations && failed_with(link, Fault::Unavailable); ++attempt)
    link = register_socket(own_socket(".sock"), options);
  DRAY_TRY(std::move(link));
  if (is_new) {
    count_action("stood_in");
    log::info("{}: standing in with {}", resource_, counted(ledger_.offered().size(), "device"));
  }
  return {};
}

void StandIn::send_list() {
  if (!proxy_) return;
  const kubelet::HealthyDevices offered = ledger_.offered();
  kubelet::DeviceIds unhealthy = kubelet::ids_of(ledger_.healthy());
  unhealthy.insert(view_.known.begin(), view_.known.end());
  std::erase_if(unhealthy, [&](const std::string& id) { return offered.contains(id); });
  proxy_->send_list(offered, unhealthy);
  ledger_.note_sent(os::Steady::now());
  shared_.metrics.add(lists_counter, {{"resource", resource_}});
}

/// After the decoy, kubelet keeps its client of the proxy. That connects anew for its next call, to the same path.
void StandIn::leave_list() {
  if (const Result<> redirected = redirect_to_plugin(); redirected) {
    kubelet::register_decoy(own_socket(".decoy"), resource_);
  } else {
    log::warn("{}: {}", resource_, redirected.error().message);
  }
  stop_proxy();
}

Result<> StandIn::redirect_to_plugin() {
  // Kubelet must forget the proxy's preferences, since it fails a pod if the plugin does not serve that call.
  if (proxy_) proxy_->set_options(options_, options_);
  return make_link(DRAY_TRY(register_socket(own_socket(".sock"), options_)), socket_);
}

void StandIn::stop_proxy() {
  count_action("forwarded", static_cast<double>(proxy_ ? proxy_->forwarded() : 0));
  proxy_.reset();
  std::this_thread::sleep_for(stream_end_delay);
}

}  // namespace dray::agent
