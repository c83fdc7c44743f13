#include "formats/cell_sorter.h"

#include <algorithm>
#include <utility>

#include "core/check.h"
#include "core/format.h"
#include "core/text.h"
#include "formats/run_merge.h"

namespace cuboid::formats {
namespace {

class RunSource final : public MatrixSource {
 public:
  RunSource(MatrixHeader header, std::unique_ptr<CellFile> file, Run run)
      : header_(std::move(header)), file_(std::move(file)), run_(std::move(run)) {}

  const MatrixHeader& header() const override { return header_; }

  void ReadRegion(const Region& /*region*/, std::span<double> /*values*/) override {
    CheckFailed("only a dense matrix has regions");
  }

  void ScanCells(const std::function<void(std::span<const Cell>)>& consume) override {
    constexpr int64_t kBatchCells = int64_t{1} << 13;
    RunReader reader(*file_, run_, kBatchCells);
    for (auto batch = reader.Next(); !batch.empty(); batch = reader.Next()) consume(batch);
  }

 private:
  MatrixHeader header_;
  std::unique_ptr<CellFile> file_;
  Run run_;
};

bool AreStrictlyAscending(std::span<const Cell> cells) {
  const auto not_before = [](const Cell& a, const Cell& b) { return KeyOf(a) >= KeyOf(b); };
  return std::ranges::adjacent_find(cells, not_before) == cells.end();
}

}  // namespace

void CellSorter::Chunk::Sort(std::vector<Cell>& cells, std::vector<Cell>& spare) {
  distinct = AreStrictlyAscending(cells);
  if (!distinct) {
    SortCells(cells, spare);
    distinct = AreStrictlyAscending(cells);
  }
  first = KeyOf(cells.front());
  last = KeyOf(cells.back());
}

CellSorter::Feed::Feed(CellSorter& sorter, int64_t part) : sorter_(&sorter), part_(part) {
  cells_.reserve(sorter.limits_.chunk_cells);
}

void CellSorter::Feed::Finish() && {
  if (!cells_.empty()) Spill();
  cells_ = std::vector<Cell>();
  spare_ = std::vector<Cell>();
}

void CellSorter::Feed::Spill() {
  Chunk chunk{.part = part_};
  if (sorter_->positions_ == Positions::kFinal) chunk.Sort(cells_, spare_);
  chunk.extent = sorter_->scratch_->Append(cells_);
  cells_.clear();
  const std::scoped_lock lock(sorter_->mutex_);
  sorter_->chunks_.push_back(chunk);
}

CellSorter::CellSorter(const MatrixFile& file, Positions positions, SortLimits limits)
    : file_(&file),
      positions_(positions),
      limits_(limits),
      scratch_(std::make_unique<CellFile>(file)) {
  CUBOID_CHECK(limits.chunk_cells >= 1 && limits.merged_runs >= 2);
}

void CellSorter::Renumber(std::span<const uint32_t> rows, std::span<const uint32_t> cols) {
  CUBOID_CHECK(positions_ == Positions::kProvisional);
  std::vector<Cell> cells;
  std::vector<Cell> spare;
  for (Chunk& chunk : chunks_) {
    cells.resize(chunk.extent.cells);
    scratch_->Read(chunk.extent, 0, cells);
    for (Cell& cell : cells) cell = {rows[cell.row], cols[cell.col], cell.value};
    chunk.Sort(cells, spare);
    scratch_->Overwrite(chunk.extent, cells);
  }
  positions_ = Positions::kFinal;
}

OpenedMatrix CellSorter::Finish(MatrixHeader header, Duplicates duplicates,
                                std::string understood_as) && {
  CUBOID_CHECK(positions_ == Positions::kFinal);
  int64_t stated = 0;
  for (const Chunk& chunk : chunks_) stated += chunk.extent.cells;
  std::vector<Run> runs = ChainChunks();
  const bool finished = runs.size() == 1 && std::ranges::all_of(chunks_, &Chunk::distinct);
  Run all = finished ? std::move(runs.front())
                     : MergeAll(std::move(runs), DuplicateFolder(duplicates, header, *file_));
  header.kind = Kind::kSparse;
  header.stored_cells = all.cells();
  if (stated > header.stored_cells) {
    understood_as += Format("; {} {}", Counted(stated - header.stored_cells, "duplicate"),
                            duplicates == Duplicates::kSum ? "summed" : "merged");
  }
  return {std::make_unique<RunSource>(std::move(header), std::move(scratch_), std::move(all)),
          std::move(understood_as)};
}

std::vector<Run> CellSorter::ChainChunks() {
  std::ranges::stable_sort(chunks_, {}, &Chunk::part);
  std::vector<Run> runs(1);
  for (size_t n = 0; n < chunks_.size(); ++n) {
    if (n > 0 && chunks_[n].first <= chunks_[n - 1].last) runs.emplace_back();
    runs.back().Append(chunks_[n].extent);
  }
  return runs;
}

// Duplicates are left for the last pass, so that how a sum is rounded does not depend on the runs.
std::vector<Run> CellSorter::MergeGroups(std::span<const Run> runs) {
  auto target = std::make_unique<CellFile>(*file_);
  std::vector<Run> merged;
  while (!runs.empty()) {
    const auto group = runs.first(std::min(std::ssize(runs), limits_.merged_runs));
    Run& run = merged.emplace_back();
    MergeRuns(*scratch_, group,
              [&](std::span<const Cell> cells) { run.Append(target->Append(cells)); });
    runs = runs.subspan(group.size());
  }
  scratch_ = std::move(target);
  return merged;
}

Run CellSorter::MergeAll(std::vector<Run> runs, DuplicateFolder folder) {
  while (std::ssize(runs) > limits_.merged_runs) runs = MergeGroups(runs);
  auto target = std::make_unique<CellFile>(*file_);
  Run all;
  MergeRuns(*scratch_, runs,
            [&](std::span<const Cell> cells) { all.Append(target->Append(folder.Fold(cells))); });
  all.Append(target->Append(folder.Finish()));
  scratch_ = std::move(target);
  return all;
}

}  // namespace cuboid::formats
