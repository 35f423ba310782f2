#include "support/corpus.h"

#include "api/codec/codec.h"
#include "api/encoding/yaml.h"
#include "api/files/reader.h"
#include "base/text.h"
#include "os/files.h"
#include "support/fields.h"
#include "support/snapshot.h"

namespace dray::test {
namespace {

/// The files that SOURCES.txt says a real server refused.
std::set<std::string> invalid_files(const std::string& sources) {
  std::set<std::string> names;
  std::string_view current;
  for (const std::string_view line : split(sources, '\n')) {
    if (!line.starts_with(' ')) current = line;
    if (line.contains("dry run: REFUSED")) names.emplace(current);
  }
  return names;
}

std::vector<json::value> items_of(const std::string& content) {
  std::vector<json::value> items;
  for (const json::value& document : must(api::parse_documents(content))) {
    const json::value* list = document.as_object().if_contains("items");
    for (const json::value& item : list ? list->as_array() : json::array(1, document)) items.push_back(item);
  }
  return items;
}

std::size_t requests_in(const api::Field& spec) {
  std::size_t count = 0;
  for (const api::Field& request : spec["devices"]["requests"].items()) {
    count += std::max<std::size_t>(request["firstAvailable"].items().size(), 1);
  }
  return count;
}

void expect_whole(const api::Object& object, const api::Field& source) {
  EXPECT_EQ(api::info(api::kind_of(object)).name, source["kind"].view());
  if (const auto* slice = std::get_if<api::Slice>(&object)) {
    const json::value again = api::spec_json(slice->spec, split(source["apiVersion"].view(), '/').back());
    json::value original = source["spec"].to_value();
    original.at("pool").as_object().emplace("generation", 0);  // the default
    EXPECT_TRUE(again == original) << api::to_yaml(api::merge_patch(original, again));
  } else if (const auto* claim = std::get_if<api::Claim>(&object)) {
    EXPECT_EQ(claim->requests->size(), requests_in(source["spec"]));
    EXPECT_EQ(claim->allocations.size(), source["status"]["allocation"]["devices"]["results"].items().size());
  } else if (const auto* pattern = std::get_if<api::ClaimTemplate>(&object)) {
    EXPECT_EQ(pattern->requests->size(), requests_in(source["spec"]["spec"]));
  } else if (const auto* device_class = std::get_if<api::DeviceClass>(&object)) {
    EXPECT_EQ(device_class->selectors.size(), source["spec"]["selectors"].items().size());
  }
}

TEST_F(Corpus, EveryValidFileOfVendorObjectsIsReadWhole) {
  const auto invalid = invalid_files(must(os::read_file(folder / "objects/SOURCES.txt")));
  int files = 0;
  for (const auto& entry : std::filesystem::directory_iterator(folder / "objects")) {
    if (entry.path().extension() == ".txt" || invalid.contains(entry.path().filename())) continue;
    SCOPED_TRACE(entry.path().filename());
    ++files;
    const std::string content = must(os::read_file(entry.path()));
    const Snapshot snapshot = must(read_snapshot(content));
    const auto items = items_of(content);
    ASSERT_EQ(snapshot.objects.size(), items.size());
    for (std::size_t i = 0; i < items.size(); ++i) expect_whole(snapshot.objects[i], Fields(items[i]));
  }
  EXPECT_GT(files, 0);
  RecordProperty("files", files);
}

TEST_F(Corpus, TolerationsMatchAsInKubernetes) {
  const auto cases = must(api::parse_json_sequence(must(os::read_file(folder / "tolerations.jsonl"))));
  ASSERT_THAT(cases, Not(IsEmpty()));
  for (const json::value& each : cases) {
    const Fields line(each);
    EXPECT_EQ(api::tolerates(api::read_toleration(line["toleration"]), api::read_taint(line["taint"])),
              line["expect"].flag())
        << line["name"].view();
  }
}

}  // namespace
}  // namespace dray::test
