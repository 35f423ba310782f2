#pragma once

#include <functional>

#include "kube/read.h"

namespace dray::kube {

/// Decodes the response to a watch into updates. The response may arrive in pieces that end anywhere.
class EventStream {
 public:
  /// Receives each event. A bookmark has no update, and an object that `keep` rejects is reported as deleted.
  using Handler = std::function<void(std::optional<api::Update> update, std::string resource_version)>;

  EventStream(api::Kind kind, Filter keep, Handler on_event)
      : kind_(kind), keep_(keep), on_event_(std::move(on_event)) {}

  /// Takes the next piece of the response. Fails at an ERROR event or an unreadable one, after which the watch must
  /// end.
  [[nodiscard]] Result<> feed(std::string_view data);

 private:
  [[nodiscard]] Result<> handle(std::string_view line) const;

  api::Kind kind_;
  Filter keep_;
  Handler on_event_;
  std::string unfinished_line_;
};

}  // namespace dray::kube
