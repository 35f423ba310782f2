// Faults that a real API server will not produce on demand.

#include <deque>
#include <thread>

#include <httplib.h>

#include "base/lookup.h"
#include "fleet/fleet.h"
#include "kube/read.h"
#include "kube/unreadable.h"
#include "kube/watch.h"
#include "kube/write.h"
#include "os/clock.h"
#include "support/process.h"
#include "support/testing.h"

namespace dray::test {
namespace {

struct Reply {
  int status = 200;
  std::string body;
  httplib::Headers headers;
  /// Sends the body a byte at a time, and then goes silent.
  bool stalls = false;
};

std::string node_json(std::string_view name, int version) {
  return fmt::format(R"({{"metadata":{{"name":"{}","resourceVersion":"{}"}}}})", name, version);
}

Reply page(std::string_view items, int version, std::string_view next = "") {
  return {.body = fmt::format(R"({{"metadata":{{"resourceVersion":"{}","continue":"{}"}},"items":[{}]}})", version,
                              next, items)};
}

std::string event(std::string_view type, std::string_view object) {
  return fmt::format("{{\"type\":\"{}\",\"object\":{}}}\n", type, object);
}

/// Answers requests with the replies of a script, in order, and stalls once that has run out.
class ScriptedServer : public testing::Test {
 protected:
  void SetUp() override {
    const auto answer = [this](const httplib::Request& request, httplib::Response& response) {
      respond(request, response);
    };
    server_.Get(".*", answer).Post(".*", answer).Patch(".*", answer).Delete(".*", answer);
    config.endpoint.url = fmt::format("http://127.0.0.1:{}", server_.bind_to_any_port("127.0.0.1"));
    server_.set_keep_alive_max_count(1);
    thread_ = std::jthread([this] { server_.listen_after_bind(); });
    ASSERT_TRUE(eventually([&] { return server_.is_running(); }));
  }

  void TearDown() override { server_.stop(); }

  std::vector<std::string> requests() {
    const std::scoped_lock lock(mutex_);
    return requests_;
  }

  std::string last_header(const std::string& name) {
    const std::scoped_lock lock(mutex_);
    const std::string* value = find_in(last_headers_, name);
    return value ? *value : "";
  }

  /// Adds replies to the script after the server has begun to answer.
  void extend_script(std::initializer_list<Reply> replies) {
    const std::scoped_lock lock(mutex_);
    script.insert(script.end(), replies);
  }

  std::vector<std::string> watch_nodes(bool omits_unchanged = false) {
    return watch_script(api::Kind::Node, {.omits_unchanged = omits_unchanged, .delivers_forbidden = true});
  }

  /// What a watch delivers until the script has run out.
  std::vector<std::string> watch_script(api::Kind kind, kube::WatchOptions options) {
    options.lifetime = 0s;
    options.grace = 500ms;
    options.first_retry = 1ms;
    const std::size_t replies = requests().size() + script.size();
    std::vector<std::string> seen;
    kube::Client client(config, {});
    const kube::WatchHandlers handlers{
        .on_update =
            [&](const api::Update& update) {
              seen.push_back(
                  std::visit(Match{[](const api::Object& object) { return "put " + api::meta_of(object).name; },
                                   [](const api::ObjectId& id) { return "drop " + id.ref.name; },
                                   [](const api::Listing& all) {
                                     return all.is_forbidden ? "forbidden" : fmt::format("list {}", all.objects.size());
                                   }},
                             update));
            },
        .on_health =
            [&](const kube::WatchHealth& health) { problems += health.problem ? health.problem->message : ""; }};
    {
      const std::jthread watcher(
          [&](const std::stop_token& stop) { kube::watch(client, kind, handlers, options, stop); });
      EXPECT_TRUE(eventually([&] { return requests().size() > replies; }));
    }
    return seen;
  }

  kube::Config config;
  std::deque<Reply> script;
  std::string problems;

