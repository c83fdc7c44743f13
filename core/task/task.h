#pragma once

#include <cstddef>
#include <cstdint>
#include <map>
#include <string>
#include <variant>
#include <vector>

#include "core/base/geometry.h"
#include "core/base/object.h"
#include "core/ops/bins.h"
#include "core/ops/cell_program.h"
#include "core/ops/cuboid_split.h"
#include "core/ops/generator.h"
#include "core/ops/ordering.h"
#include "core/ops/propagation.h"
#include "core/ops/ranking.h"
#include "core/ops/reduction.h"
#include "core/ops/routine.h"

// The task graph as plain data: all that a worker is told.
//
// A stage cuts its cells into tiles and runs one `Program` for each. Every step makes a block of
// the tile's shape, from the tile's `input`s or from the blocks of earlier steps, its `source`s.
// The last step's block goes to the sink.
namespace cuboid {

inline constexpr int32_t kNoInput = -1;

// The input as one block. It has the input's shape, which need not be the tile's.
struct ReadStep {
  int32_t input = 0;
  Kind kind = Kind::kDense;
  ElementType type = ElementType::kFloat64;
};
// CuboidMM's local multiplication.
struct MultiplyStep {
  int32_t left_input = 0;
  int32_t right_input = 0;
  Kind left_kind = Kind::kDense;
  Kind right_kind = Kind::kDense;
  ElementType type = ElementType::kFloat64;
  bool strassen = false;  // where the operands are dense and large enough
  // The planner's estimates, if both are sparse. They are not sent to workers.
  double skew = 1;  // how many times more terms it has than if the cells were scattered evenly
  double cells_per_term = 1;

  Kind kind() const { return left_kind == right_kind ? left_kind : Kind::kDense; }
};
// CuboidMM's aggregation: the sum of the input's partial products.
struct AddUpStep {
  int32_t input = 0;
  Kind kind = Kind::kDense;
  ElementType type = ElementType::kFloat64;
};
// Merges and finishes the states that a `ReduceSink` wrote.
struct FinishStep {
  int32_t input = 0;
  Reduction reduction;
  ElementType type = ElementType::kFloat64;
};
struct GenerateStep {
  Generator generator;
};
struct ConvertStep {
  int32_t source = 0;
  Kind kind = Kind::kDense;
  ElementType type = ElementType::kFloat64;
};
struct MapStep {
  std::vector<int32_t> sources;
  CellProgram program;
};
// The source's cells where the mask is not zero.
struct KeepStep {
  int32_t source = 0;
  int32_t mask_source = 0;
  bool at_stored_zeros = false;  // of the mask too, which then stands for its pattern
};
// The source with the stored cells of a sparse patch in place of its own, or with none there.
struct PatchStep {
  int32_t source = 0;
  int32_t patch_source = 0;
  bool erases = false;
};
// left @ right.T at the stored cells of a sparse pattern. It stores those that are zero too.
struct SddmmStep {
  int32_t pattern_source = 0;
  int32_t left_input = 0;
  int32_t right_input = 0;
  Kind side_kind = Kind::kDense;  // of both
  ElementType type = ElementType::kFloat64;
};
// From each row of the left input to each of the right: dense, or at the stored cells of a pattern.
struct DistanceStep {
  int32_t left_input = 0;
  int32_t right_input = 0;
  int32_t pattern_source = kNoInput;
  Kind side_kind = Kind::kDense;  // of both
  ElementType type = ElementType::kFloat64;
};
// The largest cells in each row of left @ right.T plus a column and a row, which is never built.
struct RankProductStep {
  // More would take too long to keep in order, if the sides are dense.
  static constexpr int64_t kMostKept = 128;

  int32_t left_input = 0;
  int32_t right_input = 0;
  int32_t column_input = kNoInput;
  int32_t row_input = kNoInput;
  int32_t exclude_input = kNoInput;  // where it has a cell, the tile's is passed over
  int64_t count = 1;
  // The whole matrix is. A tile off its diagonal also keeps the largest cells of each column.
  bool symmetric = false;
  Kind side_kind = Kind::kDense;  // of both
  ElementType type = ElementType::kFloat64;
};
// 1 at each stored cell of a sparse source.
struct ObserveStep {
  int32_t source = 0;
};
// The tile's part of the best cells that a `TopSink` left in the input, which has whole rows.
struct TopStep {
  int32_t input = 0;
  Ranking ranking;
  ElementType type = ElementType::kFloat64;
};
// Its operands are the inputs of the program, in order.
struct RoutineStep {
  Routine routine;
};
// The source's cells (i, j) for which j - i, counted in the whole matrix, lies in `diagonals`.
struct DiagonalsStep {
  int32_t source = 0;
  Range diagonals;
};

// A column of values, after they have passed along the links among the tile's own nodes. The links'
// input has the graph's whole shape, and slices only there. They are sparse and not transposed.
struct PropagateStep {
  static constexpr double kScratchBytesPerNode = 20;

