#include "tests/unit/worker/samples.h"

#include <cstdlib>
#include <utility>
#include <vector>

#include "core/data/block_check.h"
#include "core/data/sparse_builder.h"
#include "cpu/assemble.h"

namespace cuboid {
namespace {

using Formula = Generator::Formula;
using Method = Routine::Method;

constexpr Kind kDense = Kind::kDense;
constexpr Kind kSparse = Kind::kSparse;
constexpr ElementType kFloat32 = ElementType::kFloat32;
constexpr ElementType kFloat64 = ElementType::kFloat64;
constexpr Shape kSquare{4, 4};
constexpr Shape kEnormous{kMaxBlockSide, kMaxBlockSide};

// The top left corner of a block.
SubmatrixRef Corner(Stored block, Shape shape = kSquare) {
  return {shape, {{{IdOf(block)}, {Region::Of(shape)}, 4}}};
}

// Two windows side by side, of which the second is transposed.
SubmatrixRef Halves(Stored left, Stored right) {
  return {kSquare,
          {{{IdOf(left)}, {{{0, 4}, {1, 3}}}, 4},
           {{IdOf(right)}, {{{2, 4}, {0, 4}}, /*transposed=*/true, 0, 2}, 4}}};
}

// The same corner twice.
SubmatrixRef Pile(Stored block, Shape shape = kSquare) {
  SubmatrixRef input = Corner(block, shape);
  input.slices.push_back(input.slices.front());
  return input;
}

// A task whose tiles lie side by side, and all read the same inputs.
TaskBatch Batch(Program program, std::vector<SubmatrixRef> inputs, int64_t tiles = 2,
                Shape shape = kSquare) {
  Task task{.inputs = std::move(inputs)};
  for (int64_t n = 0; n < tiles; ++n) {
    Tile& tile = task.tiles.emplace_back(Region::Of(shape).Shifted(0, n * shape.cols));
    for (int32_t input = 0; input < std::ssize(task.inputs); ++input) tile.inputs.push_back(input);
  }
  return {.program = std::move(program),
          .output = 7,
          .output_blocking = {4, 4},
          .tasks = {task},
          .tiles_ahead = 2};
}

MapStep Product(std::vector<int32_t> sources, Kind kind, std::vector<int32_t> drivers = {}) {
  return {std::move(sources),
          {{{CellOp::kInput, {0}},
            {CellOp::kInput, {1}},
            {CellOp::kConstant, {}, 2},
            {CellOp::kPower, {1, 2}},
            {CellOp::kMultiply, {0, 3}},
            {CellOp::kSelect, {0, 4, 0}}},
           kFloat64,
           kind,
           std::move(drivers)}};
}

// A product in two rounds, with an epilogue.
TaskBatch InRounds() {
  TaskBatch batch =
      Batch({{MultiplyStep{0, 1}, ReadStep{2}, Product({0, 1}, kDense)}},
            {Corner(Stored::kDense), Corner(Stored::kSingle), Corner(Stored::kDense)});
  Task& task = batch.tasks.front();
  task.inputs.push_back(Corner(Stored::kWide, {4, 3}));
  task.inputs.push_back(Corner(Stored::kWide, {3, 4}));
  task.rounds = {task.tiles, task.tiles};
  for (size_t n = 0; n < task.tiles.size(); ++n) {
    task.rounds[0][n].inputs = {0, 1, kNoInput};
    task.rounds[1][n].inputs = {3, 4, kNoInput};
    task.tiles[n].inputs = {kNoInput, kNoInput, 2};
  }
  return batch;
}

void AddSteps(std::map<std::string, TaskBatch>& batches) {
  const SubmatrixRef dense = Halves(Stored::kDense, Stored::kSingle);
  const SubmatrixRef sparse = Halves(Stored::kSparse, Stored::kOneRow);
  const ReadStep read_sparse{0, kSparse};
  batches["read"] = Batch({{ReadStep{}}}, {Halves(Stored::kDense, Stored::kSparse)});
  batches["convert"] = Batch({{read_sparse, ConvertStep{0, kDense, kFloat32}}}, {sparse});
  batches["dense product"] = Batch({{MultiplyStep{0, 1}}, EmitSink{true}}, {dense, dense});
  batches["left sparse product"] = Batch({{MultiplyStep{0, 1, kSparse}}}, {sparse, dense});
  batches["right sparse product"] = Batch({{MultiplyStep{0, 1, kDense, kSparse}}}, {dense, sparse});
  batches["sparse product"] = Batch({{MultiplyStep{0, 1, kSparse, kSparse}}}, {sparse, sparse});
  batches["rounds"] = InRounds();
  batches["dense sum"] = Batch({{AddUpStep{}}}, {Pile(Stored::kDense)});
  batches["sparse sum"] = Batch({{AddUpStep{0, kSparse}}}, {Pile(Stored::kSparse)});
  batches["finish"] = Batch({{FinishStep{0, {ReduceOp::kVariance, ReduceAxis::kColumns, {4, 8}}}}},
                            {Pile(Stored::kDense, {4, 4})}, 2, {1, 4});
  batches["map"] = Batch({{ReadStep{0}, ReadStep{1}, Product({0, 1}, kDense)}},
                         {dense, Corner(Stored::kDense, {1, 4})});
  batches["driven map"] = Batch({{read_sparse, ReadStep{1}, Product({0, 1}, kSparse, {0})}},
                                {sparse, Corner(Stored::kDense, {4, 1})});
  batches["aligned map"] = Batch({{read_sparse, Product({0, 0}, kSparse, {0, 1})}}, {sparse});
  batches["keep"] = Batch({{read_sparse, ReadStep{1}, KeepStep{1, 0}}}, {sparse, dense});
  batches["observe"] = Batch({{read_sparse, ObserveStep{0}}}, {sparse});
  batches["sample"] = Batch({{read_sparse, SddmmStep{0, 1, 2}}}, {sparse, dense, dense});
  batches["sparse sample"] =
      Batch({{read_sparse, SddmmStep{0, 1, 2, kSparse}}}, {sparse, sparse, sparse});
  batches["distances"] = Batch({{DistanceStep{0, 1}}}, {dense, dense});
  batches["sparse distances"] =
      Batch({{read_sparse, DistanceStep{1, 2, 0, kSparse}}}, {sparse, sparse, sparse});
  batches["ranked product"] =
      Batch({{RankProductStep{0, 1, 2, 3, 4, 2}}},
            {dense, dense, Corner(Stored::kDense, {4, 1}), Corner(Stored::kDense, {1, 4}), sparse});
  batches["ranked sparse product"] =
      Batch({{RankProductStep{.right_input = 1, .side_kind = kSparse}}}, {sparse, sparse});
  batches["mirrored ranking"] =
      Batch({{RankProductStep{.right_input = 1, .count = 2, .symmetric = true}}}, {dense, dense});
  SubmatrixRef candidates = Pile(Stored::kSparse);
  candidates.shape.cols = 8;
  candidates.slices.back().mapping.col = 4;
  batches["top"] = Batch({{TopStep{0, {3}}}}, {candidates});
  batches["enormous"] =
      Batch({{read_sparse}}, {Corner(Stored::kEnormous, kEnormous)}, 2, kEnormous);
  batches["enormous"].output_blocking = {kMaxBlockSide, kMaxBlockSide};
  for (const Formula formula :
       {Formula::kZeros, Formula::kOnes, Formula::kEye, Formula::kArange, Formula::kUniform,
        Formula::kNormal, Formula::kSparseUniform, Formula::kLiteral}) {
    Generator generator{.formula = formula, .shape = {4, 8}, .density = 0.5};
    if (formula == Formula::kLiteral) generator.values.resize(32, 1);
    batches["formula " + std::to_string(static_cast<int>(formula))] =
        Batch({{GenerateStep{generator}}}, {});
  }
}

void AddRearrangements(std::map<std::string, TaskBatch>& batches) {
  const SubmatrixRef picks = Corner(Stored::kOneRow);
  for (const Kind kind : {kDense, kSparse}) {
    const SubmatrixRef cells = Corner(kind == kDense ? Stored::kDense : Stored::kSparse);
    const auto add = [&](const std::string& name, std::vector<Step> steps,
                         std::vector<SubmatrixRef> inputs, Shape shape = kSquare) {
      batches[std::string(NameOf(kind)) + " " + name] =
          Batch({std::move(steps)}, std::move(inputs), 1, shape);
    };
    add("diagonals", {ReadStep{0, kind}, DiagonalsStep{0, {-1, 2}}}, {cells});
    for (const bool erases : {false, true}) {
      add(erases ? "erase" : "patch",
          {ReadStep{0, kind}, ReadStep{1, kSparse}, PatchStep{0, 1, erases}},
          {cells, Corner(Stored::kSparse)});
    }
    add("rows", {TakeStep{0, kind, kFloat64, 1, true}}, {cells, picks});
    add("columns", {TakeStep{0, kind, kFloat64, 1, false}}, {cells, picks});
    add("reshape", {ReshapeStep{0, kind, kFloat64, 3}}, {cells}, {4, 3});
    using enum Ordering::Method;
    for (const Ordering::Method method :
         {kSort, kArgsort, kRanks, kQuantiles, kSortPairs, kMerge, kMergePairs}) {
      const Ordering ordering{method, {0.1, 0.5}, false, 4, 1};
      add("ordering " + std::to_string(static_cast<int>(method)),
          {OrderStep{0, kind, kFloat64, ordering}}, {cells}, {4, ordering.WidthFor(4)});
    }
  }
}

void AddPropagations(std::map<std::string, TaskBatch>& batches) {
  for (const Propagation rule : {Propagation::kRelax, Propagation::kSpreadMin}) {
    batches["propagation " + std::to_string(static_cast<int>(rule))] =
        Batch({{PropagateStep{0, 1, rule}}},
              {Corner(Stored::kSparse), Corner(Stored::kDense, {4, 1})}, 1, {4, 1});
  }
}

void AddRoutines(std::map<std::string, TaskBatch>& batches) {
  const SubmatrixRef a = Corner(Stored::kDense);
  const SubmatrixRef b = Corner(Stored::kWide, {3, 4});
  const auto add = [&](const char* name, Method method, std::vector<SubmatrixRef> operands,
                       Shape shape) {
    batches[name] =
        Batch({{RoutineStep{{.method = method, .steps = 2}}}}, std::move(operands), 1, shape);
  };
  add("solve", Method::kSolve, {b, a}, {3, 4});
  add("cholesky", Method::kCholesky, {a, Corner(Stored::kDense, {4, 1})}, kSquare);
  add("divide by L.T", Method::kDivideByLt, {b, a}, {3, 4});
  add("divide by L", Method::kDivideByL, {b, a}, {3, 4});
  add("R", Method::kQrR, {b}, kSquare);
  add("Q", Method::kQrQ, {b}, {3, 3});
  add("Q times Z", Method::kQrQ, {b, a}, {3, 4});
  add("Q above R", Method::kQr, {b}, {6, 4});
  add("invert", Method::kInvert, {a}, kSquare);
  add("logdet", Method::kLogDet, {a}, {1, 1});
  add("eigh", Method::kEigh, {a}, {5, 4});
  add("svd", Method::kSvd, {a}, {9, 4});
  add("solve rows", Method::kSolveRows, {b, Corner(Stored::kSparse, {3, 4}), a, a}, {3, 4});
  add("outer rows", Method::kOuterRows, {b}, {3, 10});
  add("solve grams", Method::kSolveGrams, {b, Corner(Stored::kWide, {3, 10}), a}, {3, 4});
  const SubmatrixRef weights = Corner(Stored::kSparse, {3, 4});
  add("refine rows", Method::kRefineRows, {b, b, weights, a, a}, {3, 4});
  add("sweep rows", Method::kSweepRows, {b, b, weights, a, a}, {3, 4});
  add("sweep grams", Method::kSweepGrams, {b, b, Corner(Stored::kWide, {3, 10}), a}, {3, 4});
  add("sweep", Method::kSweep, {b, b, a}, {3, 4});
}

void AddSinks(std::map<std::string, TaskBatch>& batches) {
  const SubmatrixRef dense = Halves(Stored::kDense, Stored::kSingle);
  const SubmatrixRef sparse = Halves(Stored::kSparse, Stored::kOneRow);
  const ReadStep read_sparse{0, kSparse};
  batches["dense reduction"] = Batch(
      {{ReadStep{}}, ReduceSink{{ReduceOp::kVariance, ReduceAxis::kColumns, {4, 8}}}}, {dense});
  batches["sparse reduction"] =
      Batch({{read_sparse}, ReduceSink{{ReduceOp::kArgMin, ReduceAxis::kRows, {4, 8}}}}, {sparse});
  batches["scan"] = Batch({{ReadStep{}}, ScanSink{ReduceAxis::kRows}}, {dense});
  batches["project"] = Batch({{ReadStep{}}, TransposeMultiplySink{1, kSparse}}, {dense, sparse});
  batches["rank"] = Batch({{ReadStep{}}, TopSink{{2}, 8, 1}}, {dense, sparse});
  batches["bin"] = Batch({{read_sparse}, BinSink{Bins::Over({4, 8}, {2, 3})}}, {sparse});
  batches["digits"] = Batch({{read_sparse}, DigitSink{{52, {0, OrderKey(1)}}}}, {sparse});
  batches["digits"].output_blocking = {2, KeyDigits::kDigits};
}

Block SparseOf(Shape shape, const std::vector<std::pair<int64_t, int64_t>>& cells,
               MemoryPool& pool) {
  SparseBuilder<double> builder(shape, pool);
  for (const auto& [row, col] : cells) builder.Add(row, col, 1 + col % 3);
  return std::move(builder).Finish();
}

Block DiagonallyDominant(Shape shape, MemoryPool& pool) {
  const Block block = Block::Dense(shape, kFloat64, pool);
  for (int64_t i = 0; i < shape.rows; ++i) {
    for (int64_t j = 0; j < shape.cols; ++j)
      block.mutable_dense<double>().Row(i)[j] = i == j ? 50 : 1 + i + j;
  }
  return block;
}

WorkerOptions OptionsIn(const std::filesystem::path& folder) {
  const auto program = std::filesystem::read_symlink("/proc/self/exe");
  setenv("CUBOID_GPU_PLUGIN", (program.parent_path() / "libcuboid_test_gpu.so").c_str(), 1);
  return {.folder = folder,
          .memory_bytes = 32 << 20,
          .threads = 2,
          .gpus = gpu::Options{.cards = {0}, .memory_bytes = 16 << 20}};
}

}  // namespace

ObjectId IdOf(Stored object) { return {1'000'000, static_cast<int64_t>(object)}; }

const std::map<std::string, TaskBatch>& SampleBatches() {
  static const auto batches = [] {
    std::map<std::string, TaskBatch> all;
    AddSteps(all);
    AddRearrangements(all);
    AddPropagations(all);
    AddRoutines(all);
    AddSinks(all);
    return all;
  }();
  return batches;
}

SampleWorker::SampleWorker(WorkerId id) : worker_(OptionsIn(folder_.path())) {
  worker_.Enroll({1, id});
  MemoryPool pool;
  const auto put = [&](Stored object, const Block& block) {
    worker_.Put(IdOf(object), block.buffer().bytes(), [] {});
  };
  const auto in_float32 = [&](const Block& block) {
    return Assemble(Submatrix::Of(block), block.kind(), kFloat32, pool);
  };
  put(Stored::kDense, DiagonallyDominant(kSquare, pool));
  put(Stored::kSingle, in_float32(DiagonallyDominant(kSquare, pool)));
  put(Stored::kSparse, SparseOf(kSquare, {{0, 0}, {0, 2}, {1, 1}, {3, 1}, {3, 2}, {3, 3}}, pool));
  put(Stored::kOneRow, in_float32(SparseOf(kSquare, {{2, 0}, {2, 3}}, pool)));
  put(Stored::kWide, DiagonallyDominant({4, 12}, pool));
  put(Stored::kEnormous,
      SparseOf(kEnormous, {{1, 2}, {kMaxBlockSide - 1, kMaxBlockSide - 1}}, pool));
  worker_.Put(IdOf(Stored::kLabels), BytesOf(Encode(Labels(std::vector{std::string(100, 'a')}))),
              [] {});
}

Buffer SampleWorker::Find(const ObjectId& id) {
  return worker_.Get(id, {}, worker_.memory(), [] {});
}

BatchReport SampleWorker::Run(const TaskBatch& batch) {
  BatchReport report = worker_.Run(batch, [] {});
  for (const BatchReport::Written& block : report.blocks)
    EXPECT_NO_THROW(CheckBlock(Find(block.id)));
  worker_.Drop(std::span(&batch.output, 1), [] {});
  return report;
}

testing::Matcher<std::function<void()>> Fails(ErrorCode code, const std::string& words) {
  return testing::Throws<Error>(
      testing::AllOf(testing::Property(&Error::code, code),
                     testing::Property(&Error::what, testing::HasSubstr(words))));
}

}  // namespace cuboid
