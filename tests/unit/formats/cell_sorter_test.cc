#include "formats/assemble/cell_sorter.h"

#include <algorithm>
#include <array>
#include <map>
#include <numeric>
#include <random>
#include <utility>

#include "core/base/hash.h"
#include "core/base/string_format.h"
#include "tests/unit/formats/file_fixture.h"

namespace cuboid::formats {
namespace {

using testing::HasSubstr;

struct SortLimits {
  int64_t chunk_cells = FileLimits().sorted_cells;
  int64_t merged_runs = FileLimits().merged_runs;
  int threads = 3;
};

// From a run for each cell, merged in many passes, to a single run.
constexpr std::array<SortLimits, 5> kLimits = {{{1, 2, 1}, {7, 3}, {64, 5}, {100, 512}, {}}};
constexpr Shape kHugeShape = {kMaxAxisLength, kMaxAxisLength};

// The values are such that a sum in another order is rounded differently.
Cells RandomCells(int64_t count, int64_t side) {
  Cells cells;
  for (int64_t n = 0; n < count; ++n) {
    cells.push_back({static_cast<int64_t>(Draw(1, n) % side),
                     static_cast<int64_t>(Draw(2, n) % side), 1 / static_cast<double>(n + 1)});
  }
  return cells;
}

Cells Model(const Cells& cells, Duplicates rule) {
  std::map<std::pair<int64_t, int64_t>, std::vector<double>> stated;
  for (const auto& [row, col, value] : cells) stated[{row, col}].push_back(value);
  Cells result;
  for (const auto& [at, values] : stated) {
    double value = std::accumulate(values.begin(), values.end(), 0.0);
    if (rule == Duplicates::kMean) value /= static_cast<double>(values.size());
    result.push_back({at.first, at.second, rule == Duplicates::kLast ? values.back() : value});
  }
  return result;
}

void ExpectCells(const OpenedMatrix& matrix, const Cells& expected) {
  EXPECT_EQ(matrix.source->header().stored_cells, std::ssize(expected));
  for (int pass = 0; pass < 2; ++pass) {
    Cells cells;
    matrix.source->ScanCells([&](std::span<const Cell> batch) {
      cells.insert(cells.end(), batch.begin(), batch.end());
    });
    EXPECT_EQ(cells, expected) << "in pass " << pass;
  }
}

class Sorter : public FileTest {
 protected:
  DataFile FileWith(SortLimits sort) {
    limits_ = {.sorted_cells = sort.chunk_cells, .merged_runs = sort.merged_runs};
    threads_ = sort.threads;
    return {"m.dat", {}, &Named("m.dat")};
  }

  OpenedMatrix Sort(const Cells& cells, Duplicates rule, SortLimits sort) {
    CellSorter sorter(FileWith(sort));
    sorter.Add(cells);
    return std::move(sorter).Finish({.shape = kHugeShape}, rule, "cells");
  }

  void ExpectTheModel(const Cells& cells) {
    for (const SortLimits sort : kLimits) {
      SCOPED_TRACE(Format("in chunks of {}", sort.chunk_cells));
      for (const Duplicates rule : {Duplicates::kSum, Duplicates::kLast, Duplicates::kMean}) {
        ExpectCells(Sort(cells, rule, sort), Model(cells, rule));
      }
    }
  }
};

TEST_F(Sorter, NoCellsAndOneCellAreMatrices) {
  ExpectTheModel({});
  ExpectTheModel({{3, 4, 5}});
}

TEST_F(Sorter, DistinctCellsMayComeInAnyOrder) {
  Cells cells = Model(RandomCells(700, 5000), Duplicates::kLast);
  ExpectTheModel(cells);
  std::ranges::reverse(cells);
  ExpectTheModel(cells);
  std::ranges::stable_sort(cells, {}, &Cell::col);
  ExpectTheModel(cells);
  std::ranges::shuffle(cells, std::mt19937(1));
  ExpectTheModel(cells);
}

TEST_F(Sorter, DuplicatesAreFoldedInTheOrderOfTheFile) {
  Cells cells = RandomCells(700, 12);
  ExpectTheModel(cells);
  std::ranges::stable_sort(cells, {}, KeyOf);
  ExpectTheModel(cells);
  ExpectTheModel(RandomCells(300, 1));
}

TEST_F(Sorter, RunsAndDuplicatesMayOutlastEveryBatch) {
  for (const int64_t side : {2, 300}) {
    const Cells cells = RandomCells(100'000, side);
    ExpectCells(Sort(cells, Duplicates::kMean, {9000, 4}), Model(cells, Duplicates::kMean));
  }
}

TEST_F(Sorter, ADuplicateBetweenTwoSortedChunksIsFound) {
  const OpenedMatrix matrix =
      Sort({{0, 0, 1}, {0, 1, 2}, {0, 1, 3}, {1, 0, 4}}, Duplicates::kSum, {.chunk_cells = 2});
  ExpectCells(matrix, {{0, 0, 1}, {0, 1, 5}, {1, 0, 4}});
  EXPECT_EQ(matrix.understood_as, "cells; 1 duplicate summed");
}

TEST_F(Sorter, TheErrorNamesTheFirstDuplicateAndCountsItInAllRuns) {
  Cells cells = Model(RandomCells(300, 5000), Duplicates::kLast);
  cells.insert(cells.begin(), {{9000, 0, 1}, {9000, 0, 1}, {6000, 7, 1}});
  cells.insert(cells.begin() + 150, {6000, 7, 1});
  cells.push_back({6000, 7, 1});
  for (const SortLimits sort : kLimits) {
    EXPECT_THAT(ErrorOf([&] { Sort(cells, Duplicates::kError, sort); }),
                HasSubstr("the cell at row 6000, column 7 (counting from 0) is stated 3 times"));
  }
}

TEST_F(Sorter, NearAndFarPositionsMayMix) {
  constexpr std::array<int64_t, 6> kFar = {int64_t{1} << 31, (int64_t{1} << 32) - 1,
                                           int64_t{1} << 32, (int64_t{1} << 32) + 1,
                                           int64_t{1} << 47, kMaxAxisLength - 1};
  Cells cells = RandomCells(700, 40);
  for (Cell& cell : cells) {
    if (cell.row < std::ssize(kFar)) cell.row = kFar[cell.row];
    if (cell.col < std::ssize(kFar)) cell.col = kFar[cell.col];
  }
  ExpectTheModel(cells);
  ExpectTheModel(Model(cells, Duplicates::kLast));
}

TEST_F(Sorter, CellsAreOrderedByTheirNewNumbers) {
  std::vector<uint32_t> rows(30);
  std::iota(rows.rbegin(), rows.rend(), 0);
  std::vector<uint32_t> cols = rows;
  std::ranges::shuffle(cols, std::mt19937(1));
  for (const Cells& cells : {RandomCells(700, 30), Model(RandomCells(700, 30), Duplicates::kSum)}) {
    Cells moved;
    for (const auto& [row, col, value] : cells) moved.push_back({rows[row], cols[col], value});
    for (const SortLimits sort : kLimits) {
      CellSorter sorter(FileWith(sort), CellSorter::Positions::kProvisional);
      for (const Cell& cell : cells) sorter.Add(cell);
      sorter.Renumber(rows, cols);
      ExpectCells(std::move(sorter).Finish({.shape = {30, 30}}, Duplicates::kLast, ""),
                  Model(moved, Duplicates::kLast));
    }
  }
}

}  // namespace
}  // namespace cuboid::formats
