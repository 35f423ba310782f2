#pragma once

#include "agent/plugins/takeover.h"
#include "kubelet/device_plugin.h"

namespace dray::agent {

/// Which of a resource's devices to withhold.
struct DeviceOrder {
  kubelet::DeviceIds withheld;
  /// Those of them to list as healthy for now, since kubelet would kill their pods when it admits those again.
  kubelet::DeviceIds spared;
};

/// Tells the plugin's lists of one resource from the proxy's, and works out the proxy's next. It is pure.
///
/// Both send their lists to kubelet, which shows the healthy devices of the latest. Whatever kubelet shows that the
/// proxy has not sent must therefore be the plugin's word.
class DeviceLedger {
 public:
  /// It starts as if the proxy had sent its list, which an earlier agent may have done.
  DeviceLedger(kubelet::HealthyDevices healthy, DeviceOrder order);

  void set_order(DeviceOrder order);
  [[nodiscard]] const DeviceOrder& order() const { return order_; }
  /// What the plugin last called healthy.
  [[nodiscard]] const kubelet::HealthyDevices& healthy() const { return healthy_; }
  /// What the proxy should list as healthy.
  [[nodiscard]] kubelet::HealthyDevices offered() const;
  /// Whether the proxy should list the device as unhealthy, whatever the plugin says.
  [[nodiscard]] bool holds_back(const std::string& id) const;

  /// The fields of a poll that concern devices. `shown` is nothing if kubelet does not answer.
  [[nodiscard]] takeover::Polled compare(const std::optional<kubelet::HealthyDevices>& shown,
                                         takeover::Instant now) const;
  /// Takes a list for the plugin's.
  void adopt(kubelet::HealthyDevices list, takeover::Instant now);
  /// Records that the proxy sends `offered()`.
  void note_sent(takeover::Instant now);

 private:
  /// A list of the proxy's that kubelet may still show, or be about to show.
  struct EarlierList {
    kubelet::DeviceIds ids;
    takeover::Instant expiry;
    /// A device has changed its health or been returned since, so a list like this one could be news from the plugin.
    bool is_outdated = false;
  };

  void replace_latest(kubelet::DeviceIds ids, takeover::Instant now);

  kubelet::HealthyDevices healthy_;
  DeviceOrder order_;
  /// The devices that have been withheld since the plugin's last list. Had the plugin called one of them unhealthy
  /// meanwhile, its list would have looked like the proxy's.
  kubelet::DeviceIds unverified_;
  /// The latest list that was sent or adopted.
  kubelet::DeviceIds latest_;
  bool is_latest_own_ = true;
  std::vector<EarlierList> earlier_;
};

}  // namespace dray::agent
