#include "telemetry/web/live_config.h"

#include "telemetry/log.h"

namespace dray::telemetry::web {
namespace {

/// A file that is read while it is being written can look like one that asks for less.
Result<> check_nothing_is_turned_off(const Config& before, const Config& after) {
  const auto refuse = [](std::string_view what) {
    return fail(Fault::BadInput, "turning off {} takes a restart", what);
  };
  if (before.tls && !after.tls) return refuse("TLS");
  if (before.requires_certificate() && !after.requires_certificate()) return refuse("client certificates");
  if (before.verifies_certificates() && !after.verifies_certificates())
    return refuse("the verification of client certificates");
  if (before.tls && after.tls) {
    if (before.tls->client_ca.is_given() && !after.tls->client_ca.is_given()) return refuse("the client CA");
    if (!before.tls->client_names.empty() && after.tls->client_names.empty()) return refuse("client_allowed_sans");
  }
  if (!before.users.empty() && after.users.empty()) return refuse("passwords");
  return {};
}

}  // namespace

Result<LiveConfig> LiveConfig::load(const std::filesystem::path& file) {
  LiveConfig live;
  live.file_ = file;
  if (file.empty()) return live;
  if (const Result<> result = live.read(); !result) return fail(Fault::BadInput, "{}", result.error().message);
  const Config& config = live.config_;
  if (!config.tls && config.users.empty()) log::warn("{} asks for neither TLS nor passwords", file.string());
  if (config.has_empty_user_list)
    log::warn("{} has no user under basic_auth_users, so no password is asked for", file.string());
  if (!config.tls && !config.users.empty())
    log::warn("{} has no TLS, so passwords are sent in the clear", file.string());
  return live;
}

Result<> LiveConfig::read() {
  Config config = DRAY_TRY(read_config(file_));
  DRAY_TRY(within(file_.string(), check_nothing_is_turned_off(config_, config)));
  if (config.tls && config.tls != config_.tls) tls_ = DRAY_TRY(within(file_.string(), TlsContext::make(*config.tls)));
  config_ = std::move(config);
  return {};
}

void LiveConfig::refresh(os::Steady::time_point now) {
  if (file_.empty() || now < next_read_) return;
  next_read_ = now + std::chrono::seconds(1);
  const Config before = config_;
  const Result<> result = read();
  const std::string problem = result ? "" : result.error().message;
  if (!result && problem != logged_problem_) log::warn("the last good web configuration stays in force: {}", problem);
  logged_problem_ = problem;
  if (config_ != before) log::info("{} or a file that it names has changed, and is now in force", file_.string());
}

}  // namespace dray::telemetry::web
