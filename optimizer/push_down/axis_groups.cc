#include "optimizer/push_down/axis_groups.h"

#include <algorithm>
#include <string>
#include <unordered_map>
#include <utility>

#include "core/data/cell_list.h"
#include "optimizer/expr/algebra.h"
#include "optimizer/push_down/matrix_axis.h"
#include "optimizer/push_down/run_ahead.h"
#include "optimizer/push_down/work.h"

namespace cuboid {
namespace {

// Numbers the distinct rows of a query, but for their first column, which is a position.
class GroupCollector {
 public:
  GroupCollector(std::vector<Column> columns, int64_t most_groups)
      : table_{std::move(columns)}, most_groups_(most_groups) {}

  void Add(const Batch& batch, const MatrixAxis& axis) {
    for (int64_t n = 0; n < batch.rows && !has_too_many(); ++n) {
      key_.clear();
      for (size_t column = 1; column < batch.columns.size(); ++column)
        AppendToKey(batch.columns[column], n);
      const auto [group, is_new] = numbers_.try_emplace(key_, members_.size());
      if (is_new) AddGroup(batch, n);
      members_[group->second].push_back(axis.IndexOf(batch.columns[0].integers[n]));
    }
  }

  bool has_too_many() const {
    constexpr size_t kMostKeyBytes = 8 << 20;
    return std::ssize(members_) > most_groups_ || key_bytes_ > kMostKeyBytes;
  }
  const Table& table() const { return table_; }

  // In row-major order.
  std::vector<Cell> IndicatorCells() {
    std::vector<Cell> cells;
    for (int64_t group = 0; group < std::ssize(members_); ++group) {
      std::ranges::sort(members_[group]);
      for (const int64_t lane : members_[group]) {
        if (cells.empty() || cells.back().row != group || cells.back().col != lane)
          cells.push_back({group, lane, 0});
        ++cells.back().value;
      }
    }
    return cells;
  }

 private:
  // By its bits, which tell more apart than a comparison does.
  void AppendToKey(const ColumnVector& column, int64_t n) {
    const auto append = [&](const auto& value) {
      key_.append(reinterpret_cast<const char*>(&value), sizeof(value));
    };
    key_.push_back(column.IsNull(n) ? '0' : '1');
    if (column.IsNull(n)) return;
    if (!column.numbers.empty()) append(column.numbers[n]);
    if (!column.integers.empty()) append(column.integers[n]);
    if (column.texts.empty()) return;
    append(static_cast<uint32_t>(column.texts[n].size()));
    key_.append(column.texts[n]);
  }

  void AddGroup(const Batch& batch, int64_t n) {
    key_bytes_ += key_.size();
    members_.emplace_back();
    Row& row = table_.rows.emplace_back();
    row.reserve(batch.columns.size());
    for (const ColumnVector& column : batch.columns) row.push_back(column.At(n));
  }

