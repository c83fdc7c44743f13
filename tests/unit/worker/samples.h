#pragma once

#include <gmock/gmock.h>

#include <functional>
#include <map>
#include <string>

#include "core/base/error.h"
#include "core/base/temporary_folder.h"
#include "worker/worker.h"

namespace cuboid {

// The objects that a `SampleWorker` holds.
enum class Stored : uint8_t {
  kDense,     // 4×4, positive definite
  kSingle,    // the same in float32
  kSparse,    // 4×4
  kOneRow,    // 4×4, sparse, float32 and doubly compressed
  kWide,      // 4×12, dense
  kEnormous,  // 2³⁰×2³⁰, sparse
  kLabels,    // no block
};
ObjectId IdOf(Stored object);

// Small batches over those, by name. Together they have every step, sink, formula and routine.
const std::map<std::string, TaskBatch>& SampleBatches();

// A real worker, with a test device for its GPU. It knows no other worker.
class SampleWorker {
 public:
  explicit SampleWorker(WorkerId id = 0);

  Worker& worker() { return worker_; }
  // The worker's own bytes, not a copy.
  Buffer Find(const ObjectId& id);
  // Runs the batch, puts each block that it wrote through `CheckBlock`, and drops them.
  BatchReport Run(const TaskBatch& batch);

 private:
  TemporaryFolder folder_;
  Worker worker_;
};

testing::Matcher<std::function<void()>> Fails(ErrorCode code, const std::string& words);

}  // namespace cuboid
