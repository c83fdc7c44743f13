#include "worker/task_inputs.h"

#include <array>
#include <future>
#include <set>

#include "core/task/malformed_task.h"

namespace cuboid {
namespace {

void RequireBlocksOf(Kind kind, ElementType type, const Submatrix& submatrix) {
  for (const auto& [block, mapping] : submatrix.slices) {
    Require(block.kind() == kind && block.type() == type, "a partial result is {} {}, not {} {}",
            NameOf(block.kind()), NameOf(block.type()), NameOf(kind), NameOf(type));
  }
}

// Partial results are taken as they are. The kernels convert any other input.
void CheckPartialResults(const Program& program, int32_t input, const Submatrix& submatrix) {
  for (const Step& step : program.steps) {
    if (const auto* sum = std::get_if<AddUpStep>(&step); sum != nullptr && sum->input == input)
      RequireBlocksOf(sum->kind, sum->type, submatrix);
    if (const auto* end = std::get_if<FinishStep>(&step); end != nullptr && end->input == input)
      RequireBlocksOf(Kind::kDense, ElementType::kFloat64, submatrix);
  }
}

}  // namespace

TaskInputs::TaskInputs(const Program& program, const Task& task, WorkerId worker,
                       const ObjectFetcher& fetch, bool at_once)
    : program_(program),
      task_(task),
      fetch_(fetch),
      at_once_(at_once),
      inputs_(task.inputs.size()) {
  const auto count = [this](const std::vector<Tile>& pass) {
    for (const Tile& tile : pass) {
      for (const int32_t input : tile.inputs) {
        if (input != kNoInput) ++inputs_[input].uses_left;
      }
    }
  };
  for (const std::vector<Tile>& round : task.rounds) count(round);
  count(task.tiles);
  for (size_t n = 0; n < task.inputs.size(); ++n) {
    if (task.holds_inputs) ++inputs_[n].uses_left;
    for (const SliceRef& slice : task.inputs[n].slices) {
      if (slice.block.holder != worker) ++remote_blocks_[slice.block.id].uses_left;
    }
  }
}

std::vector<std::shared_ptr<const LoadedInput>> TaskInputs::Load(const Tile& tile) {
  if (at_once_) FetchAtOnce(tile);
  std::vector<std::shared_ptr<const LoadedInput>> loaded(tile.inputs.size());
  for (int32_t n = 0; n < std::ssize(loaded); ++n) {
    const int32_t input = tile.inputs[n];
    if (input == kNoInput) continue;
    loaded[n] = inputs_[input].Use([&] {
      Submatrix submatrix = Gather(task_.inputs[input]);
      CheckPartialResults(program_, n, submatrix);
      return PrepareInput(program_, n, std::move(submatrix));
    });
  }
  return loaded;
}

// Else this worker's link would idle whenever a holder's is shared with other workers.
void TaskInputs::FetchAtOnce(const Tile& tile) {
  constexpr size_t kMostLanes = 4;
  std::map<WorkerId, size_t> lane_of;
  std::set<ObjectId> listed;
  std::array<std::vector<ObjectRef>, kMostLanes> lanes;
  for (const int32_t input : tile.inputs) {
    if (input == kNoInput || inputs_[input].value) continue;
    for (const SliceRef& slice : task_.inputs[input].slices) {
      const auto remote = remote_blocks_.find(slice.block.id);
      if (remote == remote_blocks_.end() || remote->second.value ||
          !listed.insert(slice.block.id).second)
        continue;
      lanes.at(lane_of.try_emplace(slice.block.holder, lane_of.size() % kMostLanes).first->second)
          .push_back(slice.block);
    }
  }
  if (lane_of.size() < 2) return;
  std::vector<std::future<void>> fetching;
  for (const std::vector<ObjectRef>& lane : lanes) {
    if (lane.empty()) continue;
    fetching.push_back(std::async(std::launch::async, [this, &lane] {
      for (const ObjectRef& block : lane)
        remote_blocks_.at(block.id).value = Block::FromBuffer(fetch_(block));
    }));
  }
  for (std::future<void>& lane : fetching) lane.get();
}

Submatrix TaskInputs::Gather(const SubmatrixRef& input) {
  Submatrix submatrix{input.shape, {}};
  for (const SliceRef& slice : input.slices) {
    const auto fetch = [&] { return Block::FromBuffer(fetch_(slice.block)); };
    const auto remote = remote_blocks_.find(slice.block.id);
    Block block = remote != remote_blocks_.end() ? remote->second.Use(fetch) : fetch();
    RequireWindowIn(block.shape(), slice.mapping.window);
    submatrix.slices.push_back({std::move(block), slice.mapping});
  }
  return submatrix;
}

}  // namespace cuboid
