# The peer: the names of the GPUs that are unallocated, untainted and on a node that is not cordoned.

(reduce (.items[] | select(.kind == "ResourceClaim") | .status.allocation.devices.results[]? | select(.adminAccess | not))
  as $result ({}; .["\($result.driver)/\($result.pool)/\($result.device)"] = true)) as $used
| (reduce (.items[] | select(.kind == "Node" and .spec.unschedulable)) as $node ({}; .[$node.metadata.name] = true)) as $cordoned
| .items[] | select(.kind == "ResourceSlice") | .spec | select($cordoned[.nodeName] | not) | . as $spec
| .devices[] | select(.taints | not) | "\($spec.driver)/\($spec.pool.name)/\(.name)" | select($used[.] | not)
