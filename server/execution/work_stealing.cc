#include "server/execution/work_stealing.h"

#include <algorithm>
#include <cmath>
#include <set>
#include <utility>

#include "core/task/sink_rules.h"

namespace cuboid {
namespace {

// Results move with their tiles, which later stages may pay for. So it must save this much.
constexpr double kLeastSavedSeconds = 0.25;
constexpr double kLeastSavedShare = 0.1;

// The first place from `tile` on at which the batch can stop.
int64_t NextStop(const TaskBatch& batch, int64_t tile) {
  int64_t end = 0;
  for (const Task& task : batch.tasks) {
    const int64_t begin = std::exchange(end, end + std::ssize(task.tiles));
    if (tile < end) return tile == begin || IsDivisible(task, batch.program) ? tile : end;
  }
  return end;
}

double BytesToFetch(const std::vector<Task>& tasks, WorkerId worker) {
  double bytes = 0;
  for (const Task& task : tasks) {
    std::set<ObjectId> fetched;
    for (const SubmatrixRef& input : task.inputs) {
      for (const SliceRef& slice : input.slices) {
        if (slice.block.holder != worker && fetched.insert(slice.block.id).second)
          bytes += static_cast<double>(slice.stored_bytes());
      }
    }
  }
  return bytes;
}

}  // namespace

int64_t FairLimit(const TaskBatch& batch, const StealEstimate& steal) {
  const auto [finished, begun, limit] = steal.straggler;
  const double done = static_cast<double>(finished) + 0.5;  // it is in the middle of one
  const double slow = steal.seconds / done;
  const double fast = steal.helper_seconds_per_tile;
  const double left = static_cast<double>(limit) - done;
  const int64_t even = std::llround(done + left * fast / (fast + slow));
  const int64_t stop = std::min(NextStop(batch, std::max(even, begun)), limit);

  const double moving =
      BytesToFetch(TasksFor(batch, {stop, limit}), steal.helper) / steal.link_bytes_per_second;
  const double together = std::max((static_cast<double>(stop) - done) * slow,
                                   static_cast<double>(limit - stop) * fast + moving);
  const double saved = left * slow - together;
  return saved > std::max(kLeastSavedSeconds, kLeastSavedShare * steal.seconds) ? stop : limit;
}

std::vector<Task> TasksFor(const TaskBatch& batch, Range tiles) {
  std::vector<Task> tasks;
  int64_t end = 0;
  for (const Task& task : batch.tasks) {
    const int64_t begin = std::exchange(end, end + std::ssize(task.tiles));
    const Range wanted = tiles.Intersect({begin, end}).Shifted(-begin);
    if (wanted.empty()) continue;
    Task& part = tasks.emplace_back(task);
    if (!IsDivisible(task, batch.program)) continue;
    part.tiles.assign(task.tiles.begin() + wanted.begin, task.tiles.begin() + wanted.end);
    std::set<int32_t> read;
    for (const Tile& tile : part.tiles) read.insert(tile.inputs.begin(), tile.inputs.end());
    for (int32_t n = 0; n < std::ssize(part.inputs); ++n) {
      if (!read.contains(n)) part.inputs[n] = {};
    }
  }
  return tasks;
}

}  // namespace cuboid
