#include <algorithm>
#include <limits>
#include <numeric>

#include "core/device/slices.h"
#include "tests/unit/gpu/conformance/rig.h"

namespace cuboid::gpu {
namespace {

constexpr auto kTile = Stage::Role::kTile;
constexpr double kNan = std::numeric_limits<double>::quiet_NaN();
constexpr double kInfinity = std::numeric_limits<double>::infinity();

// Every pair of these meets: one operand is a column, and the other a row.
void EveryCellOperator(const Backend& backend) {
  constexpr std::array kNumbers{0.0, 1.0, -1.0, 0.5, -2.5, 3.0, 7.25, kNan, kInfinity, -kInfinity};
  const int64_t count = std::ssize(kNumbers);
  const Plain a = Plain::Of({count, 1}, [&](int64_t i, int64_t) { return kNumbers[i]; });
  const Plain c = Plain::Random({count, count}, 1, 0.5);
  Rig rig(backend);
  const SubmatrixRef column = rig.Store(a, kDense, kFloat64, {4, 4});
  const SubmatrixRef sparse = rig.Store(c, kSparse, kFloat32, {4, 4});
  for (const ElementType type : kTypes) {
    for (auto code = static_cast<int>(CellOp::kNegate); code <= static_cast<int>(CellOp::kSelect);
         ++code) {
      const auto op = static_cast<CellOp>(code);
      const CellProgram program{
          {{CellOp::kInput, {0}}, {CellOp::kInput, {1}}, {CellOp::kInput, {2}}, {op, {0, 1, 2}}},
          type};
      const Outcome mapped = rig.Run(
          {{{ReadStep{0}, ReadStep{1}, ReadStep{2, kSparse, kFloat32}, MapStep{{0, 1, 2}, program}},
            EmitSink{}},
           c.shape,
           {8, 8},
           {{column, kTile}, {Transposed(column), kTile}, {sparse, kTile}}});
      const Plain expected = Plain::Of(c.shape, [&](int64_t i, int64_t j) {
        return WithElement(type, [&]<typename T>() -> double {
          return ApplyCellOp<T>(op, kNumbers[i], kNumbers[j], c(i, j));
        });
      });
      // A card's exp, log and pow may differ in the last digits.
      RequireEqual(rig.Read(mapped.matrix), expected, type == kFloat32 ? 1e-6 : 2e-15);
    }
  }
}

void EveryInstructionRounds(const Backend& backend) {
  Rig rig(backend);
  for (const ElementType type : kTypes) {
    // x² - (1 + 2ε) is 0, and would be ε² if it were fused or computed in a wider type.
    const double epsilon = type == kFloat32 ? 0x1p-13 : 0x1p-30;
    const CellProgram program{{{CellOp::kConstant, {}, 1 + epsilon},
                               {CellOp::kConstant, {}, 1 + 2 * epsilon},
                               {CellOp::kMultiply, {0, 0}},
                               {CellOp::kSubtract, {2, 1}}},
                              type};
    const Outcome mapped = rig.Run({{{MapStep{{}, program}}, EmitSink{}}, {3, 3}, {4, 4}});
    RequireEqual(rig.Read(mapped.matrix), Plain({3, 3}));
  }
}

void ViewsAreReadAndConverted(const Backend& backend) {
  Rig rig(backend);
  const Plain a = Plain::Of({40, 33}, [](int64_t i, int64_t j) { return 0.1 * (i - 3 * j); });
  const SubmatrixRef stored = rig.Store(a, kDense, kFloat64, {16, 16});
  const Outcome same = rig.Run({{{ReadStep{0}}, EmitSink{}}, a.shape, {16, 16}, {{stored, kTile}}});
  rig.Drop(stored);
  RequireEqual(rig.Read(same.matrix), a);

  const Region window{{5, 30}, {2, 39}};
  const Outcome part = rig.Run({{{ReadStep{0}, ConvertStep{0, kDense, kFloat32}}, EmitSink{}},
                                window.shape(),
                                {8, 32},
                                {{Window(Transposed(same.matrix), window), kTile}}});
  Plain expected = a.Transposed().Window(window);
  for (double& cell : expected.cells) cell = static_cast<float>(cell);
  RequireEqual(rig.Read(part.matrix), expected);
}

// More values are live at once than a thread has registers for several cells.
void LongProgramsKeepEveryValue(const Backend& backend) {
  Rig rig(backend);
  for (const int32_t terms : {3, 16, 32}) {
    CellProgram program;
    for (int32_t n = 0; n < terms; ++n)
      program.instructions.push_back({CellOp::kConstant, {}, std::ldexp(1, n)});
    for (int32_t n = 1; n < terms; ++n)
      program.instructions.push_back({CellOp::kAdd, {n == 1 ? 0 : terms + n - 2, n}});
    const Outcome sum = rig.Run({{{MapStep{{}, program}}, EmitSink{}}, {3, 3}, {4, 4}});
    RequireEqual(rig.Read(sum.matrix),
                 Plain::Of({3, 3}, [&](int64_t, int64_t) { return std::ldexp(1, terms) - 1; }));
  }
}

void RandomNumbersAreTheHosts(const Backend& backend) {
  Rig rig(backend);
  for (const ElementType type : kTypes) {
    const Generator generator{Generator::Formula::kUniform, {37, 21}, type, 5, -0.3, 7};
    Stage stage{{{GenerateStep{generator}, ConvertStep{0}}, EmitSink{}}, generator.shape, {8, 8}};
    stage.bands = 2;
    RequireEqual(rig.Read(rig.Run(stage).matrix),
                 Plain::Of(generator.shape, [&](int64_t i, int64_t j) {
                   return WithElement(type, [&]<typename T>() -> double {
                     return Uniform<T>(generator)(Draw(RowState(generator, i), j));
                   });
                 }));
  }
}

void ARangeCountsOnFromTileToTile(const Backend& backend) {
  Rig rig(backend);
  const Generator generator{.formula = Generator::Formula::kArange, .shape = {21, 1}};
  Stage stage{{{GenerateStep{generator}, ConvertStep{0}}, EmitSink{}}, generator.shape, {8, 1}};
  stage.bands = 2;
  RequireEqual(rig.Read(rig.Run(stage).matrix),
               Plain::Of(generator.shape, [](int64_t i, int64_t /*j*/) { return Real(i); }));
}

void ANarrowedCopyServesNoWiderRead(const Backend& backend) {
  Rig rig(backend);
  const Plain a = Plain::Of({9, 9}, [](int64_t i, int64_t j) { return 0.1 * (1 + i + j); });
  for (const Kind kind : {kDense, kSparse}) {
    const SubmatrixRef stored = rig.Store(a, kind, kFloat64, {8, 8});
    const auto read = [&](ElementType type) {
      return rig.Run({{{ReadStep{0, kind, type}}, EmitSink{}}, a.shape, {8, 8}, {{stored, kTile}}});
    };
    read(kFloat32);
    RequireEqual(rig.Read(read(kFloat64).matrix), a);
  }
}

double Reduce(ReduceOp op, const std::vector<double>& lane) {
  const auto count = static_cast<double>(lane.size());
  const double sum = std::accumulate(lane.begin(), lane.end(), 0.0);
  if (op == ReduceOp::kSum) return sum;
  if (op == ReduceOp::kMean) return sum / count;
  if (op == ReduceOp::kCount) return count - static_cast<double>(std::ranges::count(lane, 0));
  if (op == ReduceOp::kNorm)
    return std::sqrt(std::inner_product(lane.begin(), lane.end(), lane.begin(), 0.0));
  if (IsSpread(op)) {
    double squares = 0;
    for (const double cell : lane) squares += (cell - sum / count) * (cell - sum / count);
    return op == ReduceOp::kVariance ? squares / (count - 1) : std::sqrt(squares / (count - 1));
  }
  const bool least = op == ReduceOp::kMin || op == ReduceOp::kArgMin;
  auto best = std::ranges::find_if(lane, [](double cell) { return std::isnan(cell); });
  if (best == lane.end())
    best = least ? std::ranges::min_element(lane) : std::ranges::max_element(lane);
  const bool position = op == ReduceOp::kArgMin || op == ReduceOp::kArgMax;
  return position ? static_cast<double>(best - lane.begin()) : *best;
}

void CheckReduction(Rig& rig, const Plain& a, const SubmatrixRef& stored, Kind kind,
                    const Reduction& reduction) {
  const Plain expected = [&] {
    if (reduction.lanes == ReduceAxis::kWhole) {
      return Plain::Of({1, 1}, [&](int64_t, int64_t) { return Reduce(reduction.op, a.cells); });
    }
    const Plain rows = reduction.lanes == ReduceAxis::kRows ? a : a.Transposed();
    const Plain column = Plain::Of({rows.shape.rows, 1}, [&](int64_t i, int64_t) {
      return Reduce(reduction.op, rows.Window({{i, i + 1}, {0, rows.shape.cols}}).cells);
    });
    return reduction.lanes == ReduceAxis::kRows ? column : column.Transposed();
  }();
  Stage fold{{{ReadStep{0, kind}}, ReduceSink{reduction}}, a.shape, {64, 128}, {{stored, kTile}}};
  fold.bands = 2;
  const Outcome result = rig.Run({{{FinishStep{0, reduction}}, EmitSink{}},
                                  expected.shape,
                                  {32, 32},
                                  {{rig.Run(fold).matrix, Stage::Role::kStates}}});
  RequireEqual(rig.Read(result.matrix), expected, 1e-12);
}

template <Kind Stored>
void EveryReduction(const Backend& backend) {
  const Kind kind = Stored;
  Rig rig(backend);
  Plain a = Plain::Random({135, 130}, 1, kind == kDense ? 1 : 0.3);
  // Lanes whose extreme is a zero that a sparse matrix lacks, and one that has no cell.
  for (int64_t n = 0; n < 130; ++n) {
    a(1, n) = n == 77 ? 0 : 2;
    a(n, 2) = -std::abs(a(n, 2));
    a(134, n) = 0;
  }
  for (const bool finite : {true, false}) {
    if (!finite) {
      a(70, 3) = a(100, 129) = kNan;
      a(5, 9) = kInfinity;
    }
    const SubmatrixRef stored =
        finite ? rig.Store(a, kind, kFloat32, {64, 64})
               : Transposed(rig.Store(a.Transposed(), kind, kFloat64, {64, 64}));
    for (int op = 0; op <= static_cast<int>(ReduceOp::kCount); ++op) {
      for (const ReduceAxis lanes : {ReduceAxis::kWhole, ReduceAxis::kColumns, ReduceAxis::kRows}) {
        CheckReduction(rig, a, stored, kind, {static_cast<ReduceOp>(op), lanes, a.shape, false, 1});
      }
    }
  }
}

// max(abs(A - W @ H)), where the product is several times the card.
void AProductIsReducedWithoutBeingStored(const Backend& backend) {
  Rig rig(backend, {{}, 64 << 10});
  const Plain a = Plain::Random({150, 140}, 1, 0.2);
  const Plain w = Plain::Random({150, 40}, 2);
  const Plain h = Plain::Random({40, 140}, 3);
  const Reduction largest{ReduceOp::kMax, ReduceAxis::kWhole, a.shape};
  const CellProgram distance{{{CellOp::kInput, {0}},
                              {CellOp::kInput, {1}},
                              {CellOp::kSubtract, {0, 1}},
                              {CellOp::kAbs, {2}}}};
  Stage stage =
      Stage::Multiplying(rig.Store(w, kDense, kFloat64, {16, 16}), kDense,
                         rig.Store(h, kDense, kFloat64, {16, 16}), kDense, kFloat64, {16, 16});
  stage.inputs.emplace_back(rig.Store(a, kSparse, kFloat64, {32, 32}), kTile);
  stage.program = {{MultiplyStep{0, 1}, ReadStep{2, kSparse}, MapStep{{1, 0}, distance}},
                   ReduceSink{largest}};
  stage.rounds = 2;
  const Outcome states = rig.Run(stage);
  Require(states.report.bytes_from_device <= 3 * 8 + 4 * states.report.calls.waits,
          "only the state comes back, and how many cells a window of A has");
  const Plain product = Product(w, h);
  const Plain distances =
      Plain::Of(a.shape, [&](int64_t i, int64_t j) { return std::abs(a(i, j) - product(i, j)); });
  Require(rig.Read(states.matrix)(1, 0) == std::ranges::max(distances.cells), "the maximum");
}

void EvictedResultsReachTheHost(const Backend& backend) {
  for (const Kind kind : {kDense, kSparse}) {
    Rig rig(backend, {{}, 64 << 10});
    std::vector<std::pair<Plain, SubmatrixRef>> copies;
    for (int n = 0; n < 16; ++n) {
      const Plain a = Plain::Random({30, 40}, n, 0.5);
      const SubmatrixRef stored = rig.Store(a, kind, kFloat64, {16, 16});
      copies.emplace_back(
          a, rig.Run({{{ReadStep{0, kind}}, EmitSink{}}, a.shape, {16, 16}, {{stored, kTile}}})
                 .matrix);
      rig.Drop(stored);
    }
    const ObjectId newest = copies.back().second.slices.back().block.id;
    Require(rig.OnHost(copies.front().second.slices.front().block.id),
            "the oldest result was evicted");
    Require(!rig.OnHost(newest) && std::ranges::count(rig.accelerator().Unsaved(), newest) == 1,
            "the newest result is only on the card");
    for (const auto& [a, copy] : copies) RequireEqual(rig.Read(copy), a);
    Require(rig.accelerator().Unsaved().empty(), "what was read stays on the host");
    for (const auto& [a, copy] : copies) rig.Drop(copy);
    Require(rig.accelerator().Versions().empty() && rig.pool().used_bytes() == 0,
            "nothing is left");
  }
}

}  // namespace

std::vector<Case> CellCases() {
  return {
      {"EveryCellOperator", EveryCellOperator},
      {"EveryInstructionRounds", EveryInstructionRounds},
      {"ViewsAreReadAndConverted", ViewsAreReadAndConverted},
      {"EveryReduction", EveryReduction<kDense>},
      {"EverySparseReduction", EveryReduction<kSparse>},
      {"LongProgramsKeepEveryValue", LongProgramsKeepEveryValue},
      {"RandomNumbersAreTheHosts", RandomNumbersAreTheHosts},
      {"ARangeCountsOnFromTileToTile", ARangeCountsOnFromTileToTile},
      {"ANarrowedCopyServesNoWiderRead", ANarrowedCopyServesNoWiderRead},
      {"AProductIsReducedWithoutBeingStored", AProductIsReducedWithoutBeingStored},
      {"EvictedResultsReachTheHost", EvictedResultsReachTheHost},
  };
}

}  // namespace cuboid::gpu