  int32_t links_input = 0;
  int32_t values_input = 0;
  Propagation rule = Propagation::kRelax;
  ElementType links_type = ElementType::kFloat64;
  ElementType type = ElementType::kFloat64;
};

// The next three rearrange a matrix. Their `input` has its whole shape, but slices only where the
// tile needs them. The slices are of the step's kind and type. Those that are sparse or taken from
// are not transposed.

// Rows or columns of it. The picks are the tile's rows of a sparse matrix that has a cell at (i, j)
// if the i-th is the input's j-th.
struct TakeStep {
  int32_t input = 0;
  Kind kind = Kind::kDense;
  ElementType type = ElementType::kFloat64;
  int32_t picks_input = 0;
  bool rows = true;
  double density = 1;  // the planner's estimate, which is not sent to workers
};
// Its cells, row by row, in rows of another width. The tile is whole rows, or part of one.
struct ReshapeStep {
  int32_t input = 0;
  Kind kind = Kind::kDense;
  ElementType type = ElementType::kFloat64;
  int64_t width = 1;
};
// Each of its rows in order. The result is dense.
struct OrderStep {
  int32_t input = 0;
  Kind kind = Kind::kDense;
  ElementType type = ElementType::kFloat64;
  Ordering ordering;
};
using Step =
    std::variant<ReadStep, MultiplyStep, AddUpStep, FinishStep, GenerateStep, ConvertStep, MapStep,
                 KeepStep, SddmmStep, ObserveStep, TopStep, RoutineStep, DiagonalsStep, TakeStep,
                 ReshapeStep, OrderStep, PropagateStep, DistanceStep, RankProductStep, PatchStep>;

// Stores each tile.
struct EmitSink {
  // The result is symmetric and its tiles square: one above the diagonal is also stored below it.
  bool mirror = false;
  bool pack = false;  // the result is there to stay
};
// Folds a task's tiles, in their order, and stores one state for each range of lanes.
struct ReduceSink {
  Reduction reduction;
};
// Stores each tile's running sums. A task has all the tiles of its lanes, in order.
struct ScanSink {
  ReduceAxis lanes = ReduceAxis::kColumns;
};
// Adds up input.T @ tile over a task's tiles, in their order, and stores that partial product.
// The tiles are dense, and span all columns.
struct TransposeMultiplySink {
  int32_t input = 0;
  Kind kind = Kind::kDense;  // of the input
};
// Stores the best cells of each row among a task's tiles, in blocks that are as wide as can be.
struct TopSink {
  Ranking ranking;
  int64_t width = 0;                 // of the matrix
  int32_t exclude_input = kNoInput;  // where it has a cell, the tile's is passed over

  constexpr Region BlockAround(const Region& tile) const {
    const int64_t left = tile.cols.begin / kMaxBlockSide * kMaxBlockSide;
    return {tile.rows, {left, std::min(left + kMaxBlockSide, width)}};
  }
};
// Adds up the cells of a task's tiles in each bin of a coarse grid, and stores those partial sums.
struct BinSink {
  Bins bins;
};
// Counts the digits of the stored cells of a task's tiles, and stores those partial counts.
struct DigitSink {
  KeyDigits digits;
};
using Sink = std::variant<EmitSink, ReduceSink, ScanSink, TransposeMultiplySink, TopSink, BinSink,
                          DigitSink>;

struct Program {
  std::vector<Step> steps;
  Sink sink;
};

// Null if the input is no factor.
const MultiplyStep* ProductReading(const Program& program, int32_t input);
// Null if the input is no side of a sampled product.
const SddmmStep* SampleReading(const Program& program, int32_t input);
// Of a program that runs in rounds.
const MultiplyStep& OnlyProductOf(const Program& program);
// Whether each tile off the diagonal is also stored transposed.
bool Mirrors(const Program& program);
// Whether the blocks that it stores are packed.
bool Packs(const Program& program);

// A window of a stored block, laid into a `SubmatrixRef`.
struct SliceRef {
  ObjectRef block;
  WindowMap mapping;
  int64_t cells = 0;         // of the whole block
  int64_t bytes = 0;         // likewise, if it is plain or once it is widened
  double share = 1;          // the window's, of the block's area
  int64_t packed_bytes = 0;  // or 0 if it is plain. It is not sent to workers.

