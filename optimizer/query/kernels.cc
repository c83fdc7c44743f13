#include "optimizer/query/kernels.h"

#include <array>
#include <cfenv>
#include <cmath>
#include <optional>
#include <string_view>
#include <utility>

#include "core/base/error.h"
#include "core/base/string_format.h"
#include "core/base/text.h"
#include "core/data/conversion.h"
#include "core/data/narrowing.h"
#include "optimizer/expr/cell_operators.h"
#include "optimizer/query/integer_arithmetic.h"
#include "optimizer/query/row_by_row.h"
#include "optimizer/query/sql_functions.h"

namespace cuboid {
namespace {

constexpr bool IsTest(CellOp op) {
  return IsComparison(op) || op == CellOp::kIsNan || op == CellOp::kIsFinite;
}

template <typename T, CellOp kOp>
Kernel CellKernel() {
  using Operand = std::conditional_t<std::is_integral_v<T>, int64_t, double>;
  using Result = std::conditional_t<IsTest(kOp), int64_t, Operand>;
  const auto apply = [](auto... operands) {
    if constexpr (std::is_integral_v<T>) {
      return ApplyToIntegers(kOp, operands...);
    } else {
      return ApplyCellOp(kOp, static_cast<T>(operands)...);
    }
  };
  if constexpr (std::is_integral_v<T> && !KeepsIntegers(kOp) && kOp != CellOp::kPower) {
    return nullptr;
  } else if constexpr (ArityOf(kOp) == 2) {
    return RowByRow<Result, Operand, Operand>(apply);
  } else {
    return RowByRow<Result, Operand>(apply);
  }
}

// Each operator has a loop of its own, in which the compiler knows it.
template <typename T>
Kernel CellKernel(CellOp op) {
  static constexpr auto kMakers = []<size_t... kOps>(std::index_sequence<kOps...>) {
    return std::array<Kernel (*)(), sizeof...(kOps)>{CellKernel<T, static_cast<CellOp>(kOps)>...};
  }(std::make_index_sequence<static_cast<size_t>(CellOp::kCoalesce)>());
  return kMakers.at(static_cast<size_t>(op))();
}

// A `long double` holds every integer and every number.
template <typename A, typename B>
Kernel ExactComparison(CellOp op) {
  return RowByRow<int64_t, A, B>(
      [op](A a, B b) { return ApplyCellOp<long double>(op, a, b) != 0; });
}

// Only the processor's flag tells an overflow from the infinity of 1/0, or of an operand.
Kernel TrappingOverflow(Kernel kernel) {
  return [kernel = std::move(kernel)](const Batch& arguments, ColumnVector& result) {
    std::feclearexcept(FE_OVERFLOW);
    kernel(arguments, result);
    if (std::fetestexcept(FE_OVERFLOW) == 0) return;
    throw Error(ErrorCode::kArgument, "a new value, or a step towards it, is too large for float32",
                "float32 ends near 3.4e38; CAST(value AS float64) computes the steps in float64");
  };
}

// The remainder of a division by 0 is NULL.
Kernel IntegerKernel(CellOp op, const Formula& last) {
  const auto* divisor = last.As<Formula::Constant>();
  if (op != CellOp::kModulo || (divisor != nullptr && divisor->value != Datum(int64_t{0})))
    return CellKernel<int64_t>(op);
  return RowByRow<int64_t, int64_t, int64_t>([](int64_t a, int64_t b) {
    return b != 0 ? std::optional(ApplyToIntegers(CellOp::kModulo, a, b)) : std::nullopt;
  });
}

Kernel OperatorKernel(const Formula::Apply& apply, const Formula& formula) {
  using enum CellOp;
  const CellOp op = apply.op;
  if (op == kNot || op == kAnd || op == kOr || op == kCoalesce || op == kSelect) return nullptr;
  if (formula.type == Column::Type::kInteger) return IntegerKernel(op, *formula.operands.back());
  const bool first = formula.operands.front()->type == Column::Type::kNumber;
  const bool second = formula.operands.back()->type == Column::Type::kNumber;
  if (!first && !second) return nullptr;
  if (!first) return ExactComparison<int64_t, double>(op);
  if (!second) return ExactComparison<double, int64_t>(op);
  const Kernel kernel =
      formula.element == ElementType::kFloat32 ? CellKernel<float>(op) : CellKernel<double>(op);
  return apply.traps_overflow ? TrappingOverflow(kernel) : kernel;
}

[[gnu::noinline]] void RequireExact(int64_t integer, bool is_constant) {
  if (is_constant && FitsFloat64(integer)) return;
  throw Error(ErrorCode::kArgument,
              Format("{} would be rounded here: a float64 holds integers only up to 2^53", integer),
              "+, -, * and % of integers are exact, and CAST(... AS float64) rounds");
}

Kernel ConversionKernel(const Formula& operand, Column::Type to, bool may_round) {
  const Column::Type from = operand.type;
  if (to == Column::Type::kNumber && from == Column::Type::kNumber)
    return RowByRow<double, double>([](double number) { return number; });
  if (to == Column::Type::kNumber && from != Column::Type::kText) {
    return RowByRow<double, int64_t>([=, is_constant = operand.is_constant()](int64_t integer) {
      // A long id is refused even if it happens to fit, since what is computed from it would not.
      constexpr auto kLongest = static_cast<int64_t>(kExactIntegers);
      if ((integer < -kLongest || integer > kLongest) && !may_round)
        RequireExact(integer, is_constant);
      return static_cast<double>(integer);
    });
  }
  if (to == Column::Type::kInteger && from == Column::Type::kNumber) {
    return RowByRow<int64_t, double>([=](double number) -> std::optional<int64_t> {
      if (const std::optional<int64_t> whole = IntegerEqualTo(number)) return whole;
      const Datum rounded = Converted(number, from, to, may_round);
      return rounded.index() == 0 ? std::nullopt : std::optional(std::get<int64_t>(rounded));
    });
  }
  return [=](const Batch& arguments, ColumnVector& result) {
    ColumnBuilder converted(to);
    for (int64_t n = 0; n < arguments.rows; ++n)
      converted.Add(Converted(arguments.columns[0].At(n), from, to, may_round));
    result = converted.Finish();
  };
}

Kernel RespellingKernel(Column::Type type) {
  return [type](const Batch& arguments, ColumnVector& result) {
    ColumnBuilder spelled(Column::Type::kText);
    for (int64_t n = 0; n < arguments.rows; ++n) {
      const ColumnVector& texts = arguments.columns[0];
      const auto value = texts.IsNull(n) ? std::nullopt : ParseDatum(texts.texts[n], type);
      spelled.Add(value ? TextOf(*value, type) : texts.At(n));
    }
    result = spelled.Finish();
  };
}

Kernel KernelWithoutPosition(const Formula& formula) {
  if (const auto* apply = formula.As<Formula::Apply>()) return OperatorKernel(*apply, formula);
  if (const auto* convert = formula.As<Formula::Convert>()) {
    if (convert->respells) return RespellingKernel(*convert->respells);
    return ConversionKernel(*formula.operands[0], formula.type, convert->may_round);
  }
  if (const auto* call = formula.As<Formula::Call>())
    return call->function->kernel ? call->function->kernel(formula) : nullptr;
  if (formula.As<Formula::Like>() != nullptr)
    return RowByRow<int64_t, std::string_view, std::string_view>(IsLike);
  if (const auto* label = formula.As<Formula::LabelAt>()) {
    return [at = *label](const Batch& arguments, ColumnVector& result) {
      const auto gather = at.gives_rank ? &LabelLookup::GatherRanks : &LabelLookup::Gather;
      std::invoke(gather, *at.labels, arguments.columns[0], result);
    };
  }
  if (const auto* position = formula.As<Formula::PositionOf>()) {
    return [labels = position->labels](const Batch& arguments, ColumnVector& result) {
      labels->Locate(arguments.columns[0], result);
    };
  }
  return nullptr;
}

}  // namespace

Kernel KernelFor(const Formula& formula) {
  Kernel kernel = KernelWithoutPosition(formula);
  if (!kernel) return nullptr;
  return [kernel = std::move(kernel), position = formula.position](const Batch& arguments,
                                                                   ColumnVector& result) {
    PointingAt(position, [&] { kernel(arguments, result); });
  };
}

Kernel ExactIntegerKernel() { return RowByRow<int64_t, double>(IntegerEqualTo); }

Kernel NanAsNullKernel() {
  return RowByRow<double, double>(
      [](double number) { return std::isnan(number) ? std::nullopt : std::optional(number); });
}

}  // namespace cuboid
