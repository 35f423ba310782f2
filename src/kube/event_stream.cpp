#include "kube/event_stream.h"

#include "api/codec/codec.h"
#include "api/encoding/field.h"
#include "base/text.h"

namespace dray::kube {

Result<> EventStream::feed(std::string_view data) {
  for (auto end = data.find('\n'); end != std::string_view::npos; end = data.find('\n')) {
    const std::string line = std::exchange(unfinished_line_, "").append(data.substr(0, end));
    DRAY_TRY(handle(line));
    data.remove_prefix(end + 1);
  }
  unfinished_line_ += data;
  return {};
}

Result<> EventStream::handle(std::string_view line) const {
  if (trim(line).empty()) return {};
  auto outcome = api::read_json(line, [&](const api::Field& event) -> Result<> {
    const std::string type = event.required("type");
    const api::Field body = event["object"];
    if (!body) event.refuse("object is missing");
    if (type == "ERROR")
      return std::unexpected(error_from_status(body["code"].integer(), api::to_compact_json(body.to_value())));
    std::optional<api::Update> update;
    if (type != "BOOKMARK") {
      api::Object object = api::read_or_unreadable(kind_, body);
      const bool present = type != "DELETED" && (!keep_ || keep_(object));
      update = present ? api::Update(std::move(object)) : api::Update(api::id_of(object));
    }
    on_event_(std::move(update), body["metadata"].required("resourceVersion"));
    return {};
  });
  if (!outcome) return fail(Fault::Rejected, "cannot read a watch event: {}", outcome.error().message);
  return *std::move(outcome);
}

}  // namespace dray::kube
