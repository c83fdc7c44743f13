#include "server/statements/table_statements.h"

#include <algorithm>
#include <map>
#include <numeric>
#include <string>
#include <utility>
#include <vector>

#include "core/base/error.h"
#include "core/base/string_format.h"
#include "core/base/text.h"
#include "core/data/conversion.h"
#include "optimizer/query_bind/change_binder.h"
#include "server/changes/table_changes.h"
#include "server/session/user_file.h"
#include "server/statements/select.h"

namespace cuboid {
namespace {

std::vector<std::string> NamesOfColumns(std::span<const Column> columns) {
  std::vector<std::string> names(columns.size());
  std::ranges::transform(columns, names.begin(), &Column::name);
  return names;
}

std::string ColumnList(std::span<const Column> columns) {
  constexpr size_t kListedBytes = 200;
  return Abridged(Joined(NamesOfColumns(columns), " and "), kListedBytes);
}

void RequireDistinctNames(std::span<const Column> columns) {
  for (std::map<std::string, std::string> names; const Column& column : columns) {
    const auto [earlier, is_new] = names.try_emplace(Lowercase(column.name), column.name);
    if (is_new) continue;
    throw Error(ErrorCode::kName,
                earlier->second == column.name
                    ? Format("a table cannot have two columns named {}", column.name)
                    : Format("the columns {} and {} differ only in their case", earlier->second,
                             column.name),
                "give one of them another name");
  }
}

std::vector<Column> DeclaredColumns(const syntax::CreateTable& create) {
  std::vector<Column> columns;
  columns.reserve(create.columns.size());
  for (const syntax::CreateTable::Column& column : create.columns) {
    columns.push_back({column.name.text, PointingAt(column.type.position, [&] {
                         return ColumnTypeNamed(column.type.text);
                       })});
  }
  PointingAt(create.name.position, [&] { RequireDistinctNames(columns); });
  return columns;
}

// Where these are among the columns. None stands for all.
std::vector<size_t> PlacesOf(std::span<const syntax::Identifier> names,
                             std::span<const Column> columns, const std::string& table) {
  std::vector<size_t> places(names.empty() ? columns.size() : 0);
  std::iota(places.begin(), places.end(), 0);
  for (const auto& [name, position] : names) {
    const auto found = std::ranges::find(
        columns, Lowercase(name), [](const Column& column) { return Lowercase(column.name); });
    if (found == columns.end()) {
      const std::string hint = SuggestSpelling(name, NamesOfColumns(columns));
      throw Error(ErrorCode::kName, Format("{} has no column named {}", table, name),
                  hint.empty() ? "it has " + ColumnList(columns) : hint)
          .At(position);
    }
    const size_t place = found - columns.begin();
    if (std::ranges::count(places, place) > 0)
      throw Error(ErrorCode::kName, Format("the column {} is given twice", name)).At(position);
    places.push_back(place);
  }
  return places;
}

void RequireValueForEach(std::span<const Column> wanted, size_t given) {
  if (wanted.empty() || given == wanted.size()) return;
  throw Error(ErrorCode::kShape,
              Format("a row of {} cannot fill {}", Counted(static_cast<int64_t>(given), "value"),
                     Counted(std::ssize(wanted), "column")),
              "give one for each of " + ColumnList(wanted));
}

// `SELECT M` shows a matrix, so it is an easy mistake.
void RefuseLoneMatrix(const syntax::Select& select, StatementContext& context) {
  if (!select.is_plain() || select.items.size() != 1 || select.items[0].alias) return;
  const syntax::Expression& item = *select.items[0].value;
  const auto* name = std::get_if<syntax::Name>(&item.form);
  const std::optional<Value> value = name != nullptr ? context.Lookup(name->text) : std::nullopt;
  if (!value || !std::holds_alternative<MatrixPtr>(*value)) return;
  throw Error(ErrorCode::kArgument, name->text + " is a matrix, and a table takes rows",
              Format("SELECT row, col, value FROM {} has its cells", name->text))
      .At(item.begin);
}

}  // namespace

void TableStatements::ReadRows(std::monostate /*none*/, std::span<const Column> wanted,
                               const Reading& read) {
  ReadRows(std::span<const syntax::Insert::Tuple>(), wanted, read);
}

void TableStatements::ReadRows(std::span<const syntax::Insert::Tuple> tuples,
                               std::span<const Column> wanted, const Reading& read) {
  Table rows{{wanted.begin(), wanted.end()}};
  rows.rows.reserve(tuples.size());
  for (const syntax::Insert::Tuple& tuple : tuples) {
    context_.CheckCancelled();
    PointingAt(tuple.front()->begin, [&] {
      RequireValueForEach(wanted, tuple.size());
      rows.rows.push_back(BindTuple(tuple, wanted, queries_));
    });
  }
  read(*SourceOf(HoldRows(rows)));
}

void TableStatements::ReadRows(const syntax::FileClause& file, std::span<const Column> wanted,
                               const Reading& read) {
  const UserFile source(file, context_, client_);
  PointingAt(file.path->position, [&] { read(*source.OpenTable(wanted)); });
}

void TableStatements::ReadRows(const syntax::SelectPtr& select, std::span<const Column> wanted,
                               const Reading& read) {
  RefuseLoneMatrix(*select, context_);
  const Reading checked = [&](TableSource& rows) {
    RequireValueForEach(wanted, rows.columns().size());
    read(rows);
  };
  RunAsQuery(*select, checked, context_, client_);
}

MatrixPtr TableStatements::Make(const syntax::CreateTable& create) {
  const std::string& name = create.name.text;
  const std::vector<Column> declared = DeclaredColumns(create);
  MatrixPtr made;
  const Reading store = [&](TableSource& rows) {
    const std::vector<Column>& columns = declared.empty() ? rows.columns() : declared;
    RequireDistinctNames(columns);
    const TableReaderPtr table = context_.OpenTable(EmptyTable(columns), name);
    TableWriter next = context_.ReviseTable(table);
    InsertRows(*table, PlacesOf({}, columns, name), rows, next);
    made = std::move(next).Finish();
  };
  std::visit([&](const auto& source) { ReadRows(source, declared, store); }, create.source);
  return made;
}

int64_t TableStatements::Revise(const syntax::Identifier& name, const Edit& edit) {
  context_.RequireWriteAccess("change the table " + name.text);
  const MatrixPtr original = context_.Stored(name.text);
  const TableReaderPtr table = context_.OpenTable(original, name.text);
  TableWriter next = context_.ReviseTable(table);
  const int64_t rows = edit(table, next);
  if (!context_.IsStored(name.text) || context_.Stored(name.text) != original)
    throw ChangedByCall(name);
  if (rows > 0) context_.Store(name.text, std::move(next).Finish());
  return rows;
}

int64_t TableStatements::Change(const syntax::Insert& insert) {
  return Revise(insert.name, [&](const TableReaderPtr& table, TableWriter& next) {
    const std::vector<size_t> places = PlacesOf(insert.columns, table->columns(), insert.name.text);
    std::vector<Column> wanted;
    wanted.reserve(places.size());
    for (const size_t place : places) wanted.push_back(table->columns()[place]);
    int64_t count = 0;
    const Reading add = [&](TableSource& rows) { count = InsertRows(*table, places, rows, next); };
    std::visit([&](const auto& source) { ReadRows(source, wanted, add); }, insert.source);
    return count;
  });
}

int64_t TableStatements::Change(const syntax::Update& update) {
  return Revise(update.name, [&](const TableReaderPtr& table, TableWriter& next) {
    Query found =
        BindTableChange(table, update.name.text, update.assignments, update.where.get(), queries_);
    return UpdateRows(*table, *queries_.Run(std::move(found)), next);
  });
}

int64_t TableStatements::Change(const syntax::Delete& deletion) {
  return Revise(deletion.name, [&](const TableReaderPtr& table, TableWriter& next) {
    Query found = BindTableChange(table, deletion.name.text, {}, deletion.where.get(), queries_);
    return DeleteRows(*table, *queries_.Run(std::move(found)), next);
  });
}

Error ChangedByCall(const syntax::Identifier& name) {
  return Error(ErrorCode::kConflict,
               Format("a procedure that this statement calls has changed {} too", name.text),
               "call it first, with LET")
      .At(name.position);
}

}  // namespace cuboid
