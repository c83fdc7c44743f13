#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <variant>
#include <vector>

#include "core/base/error.h"
#include "core/data/matrix_source.h"
#include "core/exchange/file_options.h"
#include "core/task/task.h"

// How the workers import a Parquet data set, as plain data. It takes three rounds:
//
//   1. Each reads a share of the parts, and keeps the cells as they come, in chunks.
//   2. The coordinator settles the labels and the shape, and cuts the matrix into bands. Each
//      worker partitions its cells into shuffle chunks, by band.
//   3. Each gathers its band's shuffle chunks, and makes blocks of them.
//
// A band meets its cells in the order of the files, so duplicates fold just as for one reader.
// Chunks and shuffle chunks are arrays: of `Cell`s, or for a dense matrix of doubles in row-major
// order.
namespace cuboid {

// Writes the chunks {share, n}.
struct InputSplit {
  std::string first_part;  // of the whole data set, whose columns the others must match
  std::vector<std::string> parts;
  int64_t list_size = 0;  // if the rows are lists
};

// All that the coordinator learns of a share.
struct SplitSurvey {
  struct Part {
    int64_t rows = 0;
    int64_t first_missing = 0;  // the first row without a value, counted from 1
    std::vector<std::string> warnings;
  };

  std::vector<Part> parts;
  bool float32 = true;
  // Of triplets: what the numbers in the chunks stand for. Of a grid: each row's label.
  std::array<std::vector<std::string>, 2> ids;
  std::array<int64_t, 2> lengths{};  // of axes whose ids are positions
  std::vector<Cell> sample;          // of triplets, at random and without values
};

// Where a share's cells lie in the matrix.
struct SplitPlace {
  int64_t top = 0;                                 // of a grid
  std::array<std::vector<uint32_t>, 2> positions;  // by number; none if those are positions

  Cell Of(const Cell& cell) const {
    return {positions[0].empty() ? cell.row : positions[0].at(cell.row),
            positions[1].empty() ? cell.col : positions[1].at(cell.col), cell.value};
  }
};

// Writes the shuffle chunks {band, n, share}, whose cells count from their band's corner.
struct PartitionSplit {
  Kind kind = Kind::kDense;
  int64_t chunks = 0;
  VersionId chunk_version = 0;
  SplitPlace place;
  // Strictly ascending, with both ends. The bands between them are numbered in row-major order.
  std::vector<int64_t> row_cuts, col_cuts;
};

// Writes the blocks.
struct GatherBand {
  Kind kind = Kind::kDense;
  ElementType type = ElementType::kFloat64;
  Blocking blocking;
  Region band;                            // a whole number of blocks
  std::vector<ObjectRef> shuffle_chunks;  // in the order of the files
  Peers peers;
};

struct ImportStep {
  std::string path;  // the statement's
  FileOptions options;
  VersionId output = 0;
  int64_t share = 0;
  std::variant<InputSplit, PartitionSplit, GatherBand> work;
};

// One that a file states several times.
struct RepeatedCell {
  int64_t row = 0;
  int64_t col = 0;
  int64_t times = 0;

  auto operator<=>(const RepeatedCell&) const = default;
};

// What a chunk or a shuffle chunk holds.
template <typename T>
std::span<const T> ArrayIn(std::span<const std::byte> bytes) {
  return {reinterpret_cast<const T*>(bytes.data()), bytes.size() / sizeof(T)};
}

struct ImportReport {
  std::vector<BatchReport::Written> objects;  // in the order of writing
  SplitSurvey survey;
  // What is wrong with the data, as a `kFile` error. The user hears of the first that a single
  // reader would have met.
  std::optional<Error> fault;
  std::optional<RepeatedCell> repeated;
};

}  // namespace cuboid
