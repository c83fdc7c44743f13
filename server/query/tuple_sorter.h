#pragma once

#include <filesystem>
#include <functional>
#include <optional>
#include <vector>

#include "core/base/cancellation.h"
#include "core/base/temporary_folder.h"
#include "optimizer/query/scalar.h"

namespace cuboid {

using TupleSink = std::function<void(Tuple)>;

// A stable sort in bounded memory: what does not fit waits on disk in sorted runs.
class TupleSorter {
 public:
  struct Options {
    size_t width = 0;
    std::vector<bool> descending;  // for each of the leading fields that are the key
    std::optional<int64_t> limit;  // only so many are wanted, though it may give more
    std::filesystem::path scratch_parent;
    CancellationPoint cancellation = [] {};
    size_t memory_bytes = 32 << 20;
  };

  explicit TupleSorter(Options options);

  void Add(Tuple tuple);
  void Drain(const TupleSink& consume) &&;

 private:
  bool Precedes(Tuple a, Tuple b) const;
  size_t held() const { return held_.size() / options_.width; }
  Tuple Held(size_t n) const { return Tuple(held_).subspan(n * options_.width, options_.width); }
  // Sorts what is held, and drops what is beyond the limit.
  void Sort();
  void Spill();
  void Merge(const TupleSink& consume);

  Options options_;
  size_t capacity_;  // in tuples
  std::vector<Scalar> held_;
  std::vector<Scalar> bar_;  // once it is known, a tuple must precede this one to be wanted
  std::optional<TemporaryFolder> folder_;
  std::vector<size_t> run_ends_;  // in one file, counted in scalars
};

}  // namespace cuboid
