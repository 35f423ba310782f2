#include "unit/controller/fake_api_server.h"

#include "base/lookup.h"
#include "support/world.h"

namespace dray::test {
namespace {

template <class T>
T take(std::vector<T>& items, std::size_t index) {
  T taken = std::move(items.at(index));
  items.erase(items.begin() + static_cast<std::ptrdiff_t>(index));
  return taken;
}

const api::Meta& version_named_by(const api::Write& write) {
  return *std::visit(
      Match{[](const api::Put& put) { return &api::meta_of(put.object); },
            [](const api::MergePatch& patch) { return &api::meta_of(patch.from); },
            [](const api::EditNode& edit) { return &edit.from.meta; },
            [](const api::SetPodDeadline& set) { return &set.pod; },
            [](const api::RemoveDriver& remove) { return &remove.pod; }, [](const auto& other) { return &other.meta; }},
      write);
}

void set_spec(api::Object& object, const api::Object& to) {
  if (auto* report = std::get_if<api::PluginReport>(&object)) {
    report->spec = std::get<api::PluginReport>(to).spec;
    ++report->meta.generation;
  } else {
    object = to;
  }
}

void set_status(api::Object& object, const api::SetStatus& set) {
  std::visit(Match{[&](const api::DeviceTaintStatus& status) { std::get<api::DeviceTaint>(object).status = status; },
                   [&](const api::PatchStatus& status) { std::get<api::Patch>(object).status = status; },
                   [&](const api::PluginReportStatus& status) { std::get<api::PluginReport>(object).status = status; },
                   [&](const api::RepairStatus& status) { std::get<api::Repair>(object).status = status; },
                   [&](const api::UpgradeStatus& status) { std::get<api::Upgrade>(object).status = status; }},
             set.status);
}

}  // namespace

void FakeApiServer::write(std::vector<api::Write> writes, controller::Priority /*priority*/, Done done) {
  requests_.push_back({.writes = std::move(writes), .done = std::move(done)});
}

void FakeApiServer::evict(api::Eviction eviction, std::stop_token withdrawn, Done done) {
  requests_.push_back({.eviction = std::move(eviction), .withdrawn = std::move(withdrawn), .done = std::move(done)});
}

void FakeApiServer::store(api::Object object) {
  std::visit([&](auto& typed) { typed.meta.resource_version = std::to_string(++version_); }, object);
  changes_[api::kind_of(object)].emplace_back(object);
  const api::ObjectId id = api::id_of(object);
  objects_.insert_or_assign(id, std::move(object));
}

void FakeApiServer::remove(const api::ObjectId& id) {
  if (!objects_.contains(id)) return;
  changes_[id.kind].emplace_back(id);
  objects_.erase(id);
}

std::vector<api::Eviction> FakeApiServer::waiting_evictions() const {
  std::vector<api::Eviction> evictions;
  for (const Request& request : requests_) {
    if (request.eviction && !request.withdrawn.stop_requested()) evictions.push_back(*request.eviction);
  }
  return evictions;
}

std::vector<std::string> FakeApiServer::describe_requests() const {
  std::vector<std::string> lines;
  for (const Request& request : requests_) {
    if (request.eviction) lines.push_back("evict " + request.eviction->pod.text());
    for (const api::Write& write : request.writes) lines.push_back(api::describe(write));
  }
  return lines;
}

void FakeApiServer::handle_request(std::size_t index, Outcome outcome) {
  const Request request = take(requests_, index);
  if (request.withdrawn.stop_requested()) return;
  Result<> result = outcome == Outcome::Fails ? Result<>{} : perform(request);
  if (outcome != Outcome::Succeeds) result = fail(Fault::Unavailable, "503 Service Unavailable");
  answers_.emplace_back([done = request.done, result] { done(result); });
}

void FakeApiServer::deliver_answer(std::size_t index) { take(answers_, index)(); }

std::vector<api::Kind> FakeApiServer::lagging_kinds() const {
  std::vector<api::Kind> kinds;
  for (const auto& [kind, changes] : changes_) {
    if (!changes.empty()) kinds.push_back(kind);
  }
  return kinds;
}

api::Update FakeApiServer::next_change(api::Kind kind) {
  api::Update update = std::move(changes_.at(kind).front());
  changes_.at(kind).pop_front();
  return update;
}

Result<> FakeApiServer::perform(const Request& request) {
  if (request.eviction) {
    DRAY_TRY(terminate(request.eviction->pod, request.eviction->uid));
    ++evicted;
  }
  for (const api::Write& write : request.writes) DRAY_TRY(perform(write));
  return {};
}

Result<> FakeApiServer::perform(const api::Write& write) {
  const api::ObjectId id = api::target_of(write);
  const api::Meta& meta = version_named_by(write);
  if (const auto* put = std::get_if<api::Put>(&write); put && meta.resource_version.empty()) {
    if (objects_.contains(id)) return fail(Fault::Conflict, "{} already exists", id.text());
    store(put->object);
    return {};
  }
  if (std::holds_alternative<api::RemoveDriver>(write)) return terminate(id.ref, meta.uid);
  if (std::holds_alternative<api::Remove>(write) && !objects_.contains(id)) return {};

  api::Object object = DRAY_TRY(unchanged(id, meta));
  std::visit(
      Match{[&](const api::Put& put) { object = put.object; },
            [&](const api::MergePatch& patch) { set_spec(object, patch.to); },
            [&](const api::EditNode& edit) { object = edit.to; },
            [&](const api::SetStatus& set) { set_status(object, set); },
            [&](const api::SetNodeTaints& set) { std::get<api::Node>(object).taints = set.taints; },
            [&](const api::SetGpuHealth& set) { std::get<api::Node>(object).gpu_health = set.condition; },
            [&](const api::SetPodDeadline& set) { object = with_deadline(std::get<api::Pod>(object), set.deadline); },
            [](const auto& /*removal*/) {}},
      write);
  std::holds_alternative<api::Remove>(write) ? remove(id) : store(std::move(object));
  return {};
}

Result<> FakeApiServer::terminate(const api::ObjectRef& ref, const std::string& uid) {
  const api::Object* stored = find_in(objects_, api::ObjectId{api::Kind::Pod, ref});
  if (!stored || api::meta_of(*stored).uid != uid) return fail(Fault::NotFound, "pod {} not found", ref.text());
  api::Pod pod = std::get<api::Pod>(*stored);
  if (pod.meta.deleting) return {};
  pod.meta.deleting = whole_seconds(now) + std::chrono::seconds(30);
  store(std::move(pod));
  return {};
}

Result<api::Object> FakeApiServer::unchanged(const api::ObjectId& id, const api::Meta& meta) const {
  const api::Object* stored = find_in(objects_, id);
  if (!stored) return fail(Fault::NotFound, "{} not found", id.text());
  if (api::meta_of(*stored).resource_version != meta.resource_version)
    return fail(Fault::Conflict, "{} has been modified", id.text());
  return *stored;
}

}  // namespace dray::test
