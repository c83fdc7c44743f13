#include "cpu/map.h"

#include <algorithm>
#include <cmath>

#include "cpu/vector_math.h"
#include "tests/unit/cpu/model.h"

namespace cuboid {
namespace {

using enum Kind;
using enum ElementType;

constexpr auto kFirstOp = static_cast<int64_t>(CellOp::kNegate);
constexpr auto kLastOp = static_cast<int64_t>(CellOp::kSelect);

template <typename T>
double Evaluate(const CellProgram& program, const std::vector<Model>& inputs, int64_t row,
                int64_t col) {
  std::vector<T> values;
  for (const auto& [op, operands, constant] : program.instructions) {
    if (op == CellOp::kConstant) {
      values.push_back(static_cast<T>(constant));
    } else if (op == CellOp::kInput) {
      const Model& input = inputs[operands[0]];
      values.push_back(static_cast<T>(input.At(row % input.shape.rows, col % input.shape.cols)));
    } else {
      const auto [a, b, c] = operands;
      const bool fixed = op == CellOp::kPower && program.instructions[b].op == CellOp::kConstant;
      T value = ApplyCellOp(op, values[a], values[b], values[c]);
      // These may differ in the last digits. vector_math_test.cc holds them to their bounds.
      if (const StripKernel<T> form = fixed ? PowerKernelFor(values[b]) : VectorMathFor<T>(op))
        form(&values[a], &values[b], nullptr, &value, 1);
      values.push_back(value);
    }
  }
  return values.back();
}

class MapTest : public KernelTest {
 protected:
  testing::AssertionResult Maps(const CellProgram& program, const std::vector<Block>& blocks,
                                Shape shape) {
    std::vector<Model> inputs(blocks.size());
    std::ranges::transform(blocks, inputs.begin(), Model::Of);
    Model expected{shape, {}};
    if (program.drivers.empty()) expected = expected.As(kDense);
    for (const int32_t driver : program.drivers) {
      expected.cells.insert(inputs[driver].cells.begin(), inputs[driver].cells.end());
    }
    for (auto& [at, value] : expected.cells) {
      value = program.type == kFloat32 ? Evaluate<float>(program, inputs, at.first, at.second)
                                       : Evaluate<double>(program, inputs, at.first, at.second);
    }
    return Holds(MapCells(program, blocks, shape, pool_), program.kind, program.type,
                 expected.As(program.kind));
  }

  static CellProgram Loading(int32_t inputs, Kind kind, ElementType type) {
    CellProgram program{{}, type, kind};
    for (int32_t i = 0; i < inputs; ++i) program.instructions.push_back({CellOp::kInput, {i}});
    return program;
  }

  CellProgram RandomProgram(int32_t inputs, Kind kind) {
    CellProgram program = Loading(inputs, kind, AnyType());
    for (int64_t n = Between(0, 10); n > 0; --n) {
      const auto earlier = [&] {
        return static_cast<int32_t>(Between(0, std::ssize(program.instructions) - 1));
      };
      const auto op = static_cast<CellOp>(Between(kFirstOp, kLastOp));
      program.instructions.push_back(Chance(0.2)
                                         ? CellInstruction{CellOp::kConstant, {}, 0.1 * n}
                                         : CellInstruction{op, {earlier(), earlier(), earlier()}});
    }
    return program;
  }

