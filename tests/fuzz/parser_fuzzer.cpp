// Feeds the parser that DRAY_PARSER names. Beyond the sanitizers, some have a property to hold.

#include <sys/mman.h>
#include <unistd.h>

#include "api/codec/codec.h"
#include "api/encoding/json.h"
#include "api/files/reader.h"
#include "api/jsonpath/evaluator.h"
#include "api/jsonpath/parser.h"
#include "api/metric_series.h"
#include "base/text.h"
#include "calendar/start_time.h"
#include "calendar/window.h"
#include "cel/kubernetes.h"
#include "fleet/fleet.h"
#include "gpu/counters.h"
#include "kube/event_stream.h"
#include "kubelet/checkpoint.h"
#include "os/environment.h"
#include "support/snapshot.h"
#include "support/streamed_json.h"
#include "telemetry/web/tls.h"

namespace dray {
namespace {

void require(bool holds) {
  if (!holds) std::abort();
}

void quantity(std::string_view text) {
  if (const auto parsed = Quantity::parse(text))
    require(Quantity::parse(Quantity::of(parsed->nanos()).text()).value() == *parsed);
  std::ignore = cel::quantity(text);
}

void version(std::string_view text) { std::ignore = cel::semver(text); }

void objects(std::string_view text) {
  const auto snapshot = test::read_snapshot(text);
  if (!snapshot) return;
  fleet::Fleet().apply({snapshot->objects.begin(), snapshot->objects.end()});
  for (const api::Object& object : snapshot->objects) {
    if (!std::holds_alternative<api::Slice>(object)) continue;
    const std::string once = api::to_compact_json(api::to_json(object, "v1"));
    if (const auto again = kube::decode(api::Kind::Slice, once))
      require(std::get<api::Slice>(*again).spec.devices.size() == std::get<api::Slice>(object).spec.devices.size());
  }
}

/// Boost does not read a fraction back exactly as it has written it.
json::value without_fractions(const json::value& value) {
  if (const json::array* array = value.if_array()) return api::array_of(*array, without_fractions);
  if (const json::object* object = value.if_object()) return api::object_of(*object, without_fractions);
  return value.is_double() ? json::value(0.0) : value;
}

/// The text becomes the items of a list, after one that ends the stream's first batch in the middle of them.
void list(std::string_view text) {
  const std::string filler((std::size_t{16} << 10U) - (text.size() / 2), 'x');
  const std::string whole = fmt::format(R"([{{"":"{}"}},{}])", filler, text);
  const Result<json::array> streamed = test::items_in(whole);
  const bool may_be_skipped = text.contains("managedFields") || text.contains("images");
  const bool may_be_too_deep =
      std::ranges::count(text, '[') + std::ranges::count(text, '{') >= std::ptrdiff_t{api::deepest_nesting};
  if (may_be_skipped || may_be_too_deep) return;
  const auto parsed = api::parse_json_sequence(whole);
  require(streamed.has_value() == parsed.has_value());
  if (parsed && parsed->size() == 1) require(without_fractions(*streamed) == without_fractions(parsed->front()));
}

void kubeconfig(std::string_view text) {
  const int file = memfd_create("kubeconfig", 0);
  require(write(file, text.data(), text.size()) == std::ssize(text));
  std::ignore =
      kube::load_config({.kubeconfig = fmt::format("/proc/self/fd/{}", file), .service_account = "/nonexistent"}, {});
  close(file);
}

void watch(std::string_view text) {
  const auto in_pieces = [&](std::size_t size) {
    std::string account;
    kube::EventStream stream(api::Kind::Pod, nullptr,
                             [&](const auto& /*update*/, const std::string& version) { account += version + "\n"; });
    for (std::size_t at = 0; at < text.size(); at += size) {
      if (const Result<> result = stream.feed(text.substr(at, size)); !result) return account + result.error().message;
    }
    return account;
  };
  require(in_pieces(text.size() + 1) == in_pieces((text.size() % 7) + 1));
}

void counters(std::string_view text) {
  for (const gpu::Metric& metric : gpu::parse_counters(text).value_or(gpu::Counters{}).metrics)
    require(std::ranges::all_of(metric.name, [](unsigned char c) { return c == '_' || std::isalnum(c) != 0; }));
}

void web_config(std::string_view text) {
  const auto config = telemetry::web::parse_config(std::string(text));
  if (!config) return;
  for (const auto& [user, hash] : config->users) require(hash.starts_with("$2") && hash.size() == 60);
  for (const auto& [name, value] : config->headers) require(!value.contains('\r') && !value.contains('\n'));
  if (const auto& tls = config->tls) {
    require(tls->client_auth.is_verified || !tls->client_ca.is_given());
    std::ignore = telemetry::web::TlsContext::make(*tls);
  }
}

void request(std::string_view text) {
  const auto parsed = telemetry::web::parse_request(text).value_or(std::nullopt);
  // Only a request that ends with the text keeps its connection, so nothing less than the text is a request.
  if (parsed && parsed->keeps_alive)
    require(!telemetry::web::parse_request(text.substr(0, text.size() - 1)).value_or(std::nullopt));
}

void metrics(std::string_view text) {
  std::ignore = api::parse_metrics_page(text);
  std::ignore = api::parse_query_answer(text);
}

void checkpoint(std::string_view text) { std::ignore = kubelet::parse_checkpoint(text); }

/// The document has an escape character, which only a template's own text may put into the output.
void jsonpath(std::string_view text) {
  static const json::value document =
      api::parse_json(R"({"items": [{"name": "a\u001b", "n": 1, "users": []}, {"n": 2.5, "users": [{"a.b": null}]}]})")
          .value();
  const bool may_have_its_own = text.contains('\\') || text.contains('\x1b');
  if (const auto parts = api::jsonpath::parse_template(text))
    require(!api::jsonpath::render(*parts, document).value_or("").contains('\x1b') || may_have_its_own);
  for (const auto& columns : {api::jsonpath::parse_columns(text), api::jsonpath::parse_columns_file(text)}) {
    for (const api::jsonpath::Column& column : columns.value_or(std::vector<api::jsonpath::Column>{}))
      require(!api::jsonpath::render(column, document).value_or("").contains('\x1b'));
  }
}

void times(std::string_view text) {
  constexpr Time now{std::chrono::days(20'000)};
  if (const auto window = calendar::Window::parse(text)) require(window->is_open(window->next_open(now)));
  if (const auto start = calendar::parse_start_time(text, now)) require(*start > now);
}

}  // namespace
}  // namespace dray

// NOLINTNEXTLINE(readability-identifier-naming): libFuzzer's name
extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  static const auto parser = dray::api::Named<void (*)(std::string_view)>{
      {"quantity", dray::quantity},
      {"version", dray::version},
      {"objects", dray::objects},
      {"kubeconfig", dray::kubeconfig},
      {"watch", dray::watch},
      {"counters", dray::counters},
      {"checkpoint", dray::checkpoint},
      {"jsonpath", dray::jsonpath},
      {"times", dray::times},
      {"web-config", dray::web_config},
      {"request", dray::request},
      {"metrics", dray::metrics},
      {"list", dray::list}}.at(dray::os::Environment::of_process()["DRAY_PARSER"]);
  parser({reinterpret_cast<const char*>(data), size});
  return 0;
}
