#include "worker/shuffle_writer.h"

#include <algorithm>
#include <vector>

#include "core/task/malformed_task.h"

namespace cuboid {
namespace {

// The shuffle chunk that is being filled, for each band.
template <typename T>
class Hands {
 public:
  Hands(const PartitionSplit& share, const ShuffleSink& send)
      : send_(send),
        across_(std::ssize(share.col_cuts) - 1),
        hands_((std::ssize(share.row_cuts) - 1) * across_),
        full_(std::clamp(kAllBytes / hands_.size(), kFewestBytes, kMostBytes) / sizeof(T)) {}

  void Add(int64_t i, int64_t j, std::span<const T> items) {
    const int64_t band = i * across_ + j;
    hands_[band].insert(hands_[band].end(), items.begin(), items.end());
    if (hands_[band].size() >= full_) Send(band);
  }

  void Finish() {
    for (int64_t band = 0; band < std::ssize(hands_); ++band) Send(band);
  }

 private:
  static constexpr size_t kAllBytes = 16 << 20;
  static constexpr size_t kFewestBytes = 64 << 10;
  static constexpr size_t kMostBytes = 1 << 20;

  void Send(int64_t band) {
    if (!hands_[band].empty()) send_(band, std::as_bytes(std::span(hands_[band])));
    hands_[band].clear();
  }

  const ShuffleSink& send_;
  int64_t across_;
  std::vector<std::vector<T>> hands_;
  size_t full_;
};

bool AreCuts(std::span<const int64_t> cuts) {
  return cuts.size() > 1 && cuts.front() == 0 && cuts.back() <= kMaxAxisLength &&
         std::ranges::adjacent_find(cuts, std::greater_equal()) == cuts.end();
}

int64_t BandOf(int64_t position, std::span<const int64_t> cuts) {
  Require(0 <= position && position < cuts.back(), "a cell lies outside its matrix");
  return std::ranges::upper_bound(cuts, position) - cuts.begin() - 1;
}

void PartitionCells(const PartitionSplit& share, const std::function<Buffer(int64_t)>& chunk,
                    const ShuffleSink& send) {
  Hands<Cell> hands(share, send);
  for (int64_t n = 0; n < share.chunks; ++n) {
    const Buffer cells = chunk(n);
    for (const Cell& numbered : ArrayIn<Cell>(cells.bytes())) {
      const auto [row, col, value] = share.place.Of(numbered);
      const int64_t i = BandOf(row, share.row_cuts);
      const int64_t j = BandOf(col, share.col_cuts);
      const Cell cell{row - share.row_cuts[i], col - share.col_cuts[j], value};
      hands.Add(i, j, {&cell, 1});
    }
  }
  hands.Finish();
}

void PartitionRows(const PartitionSplit& share, const std::function<Buffer(int64_t)>& chunk,
                   const ShuffleSink& send) {
  const std::vector<int64_t>& cuts = share.col_cuts;
  const int64_t width = cuts.back();
  Hands<double> hands(share, send);
  int64_t row = share.place.top;
  for (int64_t n = 0; n < share.chunks; ++n) {
    const Buffer rows = chunk(n);
    for (auto rest = ArrayIn<double>(rows.bytes()); !rest.empty(); rest = rest.subspan(width)) {
      Require(std::ssize(rest) >= width, "a chunk ends within a row");
      const int64_t i = BandOf(row++, share.row_cuts);
      for (int64_t j = 0; j + 1 < std::ssize(cuts); ++j)
        hands.Add(i, j, rest.subspan(cuts[j], cuts[j + 1] - cuts[j]));
    }
  }
  hands.Finish();
}

}  // namespace

void Partition(const PartitionSplit& share, const std::function<Buffer(int64_t)>& chunk,
               const ShuffleSink& send) {
  Require(AreCuts(share.row_cuts) && AreCuts(share.col_cuts), "its cuts do not ascend from 0");
  (share.kind == Kind::kSparse ? PartitionCells : PartitionRows)(share, chunk, send);
}

}  // namespace cuboid