  Block RandomInput(Shape shape) {
    const Shape own{Chance(0.3) ? 1 : shape.rows, Chance(0.3) ? 1 : shape.cols};
    return WithNonFinite(RandomModel(own, 0.7), 0.05).ToBlock(AnyKind(), AnyType(), pool_);
  }
};

TEST_F(MapTest, EveryOperatorEqualsItsFormForOneCellOnEveryTarget) {
  const std::vector<double> edges{0,
                                  -0.0,
                                  1,
                                  -1,
                                  0.5,
                                  -0.5,
                                  1.5,
                                  2.5,
                                  -2.5,
                                  0.1,
                                  3,
                                  -7,
                                  1e-40,
                                  1e-310,
                                  8388609,
                                  1e30,
                                  -1e300,
                                  kNan,
                                  kInfinity,
                                  -kInfinity,
                                  0.49999999999999994,
                                  4503599627370497};
  const int64_t count = std::ssize(edges);
  Model column{{count, 1}, {}};
  for (int64_t i = 0; i < count; ++i) column.cells[{i, 0}] = edges[i];
  const std::vector inputs{column.ToBlock(kDense, kFloat64, pool_),
                           column.Transposed().ToBlock(kDense, kFloat64, pool_),
                           RandomModel({count, count}, 1).ToBlock(kDense, kFloat64, pool_)};
  OnEveryTarget([&] {
    for (int64_t op = kFirstOp; op <= kLastOp; ++op) {
      for (const ElementType type : kTypes) {
        CellProgram program = Loading(3, kDense, type);
        program.instructions.push_back({static_cast<CellOp>(op), {0, 1, 2}});
        EXPECT_TRUE(Maps(program, inputs, {count, count})) << "operator " << op;
        // The reciprocal tells -0 from 0.
        program.instructions.push_back({CellOp::kConstant, {}, 1});
        program.instructions.push_back({CellOp::kDivide, {4, 3}});
        EXPECT_TRUE(Maps(program, inputs, {count, count})) << "1 / operator " << op;
      }
    }
  });
}

TEST_F(MapTest, RandomProgramsOverBroadcastInputs) {
  for (int round = 0; round < 400; ++round) {
    SCOPED_TRACE(round);
    const Shape shape = round % 10 == 0 ? Shape{3, 700} : AnyShape(30);
    ASSERT_TRUE(Maps(RandomProgram(3, AnyKind()),
                     {RandomInput(shape), RandomInput(shape), RandomInput(shape)}, shape));
  }
}

TEST_F(MapTest, DriversChooseTheCells) {
  for (int round = 0; round < 400; ++round) {
    SCOPED_TRACE(round);
    const Shape shape = AnyShape(40);
    CellProgram program = RandomProgram(4, kSparse);
    std::vector<Block> inputs;
    for (int32_t i = 0; i < 4; ++i) {
      if (i == round % 4 || Chance(0.3)) {
        program.drivers.push_back(i);
        inputs.push_back(
            RandomModel(shape, Chance(0.5) ? 0.5 : 0.01).ToBlock(kSparse, AnyType(), pool_));
      } else {
        inputs.push_back(RandomInput(shape));
      }
    }
    ASSERT_TRUE(Maps(program, inputs, shape));
  }
}

TEST_F(MapTest, SparseInputsAreFoundInRowsOfAnyLength) {
  CellProgram program = Loading(2, kSparse, kFloat64);
  program.instructions.push_back({CellOp::kSubtract, {0, 1}});
  program.drivers = {0};
  constexpr std::array kDensities{0.002, 0.05, 0.9};
  for (const Shape shape : {Shape{2, 3000}, Shape{40, 500}}) {
    for (const double wanted : kDensities) {
      for (const double stored : kDensities) {
        EXPECT_TRUE(Maps(program,
                         {RandomModel(shape, wanted).ToBlock(kSparse, AnyType(), pool_),
                          RandomModel(shape, stored).ToBlock(kSparse, AnyType(), pool_)},
                         shape));
      }
    }
  }
}

TEST_F(MapTest, ProgramNeedsNoInputs) {
  EXPECT_TRUE(Maps({{{CellOp::kConstant, {}, 7}}}, {}, {20, 20}));
}

TEST_F(MapTest, SquareIsAProduct) {
  CellProgram program = Loading(1, kDense, kFloat64);
  program.instructions.insert(
      program.instructions.end(),
      {{CellOp::kNegate, {0}}, {CellOp::kConstant, {}, 2}, {CellOp::kPower, {1, 2}}});
  const Block input = WithNonFinite(RandomModel({9, 9}, 1), 0.1).ToBlock(kDense, kFloat64, pool_);
  EXPECT_TRUE(Maps(program, {input}, input.shape()));
}

TEST_F(MapTest, MultiplyAndAddRoundSeparately) {
  // Fused, x * x - 1 would keep the 2^-60 of (1 + 2^-30)^2.
  CellProgram program = Loading(1, kDense, kFloat64);
  program.instructions.insert(
      program.instructions.end(),
      {{CellOp::kMultiply, {0, 0}}, {CellOp::kConstant, {}, -1}, {CellOp::kAdd, {1, 2}}});
  const std::vector x{Model{{1, 1}, {{{0, 0}, 1 + 0x1p-30}}}.ToBlock(kDense, kFloat64, pool_)};
  EXPECT_EQ(MapCells(program, x, {1, 1}, pool_).dense<double>().data[0], 0x1p-29);
}

TEST_F(MapTest, HugeSparseBlocksCostOnlyTheirCells) {
  constexpr int64_t kLast = kMaxBlockSide - 1;
  const Model a{kHugeShape, {{{0, 0}, 1}, {{5, kLast}, 2}, {{kLast, 7}, 3}}};
  const Model b{kHugeShape, {{{5, 0}, 4}, {{5, kLast}, -2}, {{kLast, kLast}, 0}}};
  const Model row{{1, kMaxBlockSide}, {{{0, 7}, 10}}};
  const std::vector inputs{a.ToBlock(kSparse, kFloat64, pool_), b.ToBlock(kSparse, kFloat32, pool_),
                           row.ToBlock(kSparse, kFloat64, pool_)};
  CellProgram program = Loading(3, kSparse, kFloat64);
  program.instructions.insert(program.instructions.end(),
                              {{CellOp::kAdd, {0, 1}}, {CellOp::kGreatest, {3, 2}}});
  program.drivers = {0, 1};
  EXPECT_TRUE(Holds(MapCells(program, inputs, kHugeShape, pool_), kSparse, kFloat64,
                    {kHugeShape, {{{0, 0}, 1}, {{5, 0}, 4}, {{kLast, 7}, 10}}}));
  EXPECT_TRUE(Holds(KeepCells(inputs[0], inputs[1], false, pool_), kSparse, kFloat64,
                    {kHugeShape, {{{5, 0}, 0}, {{5, kLast}, 2}}}));
}

TEST_F(MapTest, KeepCellsStoresExactlyTheMasksNonZeros) {
  for (int round = 0; round < 200; ++round) {
    SCOPED_TRACE(round);
    const Shape shape = AnyShape(40);
    const Model values = WithNonFinite(RandomModel(shape, Chance(0.5) ? 0.8 : 0.02), 0.05);
    const Model mask = WithNonFinite(RandomModel(shape, Chance(0.5) ? 0.8 : 0.02), 0.05);
    Model expected = mask.As(kSparse);
    for (auto& [at, value] : expected.cells) value = values.At(at.first, at.second);
    const ElementType type = AnyType();
    const Block block = values.ToBlock(AnyKind(), type, pool_);
    ASSERT_TRUE(Holds(KeepCells(block, mask.ToBlock(AnyKind(), AnyType(), pool_), false, pool_),
                      kSparse, type, expected));
  }
}

}  // namespace
}  // namespace cuboid
