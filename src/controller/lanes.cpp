#include "controller/lanes.h"

#include <algorithm>

#include "base/lookup.h"

namespace dray::controller {
namespace {

using namespace std::chrono_literals;

/// A write that changed nothing is never echoed.
constexpr Duration longest_wait_for_echo = 2s;
constexpr Duration first_retry = 50ms;
constexpr Duration longest_retry = 15s;
constexpr int conflicts_to_ignore = 4;

}  // namespace

std::optional<Time> Lanes::Closure::ends() const {
  if (earliest && !awaited.empty()) return *earliest + longest_wait_for_echo;
  return earliest;
}

void Lanes::begin(const Subject& subject, std::span<const plan::Write> writes) {
  Closure& closure = closed_[subject];
  for (const plan::Write& write : writes) closure.awaited.insert(plan::subject_of(write));
}

void Lanes::succeed(const Subject& subject, Time now) {
  closed_.at(subject).earliest = now;
  settle(subject);
}

bool Lanes::fail(const Subject& subject, const Error& error, Time now) {
  const int failures = ++failures_[subject];
  const Duration delay = first_retry * (1U << static_cast<unsigned>(std::min(failures - 1, 16)));
  closed_.at(subject) = {.earliest = now + std::min(delay, longest_retry)};
  const bool routine = error.fault == Fault::Conflict || error.fault == Fault::NotFound;
  return error.fault != Fault::Cancelled && failures > (routine ? conflicts_to_ignore : 0);
}

void Lanes::observe(const api::Update& update) {
  for (auto& [subject, closure] : closed_) {
    auto& awaited = closure.awaited;
    std::visit(Match{[&](const api::Object& object) { awaited.erase(api::id_of(object)); },
                     [&](const api::ObjectId& id) { awaited.erase(id); }, [](const api::Listing&) {}},
               update);
  }
}

std::vector<Subject> Lanes::reopen(Time now) {
  std::vector<Subject> reopened;
  for (const auto& [subject, closure] : closed_) {
    if (closure.ends().value_or(Time::max()) <= now) reopened.push_back(subject);
  }
  for (const Subject& subject : reopened) closed_.erase(subject);
  return reopened;
}

std::optional<Time> Lanes::next_reopening() const {
  std::optional<Time> next;
  for (const auto& [subject, closure] : closed_) keep_earliest(next, closure.ends());
  return next;
}

}  // namespace dray::controller