  int64_t stored_bytes() const { return packed_bytes > 0 ? packed_bytes : bytes; }
};

// A rectangle of an operand: a `Submatrix` by name.
struct SubmatrixRef {
  Shape shape;
  std::vector<SliceRef> slices;
};

struct Tile {
  Region region;                // a whole number of the output's blocks
  std::vector<int32_t> inputs;  // for each input of the program, one of the task's, or `kNoInput`
};

// One worker's part of a stage; in a product, one cuboid. It fetches each of another worker's
// blocks once, however many tiles use it. Running it again writes the same objects.
struct Task {
  int64_t part = 0;  // of the objects that it writes
  std::vector<SubmatrixRef> inputs;
  std::vector<Tile> tiles;
  // If there are any, the program's one product streams along the common dimension, so that the
  // task never holds its whole cuboid. Each round lists the same tiles, with the product's inputs
  // for one part of that dimension; `tiles` then has only the other inputs.
  std::vector<std::vector<Tile>> rounds;
  // It keeps its inputs until it ends, as BMM and CPMM do, and not only until their last tile.
  bool holds_inputs = false;
  // How many it was planned for. That fixes the order of its sums, wherever it comes to run.
  int32_t threads = 1;
};

// Where other workers listen. A wildcard host, such as 0.0.0.0, is the coordinator's machine.
using Peers = std::map<WorkerId, std::string>;

struct TaskBatch {
  Program program;
  VersionId output = 0;
  Blocking output_blocking;
  bool flush_denormals = false;
  Peers peers;
  std::vector<Task> tasks;
  int32_t tiles_ahead = 1;  // how many may be fetched and not yet finished; it bounds their memory
  bool on_gpu = false;
  bool insists_on_gpu = false;     // if a call to a card fails, so does the batch
  VersionId routes = 0;            // the `Routes` by which blocks reach its tasks, if any
  bool stealable = false;          // the tiles that it has not begun may be taken from it
  std::vector<VersionId> garbage;  // to drop first, which saves a call
};

// How far a batch has got, in the tiles of all its tasks.
struct BatchProgress {
  int64_t finished = 0;
  int64_t begun = 0;
  int64_t limit = 0;  // where it will stop
};

// What the host asked of its GPUs.
struct GpuCalls {
  int64_t queued = 0;       // kernels, calls of libraries, and copies
  int64_t allocations = 0;  // from the driver
  int64_t waits = 0;        // for queued work

  void Add(const GpuCalls& more) {
    queued += more.queued;
    allocations += more.allocations;
    waits += more.waits;
  }
};

// What a worker's GPUs did, or are expected to do.
struct GpuWork {
  int64_t tasks = 0;
  int64_t fallbacks = 0;   // the tasks that they left to the CPU
  CuboidSplit subcuboids;  // the finest (P₂, Q₂, R₂) of any task
  double pcie_bytes = 0;   // both ways, and also for the CPU's sake
  GpuCalls calls;

  void Add(const GpuWork& more) {
    tasks += more.tasks;
    fallbacks += more.fallbacks;
    if (more.subcuboids.count() > subcuboids.count()) subcuboids = more.subcuboids;
    pcie_bytes += more.pcie_bytes;
    calls.Add(more.calls);
  }
};

// A matrix that takes no more is not worth a call to a worker by itself, to fetch or to drop it.
inline constexpr int64_t kSmallMatrixBytes = 4 << 10;

struct BatchReport {
  struct Written {
    ObjectId id;
    int64_t cells = 0;
    int64_t bytes = 0;
  };

  std::vector<Written> blocks;
  int64_t received_bytes = 0;     // from other workers
  int64_t peak_memory_bytes = 0;  // of the whole worker, since it last ran no batch
  double flops = 0;               // of its products
  GpuWork gpu;
  int64_t jobs = 0;         // of its graph
  int64_t tiles = 0;        // that the CPU computed
  double busy_seconds = 0;  // that its threads took for them, together
  // A copy of what it wrote, if that is one small block in the host's memory.
  std::vector<std::byte> only_block;
};

}  // namespace cuboid
