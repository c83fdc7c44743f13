#include "server/query/join_check.h"

#include <algorithm>
#include <optional>
#include <utility>

#include "optimizer/push_down/conditions.h"
#include "optimizer/push_down/run_ahead.h"

namespace cuboid {
namespace {

// The ids that one side of an equality can have, without computing any matrix: those of a table, or
// of an axis. Has the operand read them there.
std::optional<Source> IdsOf(const Query& query, FormulaPtr& operand) {
  if (operand->reads.size() != 1) return std::nullopt;
  const Formula::Field field = operand->reads.front();
  const Source* source = FindSource(query, field.source);
  if (source == nullptr) return std::nullopt;
  if (const auto* rows = source->As<Source::Rows>()) {
    if (rows->relation->rows() == 0) return std::nullopt;
    return Source{.form = *rows, .name = source->name, .id = source->id};
  }
  const auto* cells = source->As<Source::Cells>();
  if (cells == nullptr || field.column == Source::Cells::kValue) return std::nullopt;
  const bool are_rows = field.column == Source::Cells::kRow;
  const int64_t length = are_rows ? cells->matrix->shape().rows : cells->matrix->shape().cols;
  constexpr int64_t kLongestAxis = 1 << 24;
  if (length == 0 || length > kLongestAxis) return std::nullopt;
  Source lanes{Source::Lanes{.count = length, .are_rows = are_rows}, source->name};
  operand = Substituted(operand, [&](const FormulaPtr& part) {
    return part->IsField(field) ? Source::Lanes::PositionIn(lanes.id) : nullptr;
  });
  return lanes;
}

std::optional<Query> ProbeFor(const Query& query, const Formula& condition, SourceId joined) {
  const std::optional<JoinKey> key = JoinKeyOf(condition, joined);
  if (!key) return std::nullopt;
  std::vector<FormulaPtr> operands{key->other, key->own};
  Query probe{.names = {"matched"}, .outputs = {ConstantFormula(int64_t{1}, 0)}};
  for (FormulaPtr& operand : operands) {
    std::optional<Source> ids = IdsOf(query, operand);
    if (!ids) return std::nullopt;
    probe.sources.push_back(std::move(*ids));
  }
  probe.filters = {MakeFormula(condition.form, operands, condition.type, condition.position)};
  return probe;
}

// Whether the output is NULL or 0 unless a row of the source has gone into it.
bool IsWitness(const Query& query, const Formula& output, const Source& source) {
  const auto* field = output.As<Formula::Field>();
  if (!query.grouping || field == nullptr || field->source != query.grouping->id)
    return IsNullWithout(output, source.id);
  const auto& [id, keys, aggregates] = *query.grouping;
  if (field->column < keys.size()) return IsNullWithout(*keys[field->column], source.id);
  const Formula& aggregate = *aggregates[field->column - keys.size()];
  return source.join == syntax::JoinKind::kInner ||
         (!aggregate.operands.empty() && IsNullWithout(*aggregate.operands[0], source.id));
}

bool HasValue(const ColumnVector& column, int64_t rows) {
  for (int64_t n = 0; n < rows; ++n) {
    if (column.IsNull(n)) continue;
    if (!column.texts.empty()) return true;
    if (column.numbers.empty() ? column.integers[n] != 0 : column.numbers[n] != 0) return true;
  }
  return false;
}

}  // namespace

class JoinCheck::Watched final : public TableSource {
 public:
  Watched(TableSource& result, std::vector<Join>& in_doubt)
      : result_(result), in_doubt_(in_doubt) {}

  const std::vector<Column>& columns() const override { return result_.columns(); }
  void Scan(const BatchSink& consume) override {
    result_.Scan([&](const Batch& batch) {
      const auto shows_it = [&](size_t n) { return HasValue(batch.columns[n], batch.rows); };
      std::erase_if(in_doubt_, [&](const Join& join) {
        return join.any_row_shows_it || std::ranges::any_of(join.witnesses, shows_it);
      });
      consume(batch);
    });
  }

 private:
  TableSource& result_;
  std::vector<Join>& in_doubt_;
};

JoinCheck::JoinCheck(const Query& query) {
  for (const Source& source : query.sources) {
    const bool is_inner = source.join == syntax::JoinKind::kInner;
    if (!is_inner && source.join != syntax::JoinKind::kLeft) continue;
    Join join{.name = source.name.empty() ? "the joined table" : source.name,
              .any_row_shows_it = is_inner && (!query.grouping || !query.grouping->keys.empty())};
    for (const FormulaPtr& condition : source.on) {
      if (std::optional<Query> probe = ProbeFor(query, *condition, source.id))
        join.probes.push_back(std::move(*probe));
    }
    for (size_t n = 0; n < query.outputs.size(); ++n) {
      if (IsWitness(query, *query.outputs[n], source)) join.witnesses.push_back(n);
    }
    if (!join.probes.empty()) in_doubt_.push_back(std::move(join));
  }
}

std::unique_ptr<TableSource> JoinCheck::Watching(TableSource& result) {
  return std::make_unique<Watched>(result, in_doubt_);
}

std::vector<std::string> JoinCheck::Fruitless(QueryContext& context) const {
  const auto has_no_row = [&](const Query& probe) {
    return RunAhead(probe, /*most_rows=*/0, context, [](const Batch&) {});
  };
  std::vector<std::string> names;
  for (const Join& join : in_doubt_) {
    if (std::ranges::any_of(join.probes, has_no_row)) names.push_back(join.name);
  }
  return names;
}

}  // namespace cuboid