 private:
  void respond(const httplib::Request& request, httplib::Response& response) {
    const std::scoped_lock lock(mutex_);
    requests_.push_back(request.target + " " + request.get_header_value("Authorization"));
    last_headers_ = request.headers;
    const Reply reply = script.empty() ? Reply{.stalls = true} : script.front();
    if (!script.empty()) script.pop_front();
    response.status = reply.status;
    response.headers = reply.headers;
    if (!reply.stalls) return response.set_content(reply.body, "application/json");
    // Not as JSON, which this server would compress and so hold back.
    response.set_chunked_content_provider("application/octet-stream",
                                          [reply](std::size_t sent, httplib::DataSink& sink) {
                                            if (sent < reply.body.size()) return sink.write(&reply.body[sent], 1);
                                            std::this_thread::sleep_for(10ms);
                                            return true;
                                          });
  }

  httplib::Server server_;
  std::jthread thread_;
  std::mutex mutex_;
  std::vector<std::string> requests_;
  httplib::Headers last_headers_;
};

TEST_F(ScriptedServer, ABusyServerIsAskedAgainButNotForEver) {
  const Reply busy{.status = 429, .body = R"({"message":"too many requests"})", .headers = {{"Retry-After", "0"}}};
  script = {busy, {.status = 503, .headers = {{"Retry-After", "0"}}}, {.body = "done"}};
  kube::Client client(config, {});
  EXPECT_EQ(must(client.send({.path = "/x"})), "done");
  script.assign(6, busy);
  EXPECT_EQ(error_of(client.send({.path = "/x"})), "too many requests");
}

TEST_F(ScriptedServer, RetryAfterIsWaitedOut) {
  script = {{.status = 429, .headers = {{"Retry-After", "1"}}}, {}};
  const auto start = os::Steady::now();
  must(kube::Client(config, {}).send({.path = "/x"}));
  EXPECT_GE(os::Steady::now() - start, 1s);
}

TEST_F(ScriptedServer, AnEvictionIsNeverRepeatedBehindThePlansBack) {
  script = {{.status = 429, .headers = {{"Retry-After", "0"}}}};
  kube::Client client(config, {});
  EXPECT_TRUE(failed_with(kube::evict(client, {.pod = {"ml", "a"}}, {}, {}), Fault::Throttled));
  const std::stop_source withdrawal;
  withdrawal.request_stop();
  EXPECT_TRUE(failed_with(kube::evict(client, {.pod = {"ml", "a"}}, withdrawal.get_token(), {}), Fault::Cancelled));
  EXPECT_THAT(requests(), SizeIs(1));
}

TEST_F(ScriptedServer, AnEvictionThatIsWithdrawnWhileItWaitsItsTurnIsNotSent) {
  script = {{}, {}};
  kube::Client client(config, {.qps = 0.5, .burst = 1});
  must(kube::evict(client, {.pod = {"ml", "a"}}, {}, {}));
  const std::stop_source withdrawal;
  const std::jthread withdrawer([&] {
    std::this_thread::sleep_for(100ms);
    withdrawal.request_stop();
  });
  EXPECT_TRUE(failed_with(kube::evict(client, {.pod = {"ml", "b"}}, withdrawal.get_token(), {}), Fault::Cancelled));
  EXPECT_THAT(requests(), SizeIs(1));
}

TEST_F(ScriptedServer, ARotatedTokenIsPickedUp) {
  Scratch files;
  config.identity.token.file = files.write("token", "old");
  script = {{}, {.status = 401}, {}};
  kube::Client client(config, {});
  must(client.send({.path = "/x"}));
  files.write("token", "new\n");
  must(client.send({.path = "/x"}));
  EXPECT_THAT(requests(), ElementsAre("/x Bearer old", "/x Bearer old", "/x Bearer new"));
}

TEST_F(ScriptedServer, EachWarningIsShownOnce) {
  script.assign(2, {.headers = {{"Warning", R"(299 - "field \"x\" is deprecated")"}}});
  std::vector<std::string> warnings;
  kube::Client client(config, {.on_warning = [&](std::string_view text) { warnings.emplace_back(text); }});
  for (int i = 0; i < 2; ++i) must(client.send({.path = "/x"}));
  EXPECT_THAT(warnings, ElementsAre("field \"x\" is deprecated"));
}

TEST_F(ScriptedServer, ASilentServerTimesOut) {
  EXPECT_THAT(error_of(kube::Client(config, {.timeout = 100ms}).send({.path = "/x"})),
              HasSubstr("did not answer for 100ms"));
}

TEST_F(ScriptedServer, AListThatExpiresBetweenPagesStartsOver) {
  script = {
      page(node_json("stale", 1), 1, "a+b"), {.status = 410}, page(node_json("a", 2) + "," + node_json("b", 2), 2)};
  kube::Client client(config, {});
  EXPECT_THAT(must(kube::list(client, {.kind = api::Kind::Node})).objects, SizeIs(2));
  EXPECT_THAT(requests().at(1), HasSubstr("continue=a%2Bb"));
}

TEST_F(ScriptedServer, CompressionIsAskedForUnlessItIsDisabled) {
  script = {{.body = "1"}, {.body = "2"}};
  must(kube::Client(config, {}).send({.path = "/x"}));
  EXPECT_EQ(last_header("Accept-Encoding"), "gzip");
  config.endpoint.disables_compression = true;
  must(kube::Client(config, {}).send({.path = "/x"}));
  EXPECT_EQ(last_header("Accept-Encoding"), "");
}

TEST_F(ScriptedServer, ABrokenPageIsAnErrorAndNeverAShorterList) {
  const std::string whole = page(node_json("a", 1) + "," + node_json("b", 1), 1).body;
  const std::vector<std::pair<std::string, std::string>> pages{
      {whole.substr(0, whole.find(R"("b")")), "cannot read the server's nodes"},
      {whole + whole, "text after the list"},
      {R"({"metadata": {"resourceVersion": "1"}, "items": {}})", "items"},
      {page(node_json("a", 1) + R"(,{"metadata": 7})", 1).body, "items[1]"}};
  for (const auto& [body, cause] : pages) script.push_back({.body = body});
  kube::Client client(config, {});
  for (const auto& [body, cause] : pages) {
    const auto listed = kube::list(client, {.kind = api::Kind::Node});
    ASSERT_FALSE(listed) << body;
    EXPECT_THAT(listed.error().message, HasSubstr(cause));
  }
}

TEST_F(ScriptedServer, EachResourceGetsItsOwnBestVersion) {
  script = {{.body = R"({"versions":[{"version":"v1beta1"},{"version":"v1beta2"},{"version":"v1alpha3"}]})"},
            {.body = R"({"resources":[{"name":"resourceslices"},{"name":"resourceclaims"}]})"},
            {.body = R"({"resources":[{"name":"resourceslices"}]})"},
            {.body = R"({"resources":[{"name":"devicetaintrules"}]})"}};
  kube::Client client(config, {});
  EXPECT_EQ(must(client.version_of(api::Kind::Slice)), "v1beta2");
  EXPECT_EQ(must(client.version_of(api::Kind::Claim)), "v1beta1");
  EXPECT_EQ(must(client.version_of(api::Kind::Rule)), "v1alpha3");
  EXPECT_TRUE(failed_with(client.version_of(api::Kind::DeviceClass), Fault::NotServed));
}

TEST_F(ScriptedServer, AStalledWatchResumesFromItsBookmark) {
  script = {page("", 1),
            {.body = event("ADDED", node_json("a", 2)) + event("BOOKMARK", R"({"metadata":{"resourceVersion":"9"}})") +
                     "{\"ty",
             .stalls = true},
            {.body = event("DELETED", node_json("a", 10))}};
  EXPECT_THAT(watch_nodes(), ElementsAre("list 0", "put a", "drop a"));
  EXPECT_THAT(requests().at(2), HasSubstr("resourceVersion=9 "));
  EXPECT_THAT(problems, HasSubstr("did not answer"));
}

TEST_F(ScriptedServer, AWatchListsAgainAfter410OrGarbage) {
  script = {page("", 1),
            {.status = 410},
            page("", 2),
            {.body = event("ERROR", R"({"code":410,"message":"too old"})"), .stalls = true},
            page("", 3),
            {.body = "<html>\n"},
            page(node_json("a", 4), 4)};
  EXPECT_THAT(watch_nodes(), ElementsAre("list 0", "list 0", "list 0", "list 1"));
  EXPECT_THAT(problems, HasSubstr("too old"));
}

TEST_F(ScriptedServer, ARelistCanOmitWhatHasNotChanged) {
  script = {page(node_json("a", 1) + "," + node_json("b", 1), 1),
            {.body = event("MODIFIED", node_json("b", 2)) + event("ERROR", R"({"code":410})")},
            page(node_json("a", 3) + "," + node_json("b", 2), 3)};
  EXPECT_THAT(watch_nodes(true), ElementsAre("list 2", "put b", "list 1"));

  fleet::Fleet fleet;
  fleet.apply({api::Node{{.name = "a"}}, api::Node{{.name = "b"}}, api::Node{{.name = "gone"}}});
  fleet.apply({api::Listing{api::Kind::Node, {api::Node{{.name = "a"}}}, {{"", "b"}}}});
  EXPECT_THAT(fleet.nodes(), ElementsAre(testing::Key("a"), testing::Key("b")));
}

TEST_F(ScriptedServer, AKindThatIsForbiddenForAWhileIsDeliveredWholeAgain) {
  const Reply forbidden{.status = 403};
  script = {page(node_json("a", 1), 1), forbidden, forbidden, page(node_json("a", 1), 1), forbidden};
  EXPECT_THAT(watch_nodes(true), ElementsAre("list 1", "forbidden", "list 1", "forbidden"));
}

TEST_F(ScriptedServer, AnObjectThatCannotBeDecodedDoesNotEndAListOrAWatch) {
  const std::string odd = R"({"metadata": {"name": "odd", "resourceVersion": "2"}, "spec": {"taints": 3}})";
  script = {page(odd + "," + node_json("a", 1), 1),
            {.body = event("MODIFIED", odd) + event("ADDED", node_json("b", 3)) + event("DELETED", odd)}};
  EXPECT_THAT(watch_nodes(), ElementsAre("list 2", "put odd", "put b", "drop odd"));
  EXPECT_THAT(problems, Not(HasSubstr("cannot read")));
}

TEST_F(ScriptedServer, NoObjectIsDroppedUnlessTheCallerAsks) {
  // The fleet has no use for a finished pod without devices, but that is not for the client to decide.
  const auto pod = [](std::string_view name) {
    return fmt::format(
        R"({{"metadata": {{"namespace": "ml", "name": "{}", "resourceVersion": "2"}}, "status": {{"phase": "Succeeded"}}}})",
        name);
  };
  const kube::Filter only_b = [](const api::Object& object) { return api::meta_of(object).name == "b"; };
  const Reply listing = page(pod("a") + "," + pod("b"), 1);
  const Reply events{.body = event("MODIFIED", pod("a")) + event("MODIFIED", pod("b"))};

  script = {listing, events};
  EXPECT_THAT(watch_script(api::Kind::Pod, {}), ElementsAre("list 2", "put a", "put b"));
  extend_script({listing, events});
  EXPECT_THAT(watch_script(api::Kind::Pod, {.keep = only_b}), ElementsAre("list 1", "drop a", "put b"));

  extend_script({listing, listing});
  kube::Client client(config, {});
  EXPECT_THAT(must(kube::list(client, {.kind = api::Kind::Pod})).objects, SizeIs(2));
  EXPECT_THAT(must(kube::list(client, {.kind = api::Kind::Pod, .keep = only_b})).objects, SizeIs(1));
}

TEST(UnreadableObjects, AreReportedOnceAndCountedUntilDeletedOrCorrected) {
  using api::Kind;
  const auto odd = [](const char* name, const char* problem = "spec: expected an object") {
    return api::Object(api::Unreadable{.kind = Kind::Node, .meta = {.name = name}, .problem = problem});
  };
  kube::UnreadableObjects known;
  EXPECT_THAT(known.observe(api::Listing{Kind::Node, {odd("a"), odd("b"), odd("c"), odd("d")}}), SizeIs(4));
  EXPECT_THAT(known.observe(odd("a")), IsEmpty());
  EXPECT_THAT(known.observe(odd("a", "another problem")), SizeIs(1));
  EXPECT_THAT(known.observe(api::Listing{Kind::Pod}), IsEmpty());
  EXPECT_EQ(known.count(Kind::Node), 4);
  EXPECT_THAT(known.observe(api::Listing{Kind::Node, {odd("b")}, {{"", "c"}, {"", "d"}}}), IsEmpty());
  EXPECT_EQ(known.count(Kind::Node), 3);
  EXPECT_THAT(known.observe(api::Object(api::Node{{.name = "b"}})), IsEmpty());
  EXPECT_THAT(known.observe(api::ObjectId{Kind::Node, {.name = "c"}}), IsEmpty());
  EXPECT_EQ(known.count(Kind::Node), 1);
}

TEST_F(ScriptedServer, APodIsNotDeletedUnlessItsConditionHasBeenSet) {
  script = {{.status = 403}};
  kube::Client client(config, {});
  EXPECT_THAT(error_of(kube::evict(client, {.pod = {"ml", "a"}, .ignores_budget = true}, {}, {})),
              HasSubstr("DisruptionTarget"));
  EXPECT_THAT(requests(), ElementsAre(StartsWith("/api/v1/namespaces/ml/pods/a/status")));
}

TEST(RateLimiter, AllowsABurstAndThenTheRate) {
  kube::RateLimiter limiter(10, 3);
  const auto now = os::Steady::now();
  std::vector<long> waits(5);
  std::ranges::generate(waits, [&] { return limiter.reserve(now) / 1ms; });
  EXPECT_THAT(waits, ElementsAre(0, 0, 0, 100, 200));
  EXPECT_EQ(limiter.reserve(now + 1s), 0s);
}

TEST_F(ScriptedServer, AnUncordonThatFailsIsTriedAgainAndNotCalledDone) {
  const Reply cordoned{
      .body =
          R"({"metadata": {"name": "n1", "annotations": {"dray.dev/cordoned-by": "me"}}, "spec": {"unschedulable": true}})"};
  script = {
      {.body = R"({"minor": "34"})"}, cordoned, {.status = 503}, cordoned, {.status = 409}, cordoned, {.body = "{}"}};
  script.push_back({.status = 403});  // The user may not list DeviceTaints, which does not fail the command.
  Scratch files;
  const std::string kubeconfig =
      files.write("config", fmt::format("{{current-context: c, contexts: [{{name: c, context: {{cluster: k}}}}], "
                                        "clusters: [{{name: k, cluster: {{server: '{}'}}}}]}}",
                                        config.endpoint.url));
  const Outcome outcome = Process({DRAY_PROGRAM, "uncordon", "node/n1", "--kubeconfig", kubeconfig}).wait(20s);
  EXPECT_EQ(outcome.out, "uncordoned node/n1\n") << outcome;
  EXPECT_THAT(outcome.err, HasSubstr("trying again"));
  EXPECT_EQ(outcome.status, 0);
  EXPECT_THAT(requests(), SizeIs(8));
}

}  // namespace
}  // namespace dray::test
