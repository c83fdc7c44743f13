#pragma once

#include <bit>
#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <variant>
#include <vector>

#include "core/data/matrix.h"
#include "core/ops/cell_program.h"
#include "core/ops/generator.h"
#include "core/ops/ordering.h"
#include "core/ops/propagation.h"
#include "core/ops/ranking.h"
#include "core/ops/reduction.h"
#include "core/ops/routine.h"
#include "optimizer/expr/reach.h"

namespace cuboid {

struct Node;
using NodePtr = std::shared_ptr<const Node>;

// Two that are equal give the same cells from the same operands.
namespace op {
struct Source {
  MatrixPtr matrix;
  std::string name;
  bool operator==(const Source& other) const { return matrix == other.matrix; }
};
struct Constant {
  double value = 0;
  std::string name;  // unless it was written as a literal
  // Unlike the value, they tell -0 from 0, and NaN equals itself.
  uint64_t bits() const { return std::bit_cast<uint64_t>(value); }
  bool operator==(const Constant& other) const { return bits() == other.bits(); }
};
struct Generate {
  Generator generator;
  // Literals could differ in the sign of a zero.
  bool operator==(const Generate& other) const {
    return generator.values.empty() && generator == other.generator;
  }
};
struct Cell {
  CellOp op = CellOp::kAdd;
  bool operator==(const Cell&) const = default;
};
struct Product {
  bool symmetric = false;  // one operand is the transpose of the other, and the result is dense
  // How many times more terms it has than if its operands' cells were scattered evenly.
  double skew = 1;
  bool operator==(const Product&) const = default;
};
// The product of the first two operands at the stored cells of the third, zeros included. All three
// are sparse.
struct MaskedProduct {
  bool operator==(const MaskedProduct&) const = default;
};
// From each row of the first operand to each of the second, which is of the same kind; or only at
// the stored cells of a sparse third.
struct Distances {
  bool operator==(const Distances&) const = default;
};
struct Transpose {
  bool operator==(const Transpose&) const = default;
};
struct Slice {
  Region window;
  bool operator==(const Slice&) const = default;
};
struct Stack {
  bool horizontal = false;
  bool operator==(const Stack&) const = default;
};
// To the node's own kind and element type.
struct Convert {
  bool operator==(const Convert&) const = default;
};
// The first operand's cells where the second is not zero.
struct Keep {
  // It was not written: a formula of one sparse matrix stores that matrix's cells, zero or not.
  bool implied = false;
  bool operator==(const Keep&) const = default;
};
// 1 at each stored cell of a sparse operand.
struct Observe {
  bool operator==(const Observe&) const = default;
};
// The best cells of each row, passing over those that a second operand has.
struct Top {
  Ranking ranking;
  bool operator==(const Top&) const = default;
};
// Rows or columns of the first operand. The second is sparse, and has a 1 at (i, j) if the result's
// i-th is the operand's j-th. Unlike a product, it lets no other row's NaN through.
struct Take {
  bool rows = true;
  bool complete = true;  // else some come from nowhere, and are zero
  Reach reach;
  bool operator==(const Take&) const = default;
};
// The operand's cells, row by row, in the node's own shape.
struct Reshape {
  bool operator==(const Reshape&) const = default;
};
// The operand's cells (i, j) for which j - i lies in the range.
struct Diagonals {
  Range kept;
  bool operator==(const Diagonals&) const = default;
};
// The first operand, with the stored cells of the sparse second in place of its own.
struct Patch {
  bool erases = false;  // then it has none there, or NaN if it is dense
  bool operator==(const Patch&) const = default;
};
// Each row of the operand in order.
struct Order {
  Ordering ordering;
  bool operator==(const Order&) const = default;
};
// Of the keys of the operand's stored cells.
struct CountDigits {
  KeyDigits digits;
  bool operator==(const CountDigits&) const = default;
};
// The operand in a given blocking, with only the blocks in `regions`, packed. It is always a root.
struct Blocks {
  Blocking blocking;
  std::vector<Region> regions;
  bool operator==(const Blocks&) const = default;
};
// A dense routine, run for each band of the result's rows.
struct RowBlockCall {
  static constexpr int64_t kWhole = 0;

