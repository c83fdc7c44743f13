#include "cpu/assemble.h"

#include "tests/unit/cpu/model.h"

namespace cuboid {
namespace {

using AssembleTest = KernelTest;
using enum Kind;
using enum ElementType;

TEST_F(AssembleTest, JoinsRaggedPatches) {
  for (int round = 0; round < 400; ++round) {
    SCOPED_TRACE(round);
    const Model model = WithNonFinite(
        RandomModel(AnyShape(round % 10 == 0 ? 150 : 20), Chance(0.5) ? 0.9 : 0.01), 0.05);
    const Kind from = AnyKind();
    const Kind to = AnyKind();
    const ElementType type = AnyType();
    const bool keeps_stored_zeros = from == kSparse && to == kSparse;
    ASSERT_TRUE(Holds(Assemble(RandomSubmatrix(model, from, round % 9), to, type, pool_), to, type,
                      keeps_stored_zeros ? model : model.As(to)));
  }
}

TEST_F(AssembleTest, CutsWindowsFromShortAndLongRowsOnEveryTarget) {
  for (const double density : {0.003, 0.2, 0.9}) {
    const Model model = RandomModel({90, 300}, density);
    const Submatrix whole = Submatrix::Of(model.ToBlock(kSparse, AnyType(), pool_));
    for (const Region window : {Region{{3, 88}, {17, 60}}, Region{{5, 70}, {0, 300}}}) {
      OnEveryTarget([&] {
        const Submatrix part = whole.Window(window);
        EXPECT_TRUE(Holds(Assemble(part, kSparse, kFloat32, pool_), kSparse, kFloat32,
                          model.Window(window)));
        EXPECT_TRUE(Holds(Assemble(part.Transposed(), kSparse, kFloat64, pool_), kSparse, kFloat64,
                          model.Window(window).Transposed()));
      });
    }
  }
}

TEST_F(AssembleTest, OnlySparsePatchesGiveStoredZeros) {
  const Model row{{1, 2}, {{{0, 0}, 0}, {{0, 1}, 5}}};
  const Region whole = Region::Of(row.shape);
  const Submatrix submatrix{{1, 4},
                            {{row.ToBlock(kSparse, kFloat32, pool_), {whole, false, 0, 2}},
                             {row.ToBlock(kDense, kFloat64, pool_), {whole, false, 0, 0}}}};
  EXPECT_TRUE(Holds(Assemble(submatrix, kSparse, kFloat64, pool_), kSparse, kFloat64,
                    {{1, 4}, {{{0, 1}, 5}, {{0, 2}, 0}, {{0, 3}, 5}}}));
}

TEST_F(AssembleTest, SharesABlockThatAlreadyFits) {
  for (const Kind kind : kKinds) {
    const Block block = RandomModel({3, 3}, 1).ToBlock(kind, kFloat32, pool_);
    EXPECT_EQ(Assemble(Submatrix::Of(block), kind, kFloat32, pool_).head().data(),
              block.head().data());
    EXPECT_TRUE(Holds(Assemble(Submatrix::Of(block).Transposed(), kind, kFloat32, pool_), kind,
                      kFloat32, Model::Of(block).Transposed()));
  }
}

TEST_F(AssembleTest, HugeSparseBlocksCostOnlyTheirCells) {
  Model model{kHugeShape, {{{0, kMaxBlockSide - 1}, 0}, {{kMaxBlockSide - 1, 0}, 1}}};
  for (int n = 0; n < 6; ++n) model.cells[{n % 2 * 77, Between(0, kMaxBlockSide - 2)}] = n;
  for (int slices = 1; slices < 20; ++slices) {
    EXPECT_TRUE(Holds(Assemble(RandomSubmatrix(model, kSparse, slices), kSparse, kFloat64, pool_),
                      kSparse, kFloat64, model));
  }
}

TEST_F(AssembleTest, AddUpSumsOverlappingWindows) {
  for (int round = 0; round < 300; ++round) {
    SCOPED_TRACE(round);
    const Kind kind = AnyKind();
    const ElementType type = AnyType();
    Model sum{kind == kSparse && Chance(0.5) ? kHugeShape : Shape{14, 14}, {}};
    Submatrix terms{sum.shape, {}};
    for (int n = 0; n < round % 6; ++n) {
      const Model term = WithNonFinite(RandomModel({12, 12}, 0.5), 0.02);
      const Region window{{Between(0, 3), Between(4, 12)}, {Between(0, 3), Between(4, 12)}};
      const WindowMap mapping{window, false, Between(0, 2), Between(0, 2)};
      terms.slices.push_back({term.ToBlock(kind, type, pool_), mapping});
      for (const auto& [at, value] : term.Window(window).cells) {
        sum.cells[{at.first + mapping.row, at.second + mapping.col}] += value;
      }
    }
    ASSERT_TRUE(Holds(AddUp(terms, kind, type, pool_), kind, type, sum.As(kind)));
  }
}

TEST_F(AssembleTest, AddUpKeepsTheOrderOfItsTerms) {
  for (const auto& [kind, shape] :
       {std::pair{kDense, Shape{1, 1}}, {kSparse, {1, 1}}, {kSparse, kHugeShape}}) {
    // Each 1 vanishes beside 1e30, so only the last term survives.
    std::vector<double> values(40, 1);
    values.front() = 1e30;
    values.insert(values.end(), {-1e30, 3});
    Submatrix terms{shape, {}};
    for (const double value : values) {
      const Block term = Model{shape, {{{0, 0}, value}}}.ToBlock(kind, kFloat64, pool_);
      terms.slices.push_back({term, {Region::Of(shape)}});
    }
    EXPECT_TRUE(Holds(AddUp(terms, kind, kFloat64, pool_), kind, kFloat64, {shape, {{{0, 0}, 3}}}));
  }
}

TEST_F(AssembleTest, AddUpDropsTheStoredZerosOfASingleTerm) {
  const Model term{{1, 2}, {{{0, 0}, 0}, {{0, 1}, 5}}};
  EXPECT_TRUE(
      Holds(AddUp(Submatrix::Of(term.ToBlock(kSparse, kFloat64, pool_)), kSparse, kFloat64, pool_),
            kSparse, kFloat64, term.As(kSparse)));
}

}  // namespace
}  // namespace cuboid