  Table table_;
  int64_t most_groups_;
  std::unordered_map<std::string, size_t> numbers_;
  std::vector<std::vector<int64_t>> members_;  // the indices of each group's lanes
  std::string key_;
  size_t key_bytes_ = 0;
};

// The lanes, and the sources that are joined to nothing but those and each other.
SourceIds HangingOn(const Query& query, SourceId lanes, const Source& matrix) {
  SourceIds side{lanes};
  const auto hangs = [&](const Source& source) {
    if (side.contains(source.id) || source.As<Source::Cells>() != nullptr ||
        WorkOf(source) > WorkOf(matrix))
      return false;
    SourceIds both = side;
    both.insert(source.id);
    const auto is_within = [&](const FormulaPtr& one) { return ReadsOnly(*one, both); };
    if (source.join == syntax::JoinKind::kLeft) return std::ranges::all_of(source.on, is_within);
    return std::ranges::any_of(query.filters, [&](const FormulaPtr& filter) {
      return filter->Applies(CellOp::kEqual) && is_within(filter) && filter->Reads(source.id) &&
             ReadsAny(*filter, side);
    });
  };
  for (auto next = query.sources.begin();
       (next = std::ranges::find_if(query.sources, hangs)) != query.sources.end();)
    side.insert(next->id);
  return side;
}

// Has the rest read all that it needs of the side from the side's outputs. Tells whether those can
// be the same for several lanes.
bool ExportUses(Query& rest, const SourceIds& side, SourceId matrix, const FormulaPtr& position,
                Exports& exports) {
  bool may_repeat = std::ranges::none_of(rest.filters, [&](const FormulaPtr& filter) {
    return filter->Applies(CellOp::kEqual) && filter->Reads(matrix) && ReadsAny(*filter, side);
  });
  SubstituteInFormulas(rest, [&](const FormulaPtr& part) -> FormulaPtr {
    if (!ReadsAny(*part, side)) return part;
    if (!ReadsOnly(*part, side) || part->has_aggregate || part->has_window) return nullptr;
    may_repeat = may_repeat && !AreSame(*WithoutLabel(part), *position);
    return exports.Add(part);
  });
  return may_repeat;
}

void JoinGroups(Query& query, const Table& groups, SourceId id, Formula::Field axis) {
  using enum Column::Type;
  const FormulaPtr number = FieldFormula({id, groups.columns.size()}, kInteger);
  query.sources.insert(query.sources.begin(), {.form = Source::Rows{HoldRows(groups)}, .id = id});
  query.filters.push_back(MakeFormula(Formula::Apply{CellOp::kEqual},
                                      {FieldFormula(axis, kInteger), number}, kBoolean, 0));
}

}  // namespace

std::optional<AxisGroups> GroupAxis(Query& query, SourceId source, bool rows, int64_t most_groups,
                                    QueryContext& context) {
  Source matrix = *FindSource(query, source);
  MatrixAxis axis(matrix, rows);
  if (axis.length() > kMostRowsAhead || Real(axis.length()) > axis.work()) return std::nullopt;
  Query whole = query;
  const SourceId lanes = whole.sources.insert(whole.sources.begin(), axis.Lanes())->id;
  const FormulaPtr position = Source::Lanes::PositionIn(lanes);
  SubstituteInFormulas(whole, axis.ReplacedBy(position));
  const SourceIds sources = HangingOn(whole, lanes, matrix);
  Query rest = whole;
  Query side = Detach(rest, sources);
  if (rest.sources.front().join != syntax::JoinKind::kInner) return std::nullopt;
  Exports exports(side, whole);
  exports.Add(position);
  if (!ExportUses(rest, sources, source, position, exports)) return std::nullopt;
  const bool has_keys = side.outputs.size() > 1;
  if (has_keys && most_groups == 0) return std::nullopt;

  GroupCollector groups(side.Columns(), has_keys ? std::min(most_groups, axis.length() / 2) : 1);
  const auto collect = [&](const Batch& batch) { groups.Add(batch, axis); };
  if (!RunAhead(std::move(side), static_cast<int64_t>(std::min(axis.work(), 1e18)), context,
                collect) ||
      groups.has_too_many() || groups.table().rows.empty())
    return std::nullopt;
  std::vector<Cell> cells = groups.IndicatorCells();

  AxisGroups result;
  if (most_groups > 0) {
    CellList indicator({std::ssize(groups.table().rows), axis.length()}, std::move(cells));
    result.indicator =
        MakeSource(context.matrices().Upload(indicator), rows ? "row_groups" : "col_groups");
  } else {
    if (std::ranges::any_of(cells, [](const Cell& cell) { return cell.value > 1; }))
      return std::nullopt;
    const Positions all = axis.Lanes().As<Source::Lanes>()->positions;
    std::vector<int64_t> kept(cells.size());
    std::ranges::transform(cells, kept.begin(), [&](const Cell& cell) { return all[cell.col]; });
    MatrixAxis(*FindSource(rest, source), rows).Keep(std::move(kept), context.matrices());
  }
  if (has_keys) JoinGroups(rest, groups.table(), exports.id(), axis.field());
  query = std::move(rest);
  return result;
}

}  // namespace cuboid
