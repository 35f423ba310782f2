// The server of the agent and the controller, with clients that behave and clients that do not.

#include "telemetry/server.h"

#include <atomic>

#include <sys/resource.h>

#include "base/text.h"
#include "support/agent.h"
#include "support/property.h"
#include "telemetry/web/http.h"
#include "web_client.h"

namespace dray::test {
namespace {

using testing::EndsWith;
namespace web = telemetry::web;

/// Far more than the buffers of two sockets take.
constexpr std::size_t large_page = std::size_t{4} << 20U;

/// Sets this process' limit of open files, which its children inherit, while it exists.
class FileLimit {
 public:
  explicit FileLimit(rlim_t files) {
    getrlimit(RLIMIT_NOFILE, &before_);
    const rlimit limit{.rlim_cur = files, .rlim_max = before_.rlim_max};
    if (setrlimit(RLIMIT_NOFILE, &limit) != 0) throw std::runtime_error("the hard limit of open files is too low");
  }
  FileLimit(const FileLimit&) = delete;
  FileLimit& operator=(const FileLimit&) = delete;
  ~FileLimit() { setrlimit(RLIMIT_NOFILE, &before_); }

 private:
  rlimit before_{};
};

std::vector<WebClient> crowd(int port, std::size_t size, std::string_view first_bytes = "") {
  std::vector<WebClient> clients;
  while (clients.size() < size) clients.emplace_back(port, first_bytes);
  return clients;
}

std::ptrdiff_t count_open(const std::vector<WebClient>& clients) {
  return std::ranges::count(clients, false, &WebClient::is_closed);
}

class Serving : public testing::Test {
 protected:
  void start() {
    const auto large = [this] {
      ++renderings;
      return std::string(large_page, 'x') + "end";
    };
    server_ = must(telemetry::Server::start(
        options, {{"/metrics", large},
                  {"/health", [] { return "fine\n"; }},
                  {"/broken", []() -> Result<std::string> { return fail(Fault::Unavailable, "no driver"); }}}));
    port = server_.value().port();
  }
  [[nodiscard]] std::string get(std::string_view path) const { return WebClient(port, request_for(path)).reply(); }
  [[nodiscard]] bool answers_probe_and_scrape() const {
    return get("/health").ends_with("fine\n") && get("/metrics").ends_with("end");
  }

  telemetry::ServerOptions options{.address = {.host = "127.0.0.1"}, .probes = {"/health"}};
  std::atomic<int> renderings = 0;
  int port = 0;

