#pragma once

#include <cstdint>
#include <deque>
#include <functional>
#include <map>
#include <optional>
#include <vector>

#include "controller/runtime/writer.h"
#include "support/builders.h"

namespace dray::test {

/// Stores objects and takes the controllers' requests, and lets a test choose when each request is handled, when its
/// answer arrives, and when a watch reports the change.
class FakeApiServer final : public controller::Writer {
 public:
  enum class Outcome : std::uint8_t {
    Succeeds,
    Fails,
    /// The server makes the change, and the client gets an error.
    LosesAnswer,
  };

  void write(std::vector<api::Write> writes, controller::Priority priority, Done done) override;
  void evict(api::Eviction eviction, std::stop_token withdrawn, Done done) override;
  void record(const api::Event& /*event*/) override {}

  void store(api::Object object);
  void remove(const api::ObjectId& id);

  [[nodiscard]] const std::map<api::ObjectId, api::Object>& objects() const { return objects_; }
  template <class T>
  [[nodiscard]] std::vector<T> all() const {
    std::vector<T> found;
    for (const auto& [id, object] : objects_) {
      if (id.kind == T::kind) found.push_back(std::get<T>(object));
    }
    return found;
  }

  [[nodiscard]] std::size_t waiting_requests() const { return requests_.size(); }
  /// Not those that have been withdrawn.
  [[nodiscard]] std::vector<api::Eviction> waiting_evictions() const;
  /// "update ResourceSlice/x", "evict ml/train-0"
  [[nodiscard]] std::vector<std::string> describe_requests() const;
  void handle_request(std::size_t index, Outcome outcome);

  [[nodiscard]] std::size_t waiting_answers() const { return answers_.size(); }
  void deliver_answer(std::size_t index);

  /// The kinds whose watch is behind. Each reports its changes in order.
  [[nodiscard]] std::vector<api::Kind> lagging_kinds() const;
  [[nodiscard]] api::Update next_change(api::Kind kind);

  Time now = start_of_test;
  /// How many pods have been evicted.
  std::size_t evicted = 0;

 private:
  struct Request {
    std::vector<api::Write> writes;
    std::optional<api::Eviction> eviction;
    std::stop_token withdrawn;
    Done done;
  };

  [[nodiscard]] Result<> perform(const Request& request);
  [[nodiscard]] Result<> perform(const api::Write& write);
  [[nodiscard]] Result<> terminate(const api::ObjectRef& ref, const std::string& uid);
  /// The stored object, if it is still in the version that `meta` names.
  [[nodiscard]] Result<api::Object> unchanged(const api::ObjectId& id, const api::Meta& meta) const;

  std::map<api::ObjectId, api::Object> objects_;
  std::map<api::Kind, std::deque<api::Update>> changes_;
  std::vector<Request> requests_;
  std::vector<std::function<void()>> answers_;
  int version_ = 0;
};

}  // namespace dray::test
