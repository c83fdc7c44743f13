#include "optimizer/expr/node.h"

#include <array>
#include <string_view>

#include "core/base/overloaded.h"
#include "core/base/string_format.h"
#include "core/base/text.h"
#include "optimizer/expr/cell_operators.h"

namespace cuboid {
namespace {

constexpr int kLevelsShown = 5;
constexpr size_t kOperandsShown = 4;

std::string Spell(const Node& node, int levels);

bool IsInfix(const Node& node) {
  if (node.is_implied_keep()) return IsInfix(*node.operands[0]);
  const auto* cell = node.As<op::Cell>();
  return node.As<op::Product>() != nullptr || (cell != nullptr && !IsFunction(cell->op));
}

std::string Enclosed(const Node& node, int levels) {
  const std::string text = Spell(node, levels);
  return IsInfix(node) ? "(" + text + ")" : text;
}

std::string Call(std::string_view name, const Node& node, int levels, std::string_view more = {}) {
  std::string arguments;
  for (size_t n = 0; n < node.operands.size() && n <= kOperandsShown; ++n) {
    arguments += n == 0 ? "" : ", ";
    arguments += n == kOperandsShown ? "…" : Spell(*node.operands[n], levels);
  }
  return Format("{}({}{})", name, arguments, more);
}

std::string SpellCell(CellOp op, const Node& node, int levels) {
  if (IsFunction(op)) return Call(NameOf(op), node, levels);
  const auto operand = [&](size_t n) { return Enclosed(*node.operands[n], levels); };
  if (op == CellOp::kSelect) {
    return Format("CASE WHEN {} THEN {} ELSE {} END", operand(0), operand(1), operand(2));
  }
  if (ArityOf(op) == 2) return Format("{} {} {}", operand(0), NameOf(op), operand(1));
  return Format("{}{}{}", NameOf(op), op == CellOp::kNot ? " " : "", operand(0));
}

std::string SpellGenerator(const Generator& generator) {
  const auto [rows, cols] = generator.shape;
  switch (generator.formula) {
    case Generator::Formula::kZeros:
      return Format("zeros({}, {})", rows, cols);
    case Generator::Formula::kOnes:
      return Format("ones({}, {})", rows, cols);
    case Generator::Formula::kEye:
      return Format("eye({})", rows);
    case Generator::Formula::kArange:
      return Format("arange({})", rows);
    case Generator::Formula::kUniform:
    case Generator::Formula::kSparseUniform:
      return Format("rand({}, {})", rows, cols);
    case Generator::Formula::kNormal:
      return Format("randn({}, {})", rows, cols);
    case Generator::Formula::kLiteral:
      break;
  }
  return "[[…]]";
}

std::string_view AxisArgument(ReduceAxis lanes) {
  if (lanes == ReduceAxis::kWhole) return "";
  return lanes == ReduceAxis::kColumns ? ", axis => 0" : ", axis => 1";
}

std::string Spell(const Node& node, int levels) {
  if (node.is_implied_keep()) return Spell(*node.operands[0], levels);
  if (levels == 0 && !node.operands.empty()) return "…";
  const int below = levels - 1;
  const auto operand = [&](size_t n) { return Enclosed(*node.operands[n], below); };
  const auto argument = [&](size_t n) { return Spell(*node.operands[n], below); };
  constexpr std::array kReductions = {"sum", "mean", "min",    "max",    "var",
                                      "std", "norm", "argmin", "argmax", "nnz"};
  return std::visit(
      Overloaded{
          [](const op::Source& source) { return source.name; },
          [](const op::Constant& constant) {
            return constant.name.empty() ? FormatNumber(constant.value) : constant.name;
          },
          [](const op::Generate& generate) { return SpellGenerator(generate.generator); },
          [&](const op::Cell& cell) { return SpellCell(cell.op, node, below); },
          [&](const op::Product&) { return operand(0) + " @ " + operand(1); },
          [&](const op::MaskedProduct&) {
            return Format("keep({} @ {}, cells => {})", operand(0), operand(1), argument(2));
          },
          [&](const op::Distances&) { return Call("row_distances", node, below); },
          [&](const op::Transpose&) { return operand(0) + ".T"; },
          [&](const op::Slice& slice) {
            const auto [rows, cols] = slice.window;
            return Format("{}[{}:{}, {}:{}]", operand(0), rows.begin, rows.end, cols.begin,
                          cols.end);
          },
          [&](const op::Stack& stack) {
            return Call(stack.horizontal ? "hstack" : "vstack", node, below);
          },
          [&](const op::Convert&) {
            if (node.type.element == node.operands[0]->type.element) {
              return Call(NameOf(node.type.kind), node, below);
            }
            return Call("CAST", node, below, Format(" AS {}", NameOf(node.type.element)));
          },
          [&](const op::Keep&) {
            return Format("keep({}, cells => {})", argument(0), argument(1));
          },
          [&](const op::Patch& patch) {
            return Call(patch.erases ? "erase" : "patch", node, below);
          },
          [&](const op::Observe&) { return Call("observed", node, below); },
          [&](const op::Top& top) {
            return Format("topk({}{}, {}{})", top.ranking.ascending ? "-" : "",
                          top.ranking.ascending ? operand(0) : argument(0), top.ranking.count,
                          node.operands.size() > 1 ? ", exclude => " + argument(1) : "");
          },
          [&](const op::Take& take) {
            return Format("take({}, {} => …)", argument(0), take.rows ? "rows" : "cols");
          },
          [&](const op::RowBlockCall& partitioned) {
            constexpr std::array kMethods = {"solve_for_rows",
                                             "cholesky",
                                             "divide_by_triangle",
                                             "divide_by_triangle",
                                             "r_factor",
                                             "q_factor",
                                             "eigh",
                                             "svd",
                                             "solve_rows",
                                             "outer_rows",
                                             "solve_rows",
                                             "qr",
                                             "inv",
                                             "logdet",
                                             "solve_rows",
                                             "nnls_rows",
                                             "nnls_rows",
                                             "nnls_rows"};
            return Call(kMethods[static_cast<size_t>(partitioned.routine.method)], node, below);
          },
          [&](const op::Blocks& blocks) {
            return Format("{} of {}", Counted(std::ssize(blocks.regions), "block"), argument(0));
          },
          [&](const op::Reduce& reduce) {
            return Call(kReductions[static_cast<size_t>(reduce.reduction.op)], node, below,
                        AxisArgument(reduce.reduction.lanes));
          },
          [&](const op::Reshape&) {
            return Call("reshape", node, below,
                        Format(", {}, {}", node.shape().rows, node.shape().cols));
          },
          [&](const op::Diagonals& diagonals) {
            const auto [begin, end] = diagonals.kept;
            const bool lower = begin <= -node.shape().rows;
            return Call(lower ? "tril" : "triu", node, below,
                        Format(", {}", lower ? end - 1 : begin));
          },
          [&](const op::Order& order) {
            constexpr std::array kMethods = {"sort", "argsort", "ranks", "quantile",
                                             "sort", "merge",   "merge"};
            return Call(kMethods[static_cast<size_t>(order.ordering.method)], node, below,
                        ", axis => 1");
          },
          [&](const op::Propagate& propagate) {
            const bool relaxes = propagate.rule == Propagation::kRelax;
            return Call(relaxes ? "relax" : "spread_min", node, below);
          },
          [&](const op::CountDigits&) { return Call("count_digits", node, below); },
          [&](const op::Bin&) { return Call("binned", node, below); },
          [&](const op::Scan& scan) {
            return Call("cumsum", node, below, AxisArgument(scan.lanes));
          },
      },
      node.op);
}

}  // namespace

double Node::bytes() const {
  const int64_t index_bytes = sparse() ? sizeof(uint32_t) : 0;
  return cells * static_cast<double>(SizeOf(type.element) + index_bytes);
}

double ProductFlops(const Node& product) {
  return 2 * product.As<op::Product>()->skew * product.operands[0]->cells *
         product.operands[1]->density() * static_cast<double>(product.shape().cols);
}

bool AreTransposes(const Node& a, const Node& b) {
  return (a.As<op::Transpose>() != nullptr && a.operands[0].get() == &b) ||
         (b.As<op::Transpose>() != nullptr && b.operands[0].get() == &a);
}

const Reduction* PlainSum(const Node& node) {
  const auto* reduce = node.As<op::Reduce>();
  const bool plain =
      reduce != nullptr && reduce->reduction.op == ReduceOp::kSum && !reduce->reduction.stored_only;
  return plain ? &reduce->reduction : nullptr;
}

std::string Describe(const Node& node) { return Spell(node, kLevelsShown); }

std::string DescribeWithShape(const Node& node) {
  return Format("{} ({})", Describe(node), FormatShape(node.shape()));
}

std::string NameFor(const Node& node) {
  constexpr size_t kLongestNameBytes = 100;
  return "(" + Abridged(Describe(node), kLongestNameBytes) + ")";
}

}  // namespace cuboid
