#pragma once

#include <string>
#include <vector>

#include "base/spelling.h"
#include "fleet/view.h"

namespace dray::fleet {

/// "NVIDIA A100 1g.5gb", from whichever attribute a vendor puts the model in; empty if there is none.
[[nodiscard]] std::string model_of(const Device& device);

/// Something to group or sort devices by.
class GroupKey {
 public:
  enum class Type : std::uint8_t { Model, Node, Namespace, Driver, Pool, Name, Id, State, Entry, NodeLabel };
  static constexpr std::array<std::string_view, 8> names{"model", "node", "namespace", "driver",
                                                         "pool",  "name", "id",        "state"};

  struct Value {
    /// Empty for a device that has none.
    std::string text;
    /// For a capacity or an integer.
    std::optional<Quantity::Nanos> number;

    /// Numbers by size, texts in natural order, and none last.
    bool operator<(const Value& other) const;
  };

  /// One of `names`; or else an attribute or a capacity that some device has; or else a label that some node has. The
  /// last three may leave out their domain. "label:KEY" is always a node label.
  [[nodiscard]] static Result<GroupKey> named(std::string_view key, const Fleet& fleet);

  /// The built-in names, each attribute and capacity as published, and each node label.
  [[nodiscard]] static Vocabulary keys(const Fleet& fleet);

  [[nodiscard]] const std::string& key() const { return key_; }
  /// The heading of the key's column. As in kubectl, that of a label leaves out its domain.
  [[nodiscard]] std::string title() const;

  /// The device's values for this key; never empty. Only a device that several namespaces share has more than one.
  [[nodiscard]] std::vector<Value> values_of(const DeviceView& view) const;

 private:
  GroupKey(Type type, std::string key) : type_(type), key_(std::move(key)) {}

  [[nodiscard]] static Result<GroupKey> of_node_label(std::string_view word, const Fleet& fleet);
  [[nodiscard]] std::string model_row_of(const Device& device) const;

  Type type_;
  /// The models' names as drivers spell them, by their spelling in a label.
  api::Named<std::string> spellings_;
  /// For a node label: its value, by node.
  api::Named<std::string> label_values_;
  std::string key_;
};

}  // namespace dray::fleet
