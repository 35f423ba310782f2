# A dump of $nodes full-sized nodes, with its managedFields. $format is json or yaml, as kubectl prints them, or compact, as
# the API server sends it. Run it with --join-output.
#
# Of ten nodes, one has dynamic MIG and two have a device plugin. Each runs four GPU pods under a budget of their own, all in
# one namespace. Six in ten have a pending pod besides, and two of those six a selector that no other pod has.
#
# jq takes minutes to print a gigabyte of objects. So it prints those of a few sample nodes, with a mark for the node's
# number, and copies that text.
include "objects" {search: "./"};
include "full_size" {search: "./"};

def has_mig: . % 10 == 5;
def has_plugin: . % 10 | IN(3, 7);

def running_pod($node): pod($node) | as_full_pod | .metadata.labels.app = "train-app"
  | .metadata += metadata(.metadata.name; .metadata.name | ltrimstr("train-") | tonumber);
def own_claim($node): running_pod($node) as $pod | claim($node) | held_by($pod; $pod.metadata.uid);

def selecting($attribute; $value):
  {selectors: [{cel: {expression: "device.attributes['gpu.nvidia.com'].\($attribute) == '\($value)'"}}]};
# What the node's pending pod asks of DRA, if it has one. No node has that free.
def unmet_request: (. % 10) as $digit
  | if $digit == 1 then {count: 8}
    elif $digit == 2 then selecting("productName"; "NVIDIA H200")
    elif $digit == 6 then selecting("profile"; "3g.20gb") + {deviceClassName: "mig.nvidia.com", count: 15}
    elif $digit | IN(4, 8) then selecting("uuid"; "GPU-\(uid(. * 8 + . % 8))")
    else empty end;
def as_pending: del(.spec.nodeName, .status.containerStatuses) | .metadata.labels.app = "waiting" | .status += {phase: "Pending",
  conditions: [{type: "PodScheduled", status: "False", reason: "Unschedulable", message: "no node has the devices"}]};
def pending_pod($node): 7 | running_pod($node) | as_pending;
def pending_claim($node): . as $request | 7 | own_claim($node) | .status = {} | .spec.devices.requests[0].exactly += $request;

# Of a card that has since been replaced.
def history: {
  apiVersion: "dray.dev/v1alpha1", kind: "CardHistory", metadata: {name: node_name},
  status: {card: "GPU-\(uid(999))", entries: [{type: "Fault", source: "xid-48", node: node_name, began: long_ago, ended: long_ago}]}
};

def objects_of_node: . as $node
  | if has_plugin then
      (full_node | with_plugin), (range(4) | running_pod($node) | asking_plugin(1)), (select(. % 10 == 3) | pending_pod($node) | asking_plugin(8))
    elif has_mig then full_node, mig_slices, (range(4) | running_pod($node), (own_claim($node) | on_partition))
    else full_node, slice, (range(4) | running_pod($node), own_claim($node)), (unmet_request | pending_pod($node), pending_claim($node))
    end,
    budget("ml"; "train-app"; 1), (select(. % 10 == 0) | history), (select(. == 0) | device_taint("NoSchedule"), slice_patch);

# The node that another is a copy of. Of a hundred, the first has a taint and a patch, and the last is cordoned.
def sample: . % 100 | if IN(0, 99) then . else (. + 9) % 10 + 1 end;
def with_marks: walk(if type == "string" then
  sub("gpu-node-\\d+"; "gpu-node-#") | sub("^train-"; "train-#-") | sub("10000(?<rest>\\d{3}-5e1f)"; "#\(.rest)") else . end);

def fields: if type == "object" then with_entries({key: "f:\(.key)", value: (.value | fields)})
  elif type == "array" and (first | objects | has("name")) // false then map({key: "k:\({name} | tojson)", value: ({".": {}} + fields)}) | from_entries
  else {} end;
def with_managed_fields: .metadata.managedFields = [.apiVersion as $version | to_entries[] | select(.key | IN("spec", "status"))
  | {apiVersion: $version, fieldsType: "FieldsV1", fieldsV1: ([.] | from_entries | fields), manager: "bench", operation: "Update", time: long_ago}];

def is_leaf: (iterables | length == 0) // (scalars | true) // false;
def sorted_entries: to_entries | sort_by(.key)[];
def json_at($margin): ($margin + "    ") as $inner
  | if is_leaf then tojson
    elif type == "array" then "[\n\(map($inner + json_at($inner)) | join(",\n"))\n\($margin)]"
    else "{\n\([sorted_entries | "\($inner)\(.key | tojson): \(.value | json_at($inner))"] | join(",\n"))\n\($margin)}" end;
def yaml_leaf: if type == "string" and test("^[A-Za-z][\\w./:@#-]*$") and (test("^(true|false)$"; "i") | not) then . else tojson end;
def yaml_at($margin):
  if is_leaf then yaml_leaf
  elif type == "array" then map("- " + yaml_at($margin + "  ")) | join("\n" + $margin)
  else [sorted_entries | (.key | yaml_leaf) + ":" + (.value
      | (if type == "array" then $margin else $margin + "  " end) as $inner
      | (if is_leaf then " " else "\n" + $inner end) + yaml_at($inner))] | join("\n" + $margin) end;

{
  json: {start: "{\n    \"apiVersion\": \"v1\",\n    \"items\": [\n        ", between: ",\n        ", "end": "\n    ],\n    \"kind\": \"List\"\n}\n"},
  compact: {start: "{\"apiVersion\":\"v1\",\"items\":[", between: ",", "end": "],\"kind\":\"List\"}\n"},
  yaml: {start: "apiVersion: v1\nitems:\n- ", between: "\n- ", "end": "\nkind: List\n"}
}[$format] as $list
| def as_items: map(with_managed_fields | if $format == "json" then json_at("        ") elif $format == "yaml" then yaml_at("  ") else tojson end)
    | join($list.between);

# By sample and kind: the pieces of text between the marks.
([range(100) | sample] | unique | map({key: tostring, value: (
  [objects_of_node | with_marks | (.metadata.namespace | values) = "ml"] | group_by(.kind) | map({key: first.kind, value: (as_items | split("#"))}) | from_entries
)}) | from_entries) as $templates
| $list.start, ([device_class("gpu", "mig")] | as_items),
  (([$templates[] | keys[]] | unique[]) as $kind | range($nodes) | (100000 + . | tostring[1:]) as $number
    | $templates[sample | tostring][$kind] | values | $list.between, first, (.[1:][] | $number, .)),
  $list.end
