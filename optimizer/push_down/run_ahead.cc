#include "optimizer/push_down/run_ahead.h"

#include <algorithm>
#include <iterator>
#include <utility>

#include "core/base/error.h"
#include "optimizer/push_down/work.h"
#include "optimizer/query/integer_arithmetic.h"
#include "optimizer/query/spelling.h"

namespace cuboid {
namespace {

constexpr double kMostWorkForAPlan = 1e6;
constexpr size_t kMostBytesAhead = 32 << 20;

size_t BytesOf(const Batch& batch) {
  size_t bytes = 0;
  for (const ColumnVector& column : batch.columns) {
    bytes += sizeof(std::string_view) * static_cast<size_t>(batch.rows);
    for (const std::string_view text : column.texts) bytes += text.size();
  }
  return bytes;
}

}  // namespace

bool RunAhead(Query query, int64_t most_rows, QueryContext& context, const BatchSink& consume) {
  const auto is_large = [](const NodePtr& matrix) { return WorkOf(matrix) > kMostWorkForAPlan; };
  if (!context.runs_ahead || !OuterFields(query).empty() ||
      (context.matrices().only_plans() && std::ranges::any_of(Needs(query), is_large)))
    return false;
  most_rows = std::min(most_rows, kMostRowsAhead);
  query.limit = most_rows + 1;
  int64_t rows = 0;
  try {
    context.Run(std::move(query))->Scan([&](const Batch& batch) {
      rows += batch.rows;
      consume(batch);
    });
  } catch (const Error& error) {
    if (error.code() != ErrorCode::kArgument) throw;
    context.runs_ahead = false;
    return false;
  }
  return rows <= most_rows;
}

std::optional<std::vector<Batch>> HoldAhead(Query query, int64_t most_rows, QueryContext& context) {
  std::vector<Batch> batches;
  size_t bytes = 0;
  const bool is_whole = RunAhead(std::move(query), most_rows, context, [&](const Batch& batch) {
    bytes += BytesOf(batch);
    if (bytes <= kMostBytesAhead) batches.push_back(batch);
  });
  return is_whole && bytes <= kMostBytesAhead ? std::optional(std::move(batches)) : std::nullopt;
}

Query Detach(Query& query, const SourceIds& sources) {
  Query side;
  const auto move_if = [](auto& from, auto& to, const auto& moves) {
    std::ranges::copy_if(from, std::back_inserter(to), moves);
    std::erase_if(from, moves);
  };
  move_if(query.sources, side.sources,
          [&](const Source& source) { return sources.contains(source.id); });
  move_if(query.filters, side.filters, [&](const FormulaPtr& filter) {
    return !filter->reads.empty() && ReadsOnly(*filter, sources);
  });
  return side;
}

FormulaPtr Exports::Add(const FormulaPtr& formula) {
  std::vector<FormulaPtr>& outputs = exporter_.outputs;
  const auto is_it = [&](const FormulaPtr& output) { return AreSame(*output, *formula); };
  const size_t column = std::ranges::find_if(outputs, is_it) - outputs.begin();
  if (column == outputs.size()) {
    outputs.push_back(formula);
    exporter_.names.push_back(Spelling(within_).Of(*formula));
  }
  return FieldFormula({id_, column}, formula->type, formula->element, formula->position);
}

FormulaPtr AmongIds(const FormulaPtr& key, std::span<const Batch> batches, size_t column,
                    Column::Type type) {
  const bool are_numbers = type == Column::Type::kNumber;
  if (key->type != (are_numbers ? Column::Type::kInteger : type)) return nullptr;
  std::vector<Datum> ids;
  for (const Batch& batch : batches) {
    const ColumnVector& values = batch.columns[column];
    for (int64_t n = 0; n < batch.rows; ++n) {
      if (values.IsNull(n)) continue;
      if (!are_numbers) {
        ids.push_back(values.At(n));
      } else if (const std::optional<int64_t> integer = IntegerEqualTo(values.numbers[n])) {
        ids.emplace_back(*integer);
      }
    }
  }
  return MakeFormula(Formula::Among{std::make_shared<const std::vector<Datum>>(std::move(ids))},
                     {key}, Column::Type::kBoolean, key->position);
}

}  // namespace cuboid
