#include "telemetry/web/repeated_keys.h"

#include <memory>
#include <set>
#include <span>

#include <yaml.h>

#include "base/text.h"

namespace dray::telemetry::web {
namespace {

Result<> check_mapping(yaml_document_t& document, const yaml_node_t& mapping) {
  std::set<std::string_view> names;
  for (const yaml_node_pair_t& pair : std::span(mapping.data.mapping.pairs.start, mapping.data.mapping.pairs.top)) {
    const yaml_node_t& key = *yaml_document_get_node(&document, pair.key);
    if (key.type != YAML_SCALAR_NODE) continue;
    const std::string_view name(reinterpret_cast<const char*>(key.data.scalar.value), key.data.scalar.length);
    if (names.contains(name))
      return fail(Fault::BadInput, "line {}: \"{}\" appears twice", key.start_mark.line + 1, truncate(name, 60));
    names.insert(name);
  }
  return {};
}

}  // namespace

Result<> refuse_repeated_keys(std::string_view yaml) {
  yaml_parser_t parser{};
  yaml_parser_initialize(&parser);
  const std::unique_ptr<yaml_parser_t, decltype(&yaml_parser_delete)> end_parser(&parser, yaml_parser_delete);
  yaml_parser_set_input_string(&parser, reinterpret_cast<const unsigned char*>(yaml.data()), yaml.size());
  for (yaml_document_t document{}; yaml_parser_load(&parser, &document) != 0;) {
    const std::unique_ptr<yaml_document_t, decltype(&yaml_document_delete)> end_document(&document,
                                                                                         yaml_document_delete);
    if (!yaml_document_get_root_node(&document)) break;
    for (const yaml_node_t& node : std::span(document.nodes.start, document.nodes.top)) {
      if (node.type == YAML_MAPPING_NODE) DRAY_TRY(check_mapping(document, node));
    }
  }
  return {};
}

}  // namespace dray::telemetry::web
