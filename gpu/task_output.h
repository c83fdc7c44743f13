#pragma once

#include <map>

#include "core/data/submatrix.h"
#include "gpu/card.h"
#include "gpu/host.h"

namespace cuboid::gpu {

// A program's sink, for one task on one card. It writes the objects that the CPU would.
class TaskOutput {
 public:
  // Dense results stay on the card if `resident`; all others go to `keep`. The references must
  // outlive it.
  TaskOutput(Card& card, const TaskBatch& batch, int64_t part, const Keeper& keep, bool resident)
      : card_(card), batch_(batch), part_(part), keep_(keep), resident_(resident) {}
  TaskOutput(const TaskOutput&) = delete;
  TaskOutput& operator=(const TaskOutput&) = delete;
  // Without `Finish`, takes the results off the card, since the work on them may have failed.
  ~TaskOutput();

  void Accept(const Region& region, const Dense& tile);
  void Accept(const Region& region, const Block& sparse_tile);
  // After the last tile. Waits for the card, and lists the blocks.
  std::vector<BatchReport::Written> Finish();

 private:
  template <typename Matrix>
  void Emit(const Region& region, const Matrix& tile);
  void Store(const ObjectId& id, const Dense& cells);
  void Store(const ObjectId& id, const Submatrix& cells);

  Card& card_;
  const TaskBatch& batch_;
  int64_t part_;
  const Keeper& keep_;
  bool resident_;
  std::map<Range, Dense> states_;  // of a reduction, by lanes
  std::vector<BatchReport::Written> written_;
};

}  // namespace cuboid::gpu
