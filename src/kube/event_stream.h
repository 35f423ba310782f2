#pragma once

#include <functional>

#include "kube/read.h"

namespace dray::kube {

/// Turns the body of one watch into updates, however it is cut into pieces.
class EventStream {
 public:
  /// `on_event` gets no update for a bookmark. An object that is not to be kept is reported as gone.
  using Handler = std::function<void(std::optional<api::Update> update, std::string resource_version)>;

  EventStream(api::Kind kind, Filter keep, Handler on_event)
      : kind_(kind), keep_(keep), on_event_(std::move(on_event)) {}

  /// Fails at an ERROR event, or one that cannot be read. The stream is then of no more use.
  [[nodiscard]] Result<> feed(std::string_view data);

 private:
  [[nodiscard]] Result<> handle(std::string_view line) const;

  api::Kind kind_;
  Filter keep_;
  Handler on_event_;
  std::string unfinished_line_;
};

}  // namespace dray::kube
