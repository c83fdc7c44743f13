#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "formats/assemble/cell_file.h"
#include "formats/assemble/cell_order.h"
#include "formats/assemble/duplicates.h"
#include "formats/base/data_file.h"
#include "formats/base/opened.h"
#include "formats/base/pipeline.h"

namespace cuboid::formats {

// Makes a sparse matrix of cells that arrive in any order, in memory that depends only on the
// request's limits: a parallel external merge sort. Cells that arrive in order and without
// duplicates are written once and never merged.
class CellSorter {
 public:
  enum class Positions : uint8_t {
    kFinal,
    kProvisional,  // until `Renumber`, which must then be called
  };

  explicit CellSorter(DataFile file, Positions positions = Positions::kFinal);
  CellSorter(const CellSorter&) = delete;
  CellSorter& operator=(const CellSorter&) = delete;

  // For duplicates, the file's order is that of these calls.
  void Add(std::span<const Cell> cells);
  void Add(const Cell& cell) {
    filling_->push_back(cell);
    if (std::ssize(*filling_) == file_.limits().sorted_cells) Spill();
  }

  // Moves each cell from its provisional (i, j) to (rows[i], cols[j]). An empty list moves nothing.
  void Renumber(std::span<const uint32_t> rows, std::span<const uint32_t> cols);

  // The matrix of these cells, which lie within `header.shape`. Its kind and count are set here.
  // Each scan of it is one sequential read of a scratch file.
  OpenedMatrix Finish(MatrixHeader header, Duplicates duplicates, std::string understood_as) &&;

 private:
  // What was written at once. It is sorted, and its keys are known, if positions are final.
  struct Chunk {
    Extent extent;
    CellKey first = 0;
    CellKey last = 0;
    bool distinct = false;  // whether no position occurs twice
  };
  struct Piece {
    std::vector<Cell> cells;
    RadixSorter sorter;
    Chunk chunk;

    void Sort();
  };

  void Spill();
  void EndInput();
  // In the file's order, each as long as the chunks continue one another.
  std::vector<Run> ChainChunks() const;
  // Each of these replaces `scratch_` with a file that holds its result.
  std::vector<Run> MergeGroups(std::span<const Run> runs);
  Run MergeAll(std::vector<Run> runs, DuplicateFolder folder);

  DataFile file_;
  Positions positions_;
  int threads_;
  std::unique_ptr<CellFile> scratch_;
  std::vector<Chunk> chunks_;
  std::optional<Pipeline<Piece>> input_;
  std::vector<Cell>* filling_;  // those of the input's vacant piece
};

}  // namespace cuboid::formats
