#include <array>
#include <utility>

#include "core/base/string_format.h"
#include "core/base/text.h"
#include "optimizer/bind/functions.h"
#include "optimizer/expr/algebra.h"
#include "optimizer/expr/label_rules.h"
#include "optimizer/solvers/solvers.h"

namespace cuboid {
namespace {

NodePtr Propagated(const char* name, Propagation rule, const Arguments& arguments) {
  const NodePtr& links = arguments.Numeric("G");
  const NodePtr& values = arguments.Numeric("x");
  RequireSquare(name, *links);
  const Shape column{links->shape().rows, 1};
  if (values->shape() != column) {
    throw arguments.Invalid(
        "x", Format("a column with a cell for each of the {} of {}, not {}",
                    Counted(column.rows, "row"), Describe(*links), DescribeWithShape(*values)));
  }
  const std::array nodes{Axis{links.get(), true}, Axis{links.get(), false},
                         Axis{values.get(), true}};
  const ElementType type = rule == Propagation::kRelax
                               ? CommonElementType(std::array{links, values})
                               : values->type.element;
  return FinishNode(
      {.op = op::Propagate{rule},
       .operands = {MakeConvert(links, Kind::kSparse, links->type.element), values},
       .type = {column, Kind::kDense, type, MeetLabels(nodes, column.rows, arguments.context())}});
}

Function Propagating(const char* name, Propagation rule) {
  return {name, {"G", "x"}, [name, rule](const Arguments& arguments) {
            return Propagated(name, rule, arguments);
          }};
}

}  // namespace

std::vector<Function> GraphFunctions() {
  return {Propagating("relax", Propagation::kRelax),
          Propagating("spread_min", Propagation::kSpreadMin)};
}

}  // namespace cuboid
