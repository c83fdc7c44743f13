#pragma once

#include <map>
#include <optional>
#include <string_view>
#include <vector>

#include "optimizer/context/plan_context.h"
#include "optimizer/plan/plan.h"

namespace cuboid {

using Assignment = std::map<WorkerId, std::vector<Task>>;

// Cuts a stage into tasks over the blocks that its inputs have, or are expected to have.
Assignment CutIntoTasks(const Stage& stage, Slots slots, const Cluster& cluster);

// `preferred` if it holds the object, else the first holder that is up.
// Throws an error about `owner`, a matrix's name, if none is.
WorkerId ChooseHolder(const PlacedObject& object, std::optional<WorkerId> preferred,
                      const Cluster& cluster, std::string_view owner);

}  // namespace cuboid
