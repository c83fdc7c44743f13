#include "worker/batch_check.h"

#include <algorithm>
#include <limits>
#include <optional>
#include <set>
#include <span>
#include <vector>

#include "core/base/overlap.h"
#include "core/task/malformed_task.h"
#include "core/task/sink_rules.h"
#include "core/task/step_rules.h"
#include "net/address.h"

namespace cuboid {
namespace {

constexpr int64_t kMostThreads = 1 << 20;

void CheckWindowMap(const WindowMap& mapping, Shape input, InputUse use) {
  const auto [rows, cols] = mapping.window;
  Require(LiesIn(mapping.window, {kMaxBlockSide, kMaxBlockSide}),
          "it reads [{}:{}, {}:{}] of a block", rows.begin, rows.end, cols.begin, cols.end);
  Require(IsPossible(Shape{mapping.row, mapping.col}) && LiesIn(mapping.target(), input),
          "a slice at ({}, {}) lies outside its {}×{} input", mapping.row, mapping.col, input.rows,
          input.cols);
  Require(!mapping.transposed || use == InputUse::kCells || use == InputUse::kFactor,
          "{} is transposed",
          use == InputUse::kInPlace ? "what it reads in place" : "a partial result");
  Require(use != InputUse::kStates || rows.size() == input.rows,
          "the state of a reduction lacks rows");
}

void CheckAddress(const Peers& peers, WorkerId worker) {
  const auto peer = peers.find(worker);
  Require(peer != peers.end() && Address::Parse(peer->second).has_value(),
          "it has no address for worker {}", worker);
}

// The cells are made as one block, and then cut into those of the output.
void CheckWritten(const Region& cells, Kind kind, Blocking blocking) {
  // Each takes time, even without cells, and no budget stands against that.
  constexpr double kMostBlocksPerSparseTile = 0x1p24;
  RequireBlock(cells.shape(), kind);
  Require(cells.rows.begin % blocking.rows == 0 && cells.cols.begin % blocking.cols == 0,
          "it writes from ({}, {}), where no block of {}×{} starts", cells.rows.begin,
          cells.cols.begin, blocking.rows, blocking.cols);
  Require(
      kind == Kind::kDense || blocking.Covering(cells).shape().area() <= kMostBlocksPerSparseTile,
      "it cuts a tile of {}×{} into blocks of {}×{}", cells.rows.size(), cells.cols.size(),
      blocking.rows, blocking.cols);
}

class TaskChecker {
 public:
  // It adds the holders of the task's blocks to `holders`.
  TaskChecker(const TaskBatch& batch, std::span<const InputUse> uses, const Task& task,
              std::set<WorkerId>& holders)
      : batch_(batch),
        uses_(uses),
        task_(task),
        holders_(holders),
        read_as_(task.inputs.size(), kNoInput),
        sizes_(task.inputs.size()),
        loaded_(uses.size()) {}

  void Run() {
    Require(task_.part >= 0, "it writes part {}", task_.part);
    Require(IsBetween(task_.threads, 1, kMostThreads), "it is planned for {} threads",
            task_.threads);
    for (const Tile& tile : task_.tiles) {
      const auto [rows, cols] = tile.region;
      Require(LiesIn(tile.region, {kMaxAxisLength, kMaxAxisLength}),
              "it has the tile [{}:{}, {}:{}]", rows.begin, rows.end, cols.begin, cols.end);
    }
    Require(LieApart(task_.tiles, &Tile::region), "its tiles overlap");
    if (!task_.rounds.empty()) CheckRounds();

    std::optional<Region> projection;
    for (const Tile& tile : task_.tiles) {
      Load(tile, [&](InputUse use) { return use != InputUse::kFactor || task_.rounds.empty(); });
      const Kind kind = ModelTile(batch_.program, tile.region, loaded_, 0).result.kind;
      const Region written = TargetOf(batch_.program.sink, task_, tile).written;
      CheckWritten(written, kind, batch_.output_blocking);
      if (Mirrors(batch_.program)) CheckWritten(written.Transposed(), kind, batch_.output_blocking);
      if (!std::holds_alternative<TransposeMultiplySink>(batch_.program.sink)) continue;
      Require(projection.value_or(written) == written, "its projections differ in shape");
      projection = written;
    }
    if (task_.rounds.empty()) CommonDimensionOf(task_.tiles);
  }

 private:
  void CheckRounds() {
    Require(std::ranges::count(uses_, InputUse::kFactor) == 2 &&
                std::ranges::none_of(
                    batch_.program.steps,
                    [](const Step& step) { return std::holds_alternative<SddmmStep>(step); }),
            "it has rounds, but not exactly one product");
    int64_t depth = 0;
    for (const std::vector<Tile>& round : task_.rounds) {
      Require(std::ranges::equal(round, task_.tiles, {}, &Tile::region, &Tile::region),
              "a round has other tiles than its task");
      for (const Tile& tile : round) {
        Load(tile, [](InputUse use) { return use == InputUse::kFactor; });
        ModelRound(batch_.program, tile.region, loaded_, 0);
      }
      const int64_t more = CommonDimensionOf(round);
      Require(more <= kMaxAxisLength - depth, "its rounds are longer than any axis");
      depth += more;
    }
  }

