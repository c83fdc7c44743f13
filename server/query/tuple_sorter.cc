#include "server/query/tuple_sorter.h"

#include <algorithm>
#include <cerrno>
#include <fstream>
#include <numeric>
#include <queue>
#include <system_error>
#include <type_traits>
#include <utility>

#include "core/base/error.h"
#include "core/base/string_format.h"

namespace cuboid {
namespace {

static_assert(std::is_trivially_copyable_v<Scalar>);

constexpr size_t kFewestTuplesSorted = 1024;

Error ScratchError(const TemporaryFolder& folder) {
  return {ErrorCode::kStorage, Format("cannot sort in {}: {}", folder.path().parent_path().string(),
                                      std::generic_category().message(errno))};
}

std::streamsize BytesOf(size_t scalars) {
  return static_cast<std::streamsize>(scalars * sizeof(Scalar));
}

}  // namespace

TupleSorter::TupleSorter(Options options)
    : options_(std::move(options)),
      // Sorting makes a copy.
      capacity_(std::max<size_t>(2, options_.memory_bytes / 2 / sizeof(Scalar) / options_.width)) {
  if (options_.limit)
    capacity_ = std::min(capacity_,
                         std::max(kFewestTuplesSorted, 2 * static_cast<size_t>(*options_.limit)));
}

bool TupleSorter::Precedes(Tuple a, Tuple b) const {
  for (size_t n = 0; n < options_.descending.size(); ++n) {
    const std::weak_ordering order = Order(a[n], b[n], options_.descending[n]);
    if (std::is_neq(order)) return std::is_lt(order);
  }
  return false;
}

void TupleSorter::Add(Tuple tuple) {
  if (!bar_.empty() && !Precedes(tuple, bar_)) return;
  held_.insert(held_.end(), tuple.begin(), tuple.end());
  if (held() < capacity_) return;
  Sort();
  if (held() > capacity_ / 2) Spill();
}

void TupleSorter::Sort() {
  options_.cancellation();
  std::vector<size_t> order(held());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::stable_sort(order,
                           [this](size_t a, size_t b) { return Precedes(Held(a), Held(b)); });
  if (options_.limit && *options_.limit < std::ssize(order)) {
    const Tuple first_unwanted = Held(order[*options_.limit]);
    bar_.assign(first_unwanted.begin(), first_unwanted.end());
    order.resize(*options_.limit);
  }
  std::vector<Scalar> sorted;
  sorted.reserve(held_.size());
  for (const size_t n : order) std::ranges::copy(Held(n), std::back_inserter(sorted));
  held_ = std::move(sorted);
}

void TupleSorter::Spill() {
  if (!folder_) folder_.emplace(options_.scratch_parent);
  std::ofstream file(folder_->path() / "runs", std::ios::binary | std::ios::app);
  if (!file.write(reinterpret_cast<const char*>(held_.data()), BytesOf(held_.size())).flush())
    throw ScratchError(*folder_);
  run_ends_.push_back((run_ends_.empty() ? 0 : run_ends_.back()) + held_.size());
  held_.clear();
}

void TupleSorter::Merge(const TupleSink& consume) {
  struct Run {
    size_t next = 0;  // in the file
    size_t end = 0;
    std::vector<Scalar> buffer;
    Tuple rest;  // of the buffer
  };
  const TemporaryFolder& folder = folder_.value();
  const size_t width = options_.width;
  const size_t buffered = std::max<size_t>(1, capacity_ / run_ends_.size()) * width;
  std::ifstream file(folder.path() / "runs", std::ios::binary);
  std::vector<Run> runs(run_ends_.size());
  const auto follows = [&](size_t a, size_t b) {
    return a > b ? !Precedes(runs[a].rest, runs[b].rest) : Precedes(runs[b].rest, runs[a].rest);
  };
  std::priority_queue<size_t, std::vector<size_t>, decltype(follows)> heads(follows);
  const auto enqueue = [&](size_t n) {
    Run& run = runs[n];
    if (run.rest.empty()) {
      options_.cancellation();
      run.buffer.resize(std::min(buffered, run.end - run.next));
      file.seekg(BytesOf(run.next));
      if (!file.read(reinterpret_cast<char*>(run.buffer.data()), BytesOf(run.buffer.size())))
        throw ScratchError(folder);
      run.next += run.buffer.size();
      run.rest = run.buffer;
    }
    if (!run.rest.empty()) heads.push(n);
  };
  for (size_t n = 0; n < runs.size(); ++n) {
    runs[n] = {n == 0 ? 0 : run_ends_[n - 1], run_ends_[n]};
    enqueue(n);
  }
  while (!heads.empty()) {
    const size_t n = heads.top();
    heads.pop();
    consume(runs[n].rest.first(width));
    runs[n].rest = runs[n].rest.subspan(width);
    enqueue(n);
  }
}

void TupleSorter::Drain(const TupleSink& consume) && {
  Sort();
  if (run_ends_.empty()) {
    for (size_t n = 0; n < held(); ++n) consume(Held(n));
    return;
  }
  Spill();
  held_.shrink_to_fit();
  Merge(consume);
}

}  // namespace cuboid
