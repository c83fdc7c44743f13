#include "server/status/overview.h"

#include <algorithm>

#include "server/statements/reports.h"
#include "server/status/gallery.h"

namespace cuboid {

const Datum* NamedRow::Find(std::string_view column) const {
  const size_t index = std::ranges::find(*columns_, column) - columns_->begin();
  return index < row_->size() ? &(*row_)[index] : nullptr;
}

std::optional<double> NamedRow::Number(std::string_view column) const {
  const Datum* datum = Find(column);
  if (const auto* real = std::get_if<double>(datum)) return *real;
  if (const auto* integer = std::get_if<int64_t>(datum)) return static_cast<double>(*integer);
  return std::nullopt;
}

std::string NamedRow::Text(std::string_view column) const {
  const auto* text = std::get_if<std::string>(Find(column));
  return text == nullptr ? "" : *text;
}

std::vector<NamedRow> RowsOf(const Report& report) {
  std::vector<NamedRow> rows;
  rows.reserve(report.rows.size());
  for (const Row& row : report.rows) rows.emplace_back(report, row);
  return rows;
}

double SumOf(const Report& report, std::string_view column) {
  double sum = 0;
  for (const NamedRow& row : RowsOf(report)) sum += row.Number(column).value_or(0);
  return sum;
}

Overview Overview::Of(Database& database) {
  Parameters none;
  StatementContext context(database, {.read_only = true}, none, [] {});
  Overview overview;
  overview.workers = WatchWorkers(context);
  overview.matrices = ShowTopic("matrices", context);
  overview.tables = ShowTopic("tables", context);
  overview.queries = ShowTopic("queries", context);
  overview.totals = database.queries().totals();
  overview.checks = &database.check_totals();
  for (const auto& [id, query] : database.queries().Running()) {
    const Progress progress = query->progress.Read();
    if (progress.iterations > 0) overview.fractions_done[id] = progress.fraction;
  }
  for (const auto& [name, entry] : context.StoredEntries())
    overview.versions[name] = EditionOf(entry);
  return overview;
}

}  // namespace cuboid