  // The last product's, which is the same for all tiles.
  int64_t CommonDimensionOf(const std::vector<Tile>& pass) const {
    int64_t depth = 0;
    for (const Step& any : batch_.program.steps) {
      const auto* step = std::get_if<MultiplyStep>(&any);
      if (step == nullptr) continue;
      depth = ShapeOf(pass.front(), step->left_input).cols;
      for (const Tile& tile : pass) {
        Require(ShapeOf(tile, step->left_input).cols == depth,
                "the tiles of a product differ in its common dimension");
      }
    }
    return depth;
  }

  Shape ShapeOf(const Tile& tile, int32_t input) const {
    return task_.inputs[tile.inputs[input]].shape;
  }

  // Checks that the tile has the inputs that are `wanted` and no others, and notes their sizes.
  void Load(const Tile& tile, const auto& wanted) {
    Require(tile.inputs.size() == uses_.size(), "a tile has {} inputs, and the first has {}",
            tile.inputs.size(), uses_.size());
    std::ranges::fill(loaded_, nullptr);
    for (int32_t n = 0; n < std::ssize(uses_); ++n) {
      const int32_t input = tile.inputs[n];
      if (!wanted(uses_[n])) {
        Require(input == kNoInput, "a tile has input {} in a pass that does not read it", n);
        continue;
      }
      Require(IsIndex(input, std::ssize(task_.inputs)), "a tile names input {} of {}", input,
              task_.inputs.size());
      if (read_as_[input] == kNoInput) {
        CheckInput(task_.inputs[input], uses_[n]);
        read_as_[input] = n;
        sizes_[input] = InputSize::Of(task_.inputs[input]);
      }
      // It is prepared once, for the step that reads it first.
      Require(read_as_[input] == n, "input {} serves two purposes", input);
      loaded_[n] = &sizes_[input];
    }
  }

  void CheckInput(const SubmatrixRef& input, InputUse use) {
    Require(IsPossible(input.shape), "an input is {}×{}", input.shape.rows, input.shape.cols);
    for (const SliceRef& slice : input.slices) {
      CheckWindowMap(slice.mapping, input.shape, use);
      Require(slice.cells >= 0, "a block has {} cells", slice.cells);
      // A batch that fails erases its output.
      Require(slice.block.id.version != batch_.output, "it reads the version that it writes");
      holders_.insert(slice.block.holder);
    }
    Require(
        use == InputUse::kTerms || use == InputUse::kStates ||
            LieApart(input.slices, [](const SliceRef& slice) { return slice.mapping.target(); }),
        "the slices of an input overlap");
  }

  const TaskBatch& batch_;
  std::span<const InputUse> uses_;
  const Task& task_;
  std::set<WorkerId>& holders_;
  std::vector<int32_t> read_as_;  // for each of the task's inputs, which of the program's it is
  std::vector<InputSize> sizes_;  // likewise
  std::vector<const InputSize*> loaded_;  // the inputs of the tile that was last loaded
};

}  // namespace

void CheckBatch(const TaskBatch& batch, WorkerId worker) {
  Require(IsPossible(batch.output_blocking), "it writes blocks of {}×{}",
          batch.output_blocking.rows, batch.output_blocking.cols);
  Require(batch.output != std::numeric_limits<VersionId>::max(), "it writes version {}",
          batch.output);
  Require(batch.tiles_ahead >= 1, "it allows {} tiles at a time", batch.tiles_ahead);
  for (const Task& task : batch.tasks) Require(!task.tiles.empty(), "it has no tiles");
  if (batch.tasks.empty()) return;

  const std::vector<InputUse> uses =
      InputUsesOf(batch.program, std::ssize(batch.tasks.front().tiles.front().inputs));
  std::set<WorkerId> holders;
  for (const Task& task : batch.tasks) TaskChecker(batch, uses, task, holders).Run();
  holders.erase(worker);
  for (const WorkerId holder : holders) CheckAddress(batch.peers, holder);
}

void CheckRoutes(const Routes& routes, WorkerId worker) {
  Require(routes.version != 0 && routes.version != std::numeric_limits<VersionId>::max(),
          "its routes have version {}", routes.version);
  for (const Relay& relay : routes.relays) {
    Require(relay.source != worker, "it relays a block from itself");
    Require(relay.takers > 0, "a block has {} takers", relay.takers);
    CheckAddress(routes.peers, relay.source);
  }
}

}  // namespace cuboid
