#include <algorithm>
#include <limits>
#include <numeric>

#include "core/device/slices.h"
#include "tests/unit/gpu/conformance/rig.h"

namespace cuboid::gpu {
namespace {

using Role = Stage::Role;

constexpr Shape kShape{45, 70};
// What `Rig::Read` makes of a stored zero. No other cell has this value.
constexpr double kStoredZero = 0.125;

double Stored(double value) { return value != 0 ? value : kStoredZero; }

// With room for everything at once, and for one tile at a time.
template <void (*Check)(Rig&)>
void AtBothSizes(const Backend& backend) {
  for (const int64_t memory : {16 << 20, 48 << 10}) {
    Rig rig(backend, {{}, memory});
    Check(rig);
  }
}

// A stack of a window, a transpose and a dense block; then a window of that, from the card.
void SparseViewsAreAssembled(Rig& rig) {
  const Plain a = Plain::Random(kShape, 1, 0.2);
  const Plain sparse = Plain::Random({70, 30}, 2, 0.004);  // most of its rows are not listed
  const Plain dense = Plain::Random({5, 70}, 3, 0.5);
  SubmatrixRef stack = Window(rig.Store(a, kSparse, kFloat64, {16, 16}), {{3, 45}, {0, 70}});
  for (const SubmatrixRef& below : {Transposed(rig.Store(sparse, kSparse, kFloat32, {32, 8})),
                                    rig.Store(dense, kDense, kFloat64, {8, 32})}) {
    for (SliceRef slice : below.slices) {
      slice.mapping.row += stack.shape.rows;
      stack.slices.push_back(slice);
    }
    stack.shape.rows += below.shape.rows;
  }
  const Plain expected = Plain::Of(stack.shape, [&](int64_t i, int64_t j) {
    if (i < 42) return a(i + 3, j);
    return i < 72 ? sparse(j, i - 42) : dense(i - 72, j);
  });
  const auto read = [&](const SubmatrixRef& view, Kind kind) {
    return rig
        .Run({{{ReadStep{0, kind}}, EmitSink{}},
              view.shape,
              {16, 32},
              {{view, Role::kTile}},
              {{8, 16}}})
        .matrix;
  };
  const SubmatrixRef whole = read(stack, kSparse);
  const Region window{{5, 60}, {17, 71}};
  for (const Kind kind : {kSparse, kDense})
    RequireEqual(rig.Read(read(Window(Transposed(whole), window), kind)),
                 expected.Transposed().Window(window));
  RequireEqual(rig.Read(whole), expected);
}

// (A - B) * row, which cancels here and there.
void DrivenProgramsStoreNoZero(Rig& rig) {
  const Plain a = Plain::Random(kShape, 1, 0.3);
  const Plain b = Plain::Random(kShape, 2, 0.3);
  const Plain row = Plain::Random({1, kShape.cols}, 3);
  CellProgram program{{{CellOp::kInput, {0}},
                       {CellOp::kInput, {1}},
                       {CellOp::kInput, {2}},
                       {CellOp::kSubtract, {0, 1}},
                       {CellOp::kMultiply, {3, 2}}},
                      kFloat64,
                      kSparse};
  for (const Kind row_kind : {kDense, kSparse}) {
    for (const std::vector<int32_t>& drivers : {std::vector{0, 1}, std::vector<int32_t>()}) {
      program.drivers = drivers;
      const Outcome mapped =
          rig.Run({{{ReadStep{0, kSparse}, ReadStep{1, kSparse, kFloat32}, ReadStep{2, row_kind},
                     MapStep{{0, 1, 2}, program}},
                    EmitSink{}},
                   kShape,
                   {16, 16},
                   {{rig.Store(a, kSparse, kFloat64, {16, 16}), Role::kTile},
                    {rig.Store(b, kSparse, kFloat32, {8, 32}), Role::kTile},
                    {rig.Store(row, row_kind, kFloat64, {1, 32}), Role::kTile}}});
      RequireEqual(rig.Read(mapped.matrix), Plain::Of(kShape, [&](int64_t i, int64_t j) {
                     return (a(i, j) - b(i, j)) * row(0, j);
                   }));
    }
  }
}

void KeptZerosAreStoredAndObserved(Rig& rig) {
  const Plain a = Plain::Random(kShape, 1, 0.5);
  const Plain mask = Plain::Random(kShape, 2, 0.3);
  for (const Kind kind : {kDense, kSparse}) {
    const Outcome kept =
        rig.Run({{{ReadStep{0, kind}, ReadStep{1, kind}, KeepStep{0, 1}}, EmitSink{}},
                 kShape,
                 {16, 16},
                 {{rig.Store(a, kind, kFloat64, {16, 16}), Role::kTile},
                  {rig.Store(mask, kind, kFloat64, {16, 16}), Role::kTile}}});
    // A dense copy has lost which zeros are stored, and must not serve the next stage.
    rig.Run({{{ReadStep{0}}, EmitSink{}}, kShape, {16, 16}, {{kept.matrix, Role::kTile}}});
    const Outcome ones = rig.Run({{{ReadStep{0, kSparse}, ObserveStep{0}}, EmitSink{}},
                                  kShape,
                                  {16, 16},
                                  {{kept.matrix, Role::kTile}}});
    RequireEqual(rig.Read(kept.matrix, kStoredZero), Plain::Of(kShape, [&](int64_t i, int64_t j) {
                   return mask(i, j) != 0 ? Stored(a(i, j)) : 0;
                 }));
    RequireEqual(rig.Read(ones.matrix),
                 Plain::Of(kShape, [&](int64_t i, int64_t j) { return mask(i, j) != 0 ? 1 : 0; }));
  }
}

void ProductsAreSampled(Rig& rig) {
  const Plain pattern = Plain::Random(kShape, 1, 0.2);
  for (const ElementType type : kTypes) {
    for (const int64_t rank : {3, 8}) {
      const Plain w = Plain::Random({kShape.rows, rank}, 2);
      const Plain h = Plain::Random({rank, kShape.cols}, 3);
      const Outcome sampled =
          rig.Run({{{ReadStep{0, kSparse}, SddmmStep{0, 1, 2, kDense, type}}, EmitSink{}},
                   kShape,
                   {16, 16},
                   {{rig.Store(pattern, kSparse, kFloat64, {16, 16}), Role::kTile},
                    {rig.Store(w, kDense, type, {16, 16}), Role::kRows},
                    {Transposed(rig.Store(h, kDense, type, {16, 16})), Role::kColumns}}});
      const Plain product = Product(w, h);
      RequireEqual(rig.Read(sampled.matrix, kStoredZero),
                   Plain::Of(kShape, [&](int64_t i, int64_t j) {
                     return pattern(i, j) != 0 ? Stored(product(i, j)) : 0;
                   }));
    }
  }
}

void SparsePartialProductsAreAddedUp(Rig& rig) {
  const Plain a = Plain::Random({40, 64}, 1, 0.1);
  const SubmatrixRef stored = rig.Store(a, kSparse, kFloat64, {16, 16});
  Stage stage =
      Stage::Multiplying(stored, kSparse, Transposed(stored), kSparse, kFloat64, {16, 16});
  stage.parts = 3;
  const Outcome sum = rig.Run({{{AddUpStep{0, kSparse}}, EmitSink{}},
                               stage.shape,
                               {16, 16},
                               {{rig.Run(stage).matrix, Role::kTile}}});
  RequireEqual(rig.Read(sum.matrix), Product(a, a.Transposed()));
}

Plain BestOf(const Plain& a, Kind kind, const Plain& excluded, const Ranking& ranking) {
  Plain best(a.shape);
  for (int64_t i = 0; i < a.shape.rows; ++i) {
    std::vector<int64_t> cols(a.shape.cols);
    std::iota(cols.begin(), cols.end(), 0);
    std::erase_if(cols, [&](int64_t j) {
      return excluded(i, j) != 0 || (kind == kSparse ? a(i, j) == 0 : std::isnan(a(i, j)));
    });
    std::ranges::stable_sort(cols, {}, [&](int64_t j) {
      if (std::isnan(a(i, j))) return std::numeric_limits<double>::infinity();
      return ranking.ascending ? a(i, j) : -a(i, j);
    });
    cols.resize(std::min<size_t>(cols.size(), ranking.count));
    for (const int64_t j : cols) best(i, j) = Stored(a(i, j));
  }
  return best;
}

// Nearly all cells tie. The long rows are ranked in several rounds.
void TheBestCellsOfEachRow(Rig& rig) {
  for (const Shape shape : {Shape{21, 40}, Shape{2, 1500}}) {
    const Plain excluded = Plain::Random(shape, 2, 0.2);
    const Blocking tile{8, 64};
    const Blocking wide{tile.rows, kMaxBlockSide};
    for (const Kind kind : {kDense, kSparse}) {
      Plain a = Plain::Random(shape, 1, 0.6);
      a(0, 5) = a(1, 0) = std::numeric_limits<double>::quiet_NaN();
      for (const Ranking ranking : {Ranking{1}, Ranking{7, true}, Ranking{30}}) {
        const Outcome parts =
            rig.Run({{{ReadStep{0, kind}}, TopSink{ranking, shape.cols, 1}},
                     shape,
                     tile,
                     {{rig.Store(a, kind, kFloat64, tile), Role::kTile},
                      {rig.Store(excluded, kSparse, kFloat64, tile), Role::kTile}},
                     wide});
        const Outcome best = rig.Run(
            {{{TopStep{0, ranking}}, EmitSink{}}, shape, tile, {{parts.matrix, Role::kRows}}});
        RequireEqual(rig.Read(best.matrix, kStoredZero), BestOf(a, kind, excluded, ranking));
      }
    }
  }
}

// The right sides are made from known solutions.
void SmallSystemsAreSolved(Rig& rig) {
  constexpr int64_t kOrder = 6;
  constexpr Blocking kBand{8, 64};
  const Plain x = Plain::Random({21, kOrder}, 1);
  const Plain f = Plain::Random({30, kOrder}, 2);
  Plain c = Plain::Random({21, 30}, 3, 0.3);
  for (double& weight : c.cells) weight = std::abs(weight);
  Plain g = Plain::Of({kOrder, kOrder}, [](int64_t i, int64_t j) { return i == j ? 9 : 1; });
  Plain b = Product(x, g);
  const Plain fitted = Product(x, f.Transposed());
  const Plain more =
      Product(Plain::Of(c.shape, [&](int64_t i, int64_t j) { return c(i, j) * fitted(i, j); }), f);
  for (size_t n = 0; n < b.cells.size(); ++n) b.cells[n] += more.cells[n];

  const auto dense = [&](const Plain& matrix) {
    return rig.Store(matrix, kDense, kFloat64, kBand);
  };
  const auto routine = [](Routine::Method method) {
    return Program{{RoutineStep{{method}}}, EmitSink{}};
  };
  const SubmatrixRef weights = rig.Store(c, kSparse, kFloat64, kBand);
  Stage by_rows{routine(Routine::Method::kSolveRows),
                x.shape,
                kBand,
                {{dense(b), Role::kRows},
                 {weights, Role::kRows},
                 {dense(f), Role::kWhole},
                 {dense(g), Role::kWhole}}};
  RequireEqual(rig.Read(rig.Run(by_rows).matrix), x, 1e-12);

  const Outcome outer = rig.Run({routine(Routine::Method::kOuterRows),
                                 {30, kOrder * (kOrder + 1) / 2},
                                 kBand,
                                 {{dense(f), Role::kRows}}});
  const Outcome grams =
      rig.Run(Stage::Multiplying(weights, kSparse, outer.matrix, kDense, kFloat64, kBand));
  const Outcome solved =
      rig.Run({routine(Routine::Method::kSolveGrams),
               x.shape,
               kBand,
               {{dense(b), Role::kRows}, {grams.matrix, Role::kRows}, {dense(g), Role::kWhole}}});
  RequireEqual(rig.Read(solved.matrix), x, 1e-12);

  by_rows.cpu_answer = &x;
  for (const auto& [row, col, value] : {std::tuple(0, 1, 2.0), std::tuple(3, 3, -1e6)}) {
    Plain doubtful = g;
    doubtful(row, col) = value;
    by_rows.inputs[3].first = dense(doubtful);
    Require(rig.Run(by_rows).report.cpu_tasks == 1,
            "only the CPU solves without Cholesky's method");
  }
}

// TSQR of bands of 16 rows, the last of which is wider than tall. Dependent columns make Q depend
// on the rounding, and the sizes of the others would overflow or underflow in a square.
void QrFactorsFitTogether(Rig& rig) {
  constexpr int64_t kWidth = 6;
  constexpr std::array kScales{1e200, 1.0, 1.0, 1e-200, 0.0, 1.0};
  Plain a = Plain::Random({35, kWidth}, 1);
  for (int64_t i = 0; i < a.shape.rows; ++i) a(i, 2) = a(i, 1) / 3;
  const Plain scaled =
      Plain::Of(a.shape, [&](int64_t i, int64_t j) { return a(i, j) * kScales[j]; });
  const auto call = [&](Routine::Method method, Shape shape, int64_t band,
                        const std::vector<std::pair<SubmatrixRef, int64_t>>& operands,
                        int64_t tasks) {
    Stage stage{{{RoutineStep{{method}}}, EmitSink{}}, shape, {band, 8}};
    for (const auto& [operand, height] : operands) {
      stage.inputs.emplace_back(operand, Role::kStacked);
      stage.heights.push_back(height);
    }
    stage.bands = tasks;
    return rig.Run(stage).matrix;
  };
  const SubmatrixRef stored = rig.Store(scaled, kDense, kFloat64, {16, 8});
  const SubmatrixRef stacked = call(Routine::Method::kQrR, {24, kWidth}, 8, {{stored, 16}}, 1);
  const SubmatrixRef z = call(Routine::Method::kQrQ, {24, kWidth}, 32, {{stacked, 32}}, 1);
  Plain r = rig.Read(call(Routine::Method::kQrR, {kWidth, kWidth}, 8, {{stacked, 32}}, 1));
  const Plain q = rig.Read(call(Routine::Method::kQrQ, a.shape, 16, {{stored, 16}, {z, 8}}, 3));
  for (int64_t i = 0; i < kWidth; ++i) {
    Require(r(i, i) >= 0 && (i == 0 || r(i, i - 1) == 0), "R is upper triangular, and positive");
    for (int64_t j = 0; j < kWidth; ++j) r(i, j) /= kScales[j] != 0 ? kScales[j] : 1;
  }
  for (int64_t i = 0; i < a.shape.rows; ++i) a(i, 4) = 0;
  RequireEqual(Product(q, r), a, 1e-13);
  RequireEqual(Product(q.Transposed(), q),
               Plain::Of(r.shape, [](int64_t i, int64_t j) { return i == j ? 1 : 0; }), 1e-14);
}

}  // namespace

std::vector<Case> SparseCases() {
  return {
      {"SparseViewsAreAssembled", AtBothSizes<SparseViewsAreAssembled>},
      {"DrivenProgramsStoreNoZero", AtBothSizes<DrivenProgramsStoreNoZero>},
      {"KeptZerosAreStoredAndObserved", AtBothSizes<KeptZerosAreStoredAndObserved>},
      {"ProductsAreSampled", AtBothSizes<ProductsAreSampled>},
      {"SparsePartialProductsAreAddedUp", AtBothSizes<SparsePartialProductsAreAddedUp>},
      {"TheBestCellsOfEachRow", AtBothSizes<TheBestCellsOfEachRow>},
      {"QrFactorsFitTogether", AtBothSizes<QrFactorsFitTogether>},
      {"SmallSystemsAreSolved", AtBothSizes<SmallSystemsAreSolved>},
  };
}

}  // namespace cuboid::gpu
