#include "scheduler/device_matcher.h"

#include "base/lookup.h"
#include "base/text.h"
#include "scheduler/compared_texts.h"
#include "scheduler/node_index.h"
#include "scheduler/prediction.h"
#include "support/property.h"
#include "support/world.h"

namespace dray::test {
namespace {

using scheduler::DeviceMatch;

/// `@` stands for the driver's attributes.
std::string spelt_out(std::string_view selector) {
  return join(split(selector, '@'), "device.attributes['gpu.example.com']");
}

TEST(ComparedTexts, AreThoseThatOnlyMeetAnAttribute) {
  const std::vector<std::pair<std::string_view, std::string_view>> cases{
      {"@.id == 'a'", "a"},
      {R"(@["id"] != "a" && (@.rack == '\x62' || true))", "a,b"},
      {"@.id in ['a', 'b',]", "a,b"},
      {"@.id == 'a' + 'b'", ""},
      {"'b' + @.id == 'a'", ""},
      {"@.id.lowerAscii() == 'a'", ""},
      {"@.id in ['a', 'b' + 'c']", ""},
      {"device.driver == 'a'", ""},
      {"[{'attributes': {'d': {'id': 'a'}}}].all(device, (device.attributes.d.id == 'a'))", ""}};
  for (const auto& [selector, texts] : cases)
    EXPECT_EQ(join(scheduler::compared_texts_in(spelt_out(selector)), ",", &scheduler::ComparedText::value), texts)
        << selector;
}

std::string random_id() { return fmt::format("1.0.{}", pick(8)); }

api::Device with_random_attributes(api::Device device) {
  const std::string id = random_id();
  const std::array<api::Attribute, 5> ids{id, id, id, api::Version{id}, api::ScalarList{{id}}};
  device.attributes = {{pick(8) == 0 ? "other" : "id", pick_from(ids)}, {"rack", random_id()}, {"fast", pick(4) > 0}};
  return device;
}

/// Some nodes' pools are invalid, and some pools belong to no node.
World random_world() {
  World world;
  world.put(api::DeviceClass{.meta = {.name = "gpu"}, .selectors = by_cel("g.fast").filter.selectors});
  for (const std::string name : {"n0", "n1", "n2", "n3"}) {
    api::Slice published = slice(name, gpus(name, 1 + pick(3)));
    for (api::Device& device : published.spec.devices) device = with_random_attributes(device);
    if (pick(8) == 0) published.spec.devices.push_back(published.spec.devices.front());
    if (pick(12) == 0) {
      published.spec.node = {};
      published.spec.node_selection = api::NodeSelection::Other;
    }
    world.put(node(name), published);
  }
  return world;
}

api::DeviceRequest random_request() {
  constexpr std::array forms{"@.id == '{}'",
                             "@.id != '{}'",
                             "@.id in ['{}', '{}']",
                             "has(@.id) && @.id == '{}' || @.rack == '{}'",
                             "@.rack == '{}' && @.rack < '{}'",
                             "!(@.rack == '{}') ? @.id == '{}' : false",
                             "@.rack == '{}' + ''",
                             "@.rack == '(blank)' || @.rack == '{}'"};
  const std::string selector = fmt::format(fmt::runtime(pick_from(forms)), random_id(), random_id());
  return {.name = "gpu", .device_class = "gpu", .selectors = {{spelt_out(selector)}}, .count = 1};
}

scheduler::DeviceMatches evaluated_on_each(const api::DeviceRequest& request, const scheduler::Snapshot& snapshot) {
  scheduler::DeviceMatches matches;
  for (const scheduler::DeviceInfo& device : snapshot.devices()) {
    const bool is_in_class = device.passes(snapshot.fleet(), {.device_class = request.device_class}) == true;
    const Result<bool> passed = device.passes(snapshot.fleet(), {.selectors = request.selectors});
    DeviceMatch& match = matches.by_index.emplace_back(DeviceMatch::NotInClass);
    if (!is_in_class) continue;
    ++matches.in_class;
    match = passed == true ? DeviceMatch::Matches : DeviceMatch::NotSelected;
    if (!passed) match = DeviceMatch::SelectorError;
    if (passed != false) matches.candidates.push_back(&device);
  }
  return matches;
}

RC_GTEST_PROP(DeviceMatcher, AgreesWithAnEvaluationOnEachDevice, ()) {
  const World world = random_world();
  const scheduler::Snapshot snapshot(world.fleet, {}, world.now);
  for (int step = 0; step < 20; ++step) {
    const api::DeviceRequest request = random_request();
    RC_LOG() << request.selectors.front().expression << '\n';
    const scheduler::DeviceMatches expected = evaluated_on_each(request, snapshot);
    RC_ASSERT(snapshot.matcher().match(request) == expected);
    const scheduler::DeviceInfo& device = pick_from(snapshot.devices());
    RC_ASSERT(snapshot.matcher().has_candidate_among(request, {&device.index, 1}) ==
              contains(expected.candidates, &device));
  }
}

RC_GTEST_PROP(NodeIndex, LeavesOutOnlyNodesOnWhichTheAnswerIsAPlainNo, ()) {
  const World world = random_world();
  const scheduler::Snapshot snapshot(world.fleet, {}, world.now);
  const std::vector<std::string_view> names{"n2", "n0", "n3", "n1"};
  const scheduler::NodeIndex index(snapshot, names, std::identity{});
  for (int step = 0; step < 10; ++step) {
    std::array claims{scheduler::PendingClaim{.requests = {random_request()}}};
    if (pick(4) == 0) claims[0].requests[0].count.reset();
    const auto requests = scheduler::match_requests(claims, snapshot);
    const std::vector<std::size_t> places = index.places_for(requests);
    for (std::size_t place = 0; place < names.size(); ++place) {
      const api::Node tried = node(std::string(names.at(place)));
      scheduler::SearchBudget steps;
      RC_ASSERT(contains(places, place) ||
                predict(scheduler::NodeInfo::of(tried, snapshot, requests), steps).is_surely(scheduler::Fit::No));
    }
  }
}

}  // namespace
}  // namespace dray::test