 private:
  FileLimit enough_files_{4096};
  std::optional<telemetry::Server> server_;
};

TEST_F(Serving, AnswersRequestsOneAfterAnotherOnOneConnection) {
  start();
  const WebClient client(port, request_for("/health?verbose"));
  EXPECT_THAT(client.reply(), AllOf(StartsWith("HTTP/1.1 200 OK\r\n"), EndsWith("\r\n\r\nfine\n")));
  client.send(request_for("/broken"));
  EXPECT_THAT(client.reply(), AllOf(StartsWith("HTTP/1.1 503"), EndsWith("no driver\n")));
  client.send(request_for("/other"));
  EXPECT_THAT(client.reply(), StartsWith("HTTP/1.1 404"));
  client.send("HEAD http://n1/health HTTP/1.0\r\n\r\n");
  EXPECT_THAT(client.reply(), AllOf(HasSubstr("Content-Length: 5\r\n"), EndsWith("\r\n\r\n")));
}

TEST_F(Serving, RefusesWhatIsNoRequestForAPageAndCloses) {
  start();
  for (const auto& [bytes, status] : std::initializer_list<std::pair<std::string, std::string>>{
           {"hello\r\n\r\n", "400"},
           {"POST /health HTTP/1.1\r\nContent-Length: 2\r\n\r\nab", "405"},
           {"GET /health HTTP/1.1\r\nCookie: " + std::string(web::largest_request, 'a'), "431"}}) {
    const WebClient client(port, bytes);
    EXPECT_THAT(client.reply(), StartsWith("HTTP/1.1 " + status));
    EXPECT_TRUE(eventually([&] { return client.is_closed(); })) << status;
  }
}

TEST_F(Serving, SaysThatAPortIsInUse) {
  start();
  options.address.port = port;
  EXPECT_THAT(error_of(telemetry::Server::start(options, {})), HasSubstr("the port is in use"));
}

TEST_F(Serving, OfPipelinedRequestsOnlyTheFirstIsAnsweredAndThatWhole) {
  start();
  const WebClient client(port, join(std::vector(1000, request_for("/metrics")), ""));
  const std::string reply = client.reply();
  EXPECT_TRUE(reply.contains("Connection: close\r\n") && reply.ends_with("end"));
  EXPECT_EQ(client.reply(), "");
  EXPECT_EQ(renderings, 1);
}

TEST_F(Serving, ClientsThatNeverReadLoseTheirPlacesToARealScrape) {
  options.write_timeout = 1h;
  options.max_concurrent_scrapes = 2;
  start();
  const auto stalled = crowd(port, 2, request_for("/metrics"));
  for (const WebClient& client : stalled) ASSERT_EQ(client.receive(4), "HTTP");
  EXPECT_TRUE(answers_probe_and_scrape());
  EXPECT_EQ(std::ranges::count_if(stalled, [](const WebClient& each) { return each.reply().ends_with("end"); }), 1);
}

TEST_F(Serving, ScrapesBeyondTheLimitWaitForTheirTurn) {
  options.max_concurrent_scrapes = 1;
  start();
  for (const WebClient& client : crowd(port, 3, request_for("/broken")))
    EXPECT_THAT(client.reply(), EndsWith("no driver\n"));
  const WebClient first(port, request_for("/metrics"));
  ASSERT_EQ(first.receive(4), "HTTP");
  const WebClient second(port, request_for("/metrics"));
  std::ignore = first.reply();
  EXPECT_TRUE(second.reply().ends_with("end"));
}

TEST_F(Serving, OnlyAFewCopiesOfAPageAreHeldForStalledClients) {
  options.write_timeout = 1h;
  options.max_concurrent_scrapes = 1000;
  start();
  std::vector<WebClient> stalled;
  while (renderings < 3) {
    const int before = renderings;
    // A client that has been given an existing copy leaves again.
    ASSERT_TRUE(eventually([&] {
      WebClient client(port, request_for("/metrics"));
      if (client.receive(4) != "HTTP" || renderings == before) return false;
      stalled.push_back(std::move(client));
      return true;
    }));
  }
  EXPECT_FALSE(stalled.at(0).reply().ends_with("end"));
  EXPECT_TRUE(stalled.at(1).reply().ends_with("end"));
}

TEST_F(Serving, AReplyThatIsNotReadEndsAtTheWriteTimeout) {
  options.write_timeout = 100ms;
  options.read_timeout = 1s;
  start();
  const WebClient stalled(port, request_for("/metrics"));
  ASSERT_EQ(stalled.receive(4), "HTTP");
  const WebClient later(port);
  ASSERT_TRUE(eventually([&] { return later.is_closed(); }));
  EXPECT_FALSE(stalled.reply().ends_with("end"));
}

TEST_F(Serving, HeadersThatTrickleInDoNotExtendTheReadTimeout) {
  options.read_timeout = 500ms;
  start();
  const WebClient slow(port, "GET /health HTTP/1.1\r\nCookie: ");
  EXPECT_TRUE(eventually([&] {
    slow.send("a");
    return slow.is_closed();
  }));
}

TEST_F(Serving, ThousandsOfIdleOrSlowConnectionsGiveWayToNewOnes) {
  options.read_timeout = 1h;
  start();
  for (const char* first_bytes : {"", "GET /metrics HTTP/1.1\r\nCookie: "}) {
    const auto idle = crowd(port, 2000, first_bytes);
    EXPECT_TRUE(answers_probe_and_scrape());
    EXPECT_TRUE(eventually([&] { return count_open(idle) <= 64; })) << count_open(idle);
  }
}

TEST_F(Serving, AHostThatFloodsDisplacesOnlyItsOwnConnections) {
  options.read_timeout = 1h;
  start();
  const WebClient kubelet(port, "", "127.0.0.2");
  const auto idle = crowd(port, 500);
  ASSERT_TRUE(eventually([&] { return count_open(idle) <= 64; }));
  kubelet.send(request_for("/health"));
  EXPECT_THAT(kubelet.reply(), EndsWith("fine\n"));
}

class AgentUnderLoad : public testing::Test {
 protected:
  [[nodiscard]] int port() const {
    return must(telemetry::ListenAddress::parse(address_after("/health on ", *agent.process))).port;
  }

  FileLimit enough_files{4096};
  Agent agent;
};

TEST_F(AgentUnderLoad, WithALowFileLimitKeepsFilesForItsOwnWork) {
  {
    const FileLimit low(64);
    agent.start_sampling({"--web-read-timeout", "1h"});
  }
  const auto idle = crowd(port(), 2000);
  EXPECT_THAT(must(agent.page("/health")), StartsWith("OK"));
  EXPECT_TRUE(eventually([&] { return count_open(idle) <= 16; })) << count_open(idle);
  agent.script("xid 0 79");
  EXPECT_TRUE(agent.shows("dray_gpu_unhealthy", {}, {1, 0}));
  EXPECT_TRUE(agent.stores("ailment"));
}

TEST_F(AgentUnderLoad, WithNoFileLeftAnIdleConnectionMakesRoom) {
#ifdef __SANITIZE_ADDRESS__
  GTEST_SKIP() << "UBSan opens a pipe to check a virtual call, and reports an error if there is no file left";
#endif
  agent.start_sampling({"--web-read-timeout", "1h"});
  const rlimit low{.rlim_cur = 24, .rlim_max = 24};
  ASSERT_EQ(prlimit(agent.process->id(), RLIMIT_NOFILE, &low, nullptr), 0);
  const auto idle = crowd(port(), 200);
  EXPECT_THAT(must(agent.page("/health")), StartsWith("OK"));
}

RC_GTEST_PROP(Requests, AreCompleteOnlyWithTheirLastByteAndKeepTheirPassword, ()) {
  auto password = *rc::gen::arbitrary<std::string>();
  std::erase(password, '\0');
  const std::string bytes = request_for("/metrics?a=:", "ann:" + password);
  const auto part = web::parse_request(bytes.substr(0, static_cast<std::size_t>(pick(static_cast<int>(bytes.size())))));
  RC_ASSERT(part.has_value() && !part->has_value());
  const web::Request request = web::parse_request(bytes).value().value_or(web::Request{});
  RC_ASSERT(request.path == "/metrics" && request.keeps_alive);
  RC_ASSERT(request.credentials.value_or(web::Credentials{.password = "none"}).password == password);
}

}  // namespace
}  // namespace dray::test
