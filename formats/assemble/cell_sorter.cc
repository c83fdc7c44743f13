#include "formats/assemble/cell_sorter.h"

#include <algorithm>
#include <utility>

#include "core/base/check.h"
#include "formats/assemble/run_merge.h"

namespace cuboid::formats {
namespace {

// Each holds 64 bytes for every one of `sorted_cells`.
constexpr int kMostSortingThreads = 4;

class RunSource final : public MatrixSource {
 public:
  RunSource(MatrixHeader header, std::unique_ptr<CellFile> file, Run run, int threads)
      : header_(std::move(header)),
        file_(std::move(file)),
        run_(std::move(run)),
        threads_(threads) {}

  const MatrixHeader& header() const override { return header_; }

  void ReadRegion(const Region& /*region*/, std::span<double> /*values*/) override {
    CheckFailed("only a dense matrix has regions");
  }

  void ScanCells(const std::function<void(std::span<const Cell>)>& consume) override {
    constexpr int64_t kBatchCells = int64_t{1} << 15;
    struct Batch {
      Extent extent;
      std::vector<Cell> cells;
    };
    Pipeline<Batch> ahead(
        threads_, [&](Batch& batch) { file_->Read(batch.extent, batch.cells); },
        [&](Batch& batch) { consume(batch.cells); });
    for (RunCursor cursor(run_); !cursor.ended(); ahead.Start()) {
      ahead.vacant().extent = cursor.Take(kBatchCells);
    }
    ahead.Drain();
  }

 private:
  MatrixHeader header_;
  std::unique_ptr<CellFile> file_;
  Run run_;
  int threads_;
};

}  // namespace

void CellSorter::Piece::Sort() {
  chunk.distinct = AreStrictlyAscending(cells);
  if (!chunk.distinct) {
    sorter.Sort(cells);
    chunk.distinct = AreStrictlyAscending(cells);
  }
  chunk.first = KeyOf(cells.front());
  chunk.last = KeyOf(cells.back());
}

CellSorter::CellSorter(DataFile file, Positions positions)
    : file_(std::move(file)),
      positions_(positions),
      threads_(std::min(file_.request->threads, kMostSortingThreads)),
      scratch_(std::make_unique<CellFile>(file_)),
      input_(
          std::in_place, threads_,
          [this](Piece& piece) {
            if (positions_ == Positions::kFinal) piece.Sort();
            piece.chunk.extent = scratch_->Append(piece.cells);
          },
          [this](Piece& piece) {
            chunks_.push_back(piece.chunk);
            piece.cells.clear();
          }),
      filling_(&input_->vacant().cells) {
  CUBOID_CHECK(file_.limits().sorted_cells >= 1 && file_.limits().merged_runs >= 2);
}

void CellSorter::Add(std::span<const Cell> cells) {
  while (!cells.empty()) {
    const int64_t room = file_.limits().sorted_cells - std::ssize(*filling_);
    const std::span<const Cell> some = cells.first(std::min(room, std::ssize(cells)));
    filling_->insert(filling_->end(), some.begin(), some.end());
    if (std::ssize(some) == room) Spill();
    cells = cells.subspan(some.size());
  }
}

void CellSorter::Spill() {
  input_->Start();
  filling_ = &input_->vacant().cells;
  filling_->reserve(file_.limits().sorted_cells);
}

void CellSorter::EndInput() {
  if (!input_) return;
  if (!filling_->empty()) input_->Start();
  input_->Drain();
  input_.reset();
  filling_ = nullptr;
}

void CellSorter::Renumber(std::span<const uint32_t> rows, std::span<const uint32_t> cols) {
  CUBOID_CHECK(positions_ == Positions::kProvisional);
  EndInput();
  const auto renumber = [&](Piece& piece) {
    scratch_->Read(piece.chunk.extent, piece.cells);
    for (Cell& cell : piece.cells) {
      if (!rows.empty()) cell.row = rows[cell.row];
      if (!cols.empty()) cell.col = cols[cell.col];
    }
    piece.Sort();
    piece.chunk.extent = scratch_->Replace(piece.chunk.extent, piece.cells);
  };
  Pipeline<Piece> pipeline(threads_, renumber,
                           [&](Piece& piece) { chunks_.push_back(piece.chunk); });
  for (const Chunk& chunk : std::exchange(chunks_, {})) {
    pipeline.vacant().chunk = chunk;
    pipeline.Start();
  }
  pipeline.Drain();
  positions_ = Positions::kFinal;
}

OpenedMatrix CellSorter::Finish(MatrixHeader header, Duplicates duplicates,
                                std::string understood_as) && {
  CUBOID_CHECK(positions_ == Positions::kFinal);
  EndInput();
  int64_t stated = 0;
  for (const Chunk& chunk : chunks_) stated += chunk.extent.cells;
  std::vector<Run> runs = ChainChunks();
  const bool finished = runs.size() == 1 && std::ranges::all_of(chunks_, &Chunk::distinct);
  Run all = finished ? std::move(runs.front())
                     : MergeAll(std::move(runs), DuplicateFolder(duplicates, header, file_));
  header.kind = Kind::kSparse;
  header.stored_cells = all.cells();
  understood_as += DescribeFolding(stated - header.stored_cells, duplicates);
  return {
      std::make_unique<RunSource>(std::move(header), std::move(scratch_), std::move(all), threads_),
      std::move(understood_as)};
}

std::vector<Run> CellSorter::ChainChunks() const {
  std::vector<Run> runs(1);
  for (size_t n = 0; n < chunks_.size(); ++n) {
    if (n > 0 && chunks_[n].first <= chunks_[n - 1].last) runs.emplace_back();
    runs.back().Append(chunks_[n].extent);
  }
  return runs;
}

// Duplicates are left for the last pass, so that how a sum is rounded does not depend on the runs.
std::vector<Run> CellSorter::MergeGroups(std::span<const Run> runs) {
  auto target = std::make_unique<CellFile>(file_);
  std::vector<Run> merged;
  while (!runs.empty()) {
    const auto group = runs.first(std::min(std::ssize(runs), file_.limits().merged_runs));
    Run& run = merged.emplace_back();
    MergeRuns(*scratch_, group, threads_,
              [&](std::span<const Cell> cells) { run.Append(target->Append(cells)); });
    runs = runs.subspan(group.size());
  }
  scratch_ = std::move(target);
  return merged;
}

Run CellSorter::MergeAll(std::vector<Run> runs, DuplicateFolder folder) {
  while (std::ssize(runs) > file_.limits().merged_runs) runs = MergeGroups(runs);
  auto target = std::make_unique<CellFile>(file_);
  Run all;
  MergeRuns(*scratch_, runs, threads_,
            [&](std::span<const Cell> cells) { all.Append(target->Append(folder.Fold(cells))); });
  all.Append(target->Append(folder.Finish()));
  scratch_ = std::move(target);
  return all;
}

}  // namespace cuboid::formats
