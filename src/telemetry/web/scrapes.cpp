#include "telemetry/web/scrapes.h"

#include <algorithm>

namespace dray::telemetry::web {
namespace {

/// A client that takes no byte for this long loses its place to one that waits.
constexpr Duration longest_stall = std::chrono::milliseconds(500);
/// A copy of a page is given to further clients for this long. So a client has at least `most_copies` times this long
/// before newer copies displace its own.
constexpr Duration sharing_time = std::chrono::seconds(1);
constexpr std::ptrdiff_t most_copies = 2;

}  // namespace

bool Scrapes::is_scraping(const Connection& connection) const {
  return connection.body() &&
         std::ranges::any_of(copies_, [&](const Copy& copy) { return copy.text.lock() == connection.body(); });
}

bool Scrapes::make_room(Connections& connections, Instant now) const {
  const auto scraping = those_of(connections, std::bind_front(&Scrapes::is_scraping, this));
  if (scraping.size() < most_at_once_) return true;
  Connection* slowest = std::ranges::min(scraping, {}, &Connection::last_progress);
  if (now - slowest->last_progress() < longest_stall) return false;
  slowest->close();
  return true;
}

Result<Body> Scrapes::copy_of(const Pages::value_type& page, Connections& connections, Instant now) {
  const std::string& path = page.first;
  std::erase_if(copies_, [](const Copy& copy) { return copy.text.expired(); });
  for (const Copy& copy : copies_) {
    if (copy.path == path && now - copy.made < sharing_time) return copy.text.lock();
  }
  if (std::ranges::count(copies_, path, &Copy::path) >= most_copies) {
    const Body oldest = std::ranges::find(copies_, path, &Copy::path)->text.lock();
    for (Connection& connection : connections) {
      if (connection.body() == oldest) connection.close();
    }
  }
  Body text = std::make_shared<const std::string>(DRAY_TRY(page.second()));
  copies_.push_back({.path = path, .made = now, .text = text});
  return text;
}

}  // namespace dray::telemetry::web
