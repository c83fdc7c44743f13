#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "core/base/object.h"
#include "server/session/client_port.h"
#include "server/session/query_list.h"

namespace cuboid {

class Database;
struct CheckTotals;

// A row of a report, by the names of its columns. A column that the report lacks is NULL.
class NamedRow {
 public:
  // Both must outlive it.
  NamedRow(const Report& report, const Row& row) : columns_(&report.columns), row_(&row) {}

  std::optional<double> Number(std::string_view column) const;
  // Empty unless it is a string.
  std::string Text(std::string_view column) const;

 private:
  const Datum* Find(std::string_view column) const;

  const std::vector<std::string>* columns_;
  const Row* row_;
};

std::vector<NamedRow> RowsOf(const Report& report);
// NULL counts as 0.
double SumOf(const Report& report, std::string_view column);

// A database at one moment, as the status page and the metrics tell of it.
struct Overview {
  Report workers, queries, matrices, tables;  // what SHOW gives
  QueryList::Totals totals;
  const CheckTotals* checks = nullptr;        // the database's own
  std::map<int64_t, double> fractions_done;   // of the queries that know theirs, by id
  std::map<std::string, VersionId> versions;  // of the matrices

  // It is not listed or counted as a statement.
  static Overview Of(Database& database);
};

}  // namespace cuboid
