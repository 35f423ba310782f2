# What `kubectl get nodes,resourceslices,resourceclaims -A -o json` prints for $nodes nodes, with three GPUs in four in use.
include "objects" {search: "./"};

{
  apiVersion: "v1",
  items: [
    [range($nodes) | node], [range($nodes) | slice], [range($nodes) as $node | range(6) | claim($node)]
    | sort_by(.metadata | [.namespace, .name])[]
  ],
  kind: "List",
  metadata: {resourceVersion: ""}
}
