#pragma once

#include <deque>

#include "telemetry/web/connection.h"

namespace dray::telemetry::web {

/// Bounds the pages that are on their way to clients, in number and in memory.
class Scrapes {
 public:
  explicit Scrapes(std::size_t most_at_once) : most_at_once_(most_at_once) {}

  /// Whether another page can be sent now. To that end it closes a connection whose client has stopped reading.
  [[nodiscard]] bool make_room(Connections& connections, Instant now) const;
  /// The text of a page. Requests that overlap share one copy. Making a new copy closes the connections that still
  /// hold a much older one.
  [[nodiscard]] Result<Body> copy_of(const Pages::value_type& page, Connections& connections, Instant now);

 private:
  struct Copy {
    std::string path;
    Instant made;
    /// It expires once every client has received it.
    std::weak_ptr<const std::string> text;
  };

  [[nodiscard]] bool is_scraping(const Connection& connection) const;

  std::size_t most_at_once_;
  /// The oldest first.
  std::deque<Copy> copies_;
};

}  // namespace dray::telemetry::web
