#include "server/statements/check_database.h"

#include <algorithm>
#include <ranges>
#include <string>
#include <vector>

#include "core/base/string_format.h"
#include "core/base/text.h"
#include "server/catalog/integrity_check.h"

namespace cuboid {

Report CheckDatabase(StatementContext& context, ClientPort& client) {
  context.RequireWriteAccess("check the database");
  Database& database = context.database();
  Report table{{"matrix", "object", "worker", "problem", "repaired"}};
  if (database.temporary()) {
    client.SendNotice("this database is temporary, so there is nothing to check");
    return table;
  }

  const MatrixStore::Snapshot snapshot = database.matrices().Current();
  const auto keys = std::views::keys(snapshot->matrices);
  const std::vector<std::string> names(keys.begin(), keys.end());
  const RetryRunner retry_runner(database.membership(), [&] { context.CheckCancelled(); });
  IntegrityCheck check(retry_runner, database.check_totals());
  check.Check(check.Open(*snapshot, names));
  check.CheckStores(database.catalog());

  std::vector<IntegrityCheck::Problem> problems = check.problems();
  std::ranges::stable_sort(problems, {}, &IntegrityCheck::Problem::matrix);
  for (const auto& [matrix, object, worker, description, repaired] : problems) {
    table.rows.push_back({matrix ? Datum(*matrix) : Datum(), object,
                          worker ? Datum(Real(*worker)) : Datum(), description,
                          repaired ? 1.0 : 0.0});
  }
  const int64_t repaired = std::ranges::count(problems, true, &IntegrityCheck::Problem::repaired);
  client.SendNotice(
      Format("read {} in {}: {}", FormatBytes(check.bytes_read()),
             Counted(check.copies_read(), "stored object"),
             problems.empty()
                 ? "no problems"
                 : Format("{}, {} repaired", Counted(std::ssize(problems), "problem"), repaired)));
  return table;
}

}  // namespace cuboid