  Routine routine;
  int64_t band = 1;                    // a power of two
  std::vector<int64_t> operand_bands;  // how many rows of each go with one, or `kWhole`
  bool operator==(const RowBlockCall&) const = default;
};
// The second operand, a column, after its values have passed along the links of the first, which is
// sparse. Links between the bands of nodes that the planner chooses are left out.
struct Propagate {
  Propagation rule = Propagation::kRelax;
  bool operator==(const Propagate&) const = default;
};
struct Reduce {
  Reduction reduction;
  bool operator==(const Reduce&) const = default;
};
struct Scan {
  ReduceAxis lanes = ReduceAxis::kColumns;
  bool operator==(const Scan&) const = default;
};
// The sums of the operand's cells over a grid of the node's own shape.
struct Bin {
  bool operator==(const Bin&) const = default;
};
}  // namespace op

// A bound expression: names are resolved and shapes checked. Nodes are immutable, and may be
// shared. algebra.h makes them.
struct Node {
  // A node that is f(source), for one sparse source and an f made of numbers, knows f(0).
  struct ZeroImage {
    NodePtr source;
    double value = 0;
    bool keeps_cells = true;  // f tests nothing, and the source is no formula of several matrices
  };

  std::variant<op::Source, op::Constant, op::Generate, op::Cell, op::Product, op::MaskedProduct,
               op::Transpose, op::Slice, op::Stack, op::Convert, op::Keep, op::Observe, op::Top,
               op::Take, op::Blocks, op::RowBlockCall, op::Reduce, op::Scan, op::Bin, op::Reshape,
               op::Diagonals, op::Order, op::CountDigits, op::Propagate, op::Distances, op::Patch>
      op;
  std::vector<NodePtr> operands;
  MatrixType type;
  bool is_number = false;  // then it is 1×1, dense and float64
  double cells = 0;        // how many are stored; an estimate if it is sparse
  std::optional<ZeroImage> zero_image;
  int depth = 0;

  template <typename Op>
  const Op* As() const {
    return std::get_if<Op>(&op);
  }
  // Whether it only lays out its operands' cells anew, which a plan does without a stage.
  bool is_view() const {
    return As<op::Transpose>() != nullptr || As<op::Slice>() != nullptr ||
           As<op::Stack>() != nullptr;
  }
  // Whether it is always a stage by itself, whose operands are stored.
  bool is_own_stage() const {
    return As<op::Scan>() != nullptr || As<op::RowBlockCall>() != nullptr ||
           As<op::Take>() != nullptr || As<op::Reshape>() != nullptr ||
           As<op::Order>() != nullptr || As<op::MaskedProduct>() != nullptr ||
           As<op::Propagate>() != nullptr;
  }
  // Whether each cell follows from the same cell of its operands, or each row from the same row.
  bool is_local(bool to_rows) const {
    return As<op::Cell>() != nullptr || As<op::Convert>() != nullptr || As<op::Keep>() != nullptr ||
           As<op::Observe>() != nullptr || (to_rows && As<op::Top>() != nullptr);
  }
  bool is_implied_keep() const { return As<op::Keep>() != nullptr && As<op::Keep>()->implied; }
  bool Applies(CellOp cell_op) const {
    return As<op::Cell>() != nullptr && As<op::Cell>()->op == cell_op;
  }
  Shape shape() const { return type.shape; }
  bool sparse() const { return type.kind == Kind::kSparse; }
  double density() const { return shape().empty() ? 0 : cells / shape().area(); }
  double bytes() const;
};

// Of a product, counting only stored cells.
double ProductFlops(const Node& product);
// Whether one is the other's transpose, as it is written.
bool AreTransposes(const Node& a, const Node& b);
// The reduction, if the node is a sum without a mask; else null.
const Reduction* PlainSum(const Node& node);

// The cells of an operand that the `window` of a result needs, if the operand may be broadcast.
constexpr Region BroadcastWindow(Shape operand, const Region& window) {
  return {operand.rows == 1 ? Range{0, 1} : window.rows,
          operand.cols == 1 ? Range{0, 1} : window.cols};
}

// The expression in CuboidQL, with every parenthesis that fixes an order; cut short if it is long.
std::string Describe(const Node& node);
// "W (610×20)".
std::string DescribeWithShape(const Node& node);
// A name of bounded length, for a leaf that holds the node's value.
std::string NameFor(const Node& node);

}  // namespace cuboid
