#pragma once

#include "os/clock.h"
#include "telemetry/web/config.h"
#include "telemetry/web/tls.h"

namespace dray::telemetry::web {

/// The configuration in force. It follows changes of its file, and of the certificates that the file names.
class LiveConfig {
 public:
  /// An empty path gives a configuration that protects nothing.
  [[nodiscard]] static Result<LiveConfig> load(const std::filesystem::path& file);

  /// Reads the files again, at most once a second. While they are wrong, the last good configuration stays in force.
  void refresh(os::Steady::time_point now);

  [[nodiscard]] const Config& get() const { return config_; }
  /// Null without TLS. It is another object after each change to the certificates or to the rules for them.
  [[nodiscard]] const std::shared_ptr<const TlsContext>& tls() const { return tls_; }

 private:
  [[nodiscard]] Result<> read();

  std::filesystem::path file_;
  Config config_;
  std::shared_ptr<const TlsContext> tls_;
  os::Steady::time_point next_read_;
  std::string logged_problem_;
};

}  // namespace dray::telemetry::web
