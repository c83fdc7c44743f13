#include "optimizer/query/columns.h"

#include <algorithm>
#include <utility>

#include "core/base/error.h"
#include "core/base/string_format.h"
#include "core/base/text.h"

namespace cuboid {
namespace {

constexpr size_t kMostJoins = 32;
constexpr size_t kListedNamesBytes = 200;

FormulaPtr FieldFormula(size_t field, Column::Type type, ElementType element, size_t position) {
  return std::make_shared<const Formula>(Formula{.form = Formula::Field{field},
                                                 .type = type,
                                                 .element = element,
                                                 .reads = FieldSet(field),
                                                 .position = position});
}

FormulaPtr IndexFormula(size_t field, size_t position) {
  return FieldFormula(field, Column::Type::kInteger, ElementType::kFloat64, position);
}

std::shared_ptr<LabelReader> SharedReader(const LabelSetPtr& labels, BindContext& context) {
  return labels ? std::make_shared<LabelReader>(context.OpenLabels(labels)) : nullptr;
}

}  // namespace

Columns::Columns(const MatrixType& matrix, std::string alias, BindContext& context)
    : element_(matrix.element),
      row_labels_(SharedReader(matrix.row_labels, context)),
      col_labels_(SharedReader(matrix.col_labels, context)),
      sources_{{std::move(alias)}} {}

const std::vector<std::string>& Columns::OfMatrix() {
  static const std::vector<std::string> names{"row", "col", "value", "row_index", "col_index"};
  return names;
}

size_t Columns::Add(const syntax::Identifier& alias, Table table) {
  if (std::ranges::count(sources_, alias.text, &Source::alias) > 0) {
    throw Error(ErrorCode::kName, Format("the name {} is given twice", alias.text))
        .At(alias.position);
  }
  if (sources_.size() > kMostJoins) {
    throw Error(ErrorCode::kLimit, Format("a query can join at most {} files", kMostJoins))
        .At(alias.position);
  }
  sources_.push_back({alias.text, std::make_shared<const Table>(std::move(table))});
  return width() - 1;
}

FormulaPtr Columns::At(size_t source, size_t column, size_t position) const {
  if (const auto& table = sources_[source].table) {
    return MakeFormula(Formula::ColumnAt{table, column},
                       {IndexFormula(kFirstJoinField + source - 1, position)},
                       table->columns[column].type, position);
  }
  const std::string& name = OfMatrix()[column];
  if (name == "value") return FieldFormula(kValueField, Column::Type::kNumber, element_, position);
  const bool rows = name.starts_with("row");
  FormulaPtr index = IndexFormula(rows ? kRowField : kColField, position);
  const auto& labels = rows ? row_labels_ : col_labels_;
  if (!labels || name.ends_with("_index")) return index;
  return MakeFormula(Formula::LabelAt{labels}, {index},
                     labels->are_strings() ? Column::Type::kText : Column::Type::kInteger,
                     position);
}

std::vector<std::string> Columns::NamesIn(size_t source) const {
  if (!sources_[source].table) return OfMatrix();
  std::vector<std::string> names;
  for (const Column& column : sources_[source].table->columns) names.push_back(column.name);
  return names;
}

std::vector<std::string> Columns::Names() const {
  std::vector<std::string> names;
  for (size_t source = 0; source < sources_.size(); ++source)
    std::ranges::move(NamesIn(source), std::back_inserter(names));
  return names;
}

FormulaPtr Columns::FindIn(size_t source, const syntax::Identifier& column) const {
  std::vector<std::string> names = NamesIn(source);
  std::string wanted = column.text;
  if (source > 0 && std::ranges::count(names, wanted) == 0) {
    std::ranges::transform(names, names.begin(), Lowercase);
    wanted = Lowercase(wanted);
  }
  if (std::ranges::count(names, wanted) > 1) {
    throw Error(ErrorCode::kName,
                Format("{} has several columns named {}", sources_[source].alias, column.text))
        .At(column.position);
  }
  const auto found = std::ranges::find(names, wanted);
  return found != names.end() ? At(source, found - names.begin(), column.position) : nullptr;
}

FormulaPtr Columns::Find(const syntax::Identifier& column) const {
  FormulaPtr found = FindIn(0, column);
  if (found) return found;
  for (size_t source = 1; source < sources_.size(); ++source) {
    FormulaPtr own = FindIn(source, column);
    if (own && found) {
      throw Error(ErrorCode::kName,
                  Format("several joined files have a column named {}", column.text),
                  Format("write {}.{}", sources_[source].alias, column.text))
          .At(column.position);
    }
    if (own) found = std::move(own);
  }
  return found;
}

size_t Columns::SourceNamed(const syntax::Identifier& table) const {
  const auto found = std::ranges::find(sources_, table.text, &Source::alias);
  if (found != sources_.end()) return found - sources_.begin();
  throw Error(ErrorCode::kName, "nothing in FROM is named " + table.text,
              "AS names a matrix or a joined file")
      .At(table.position);
}

FormulaPtr Columns::Get(const syntax::Qualified& name) const {
  const size_t source = SourceNamed(name.table);
  if (FormulaPtr found = FindIn(source, name.column)) return found;
  std::string list;
  for (const std::string& column : NamesIn(source)) list += (list.empty() ? "" : ", ") + column;
  throw Error(ErrorCode::kName,
              Format("{} has no column named {}", name.table.text, name.column.text),
              "it has " + Abridged(list, kListedNamesBytes))
      .At(name.column.position);
}

std::vector<Columns::Named> Columns::All(const std::optional<syntax::Identifier>& table) const {
  std::vector<Named> all;
  for (size_t source = 0; source < sources_.size(); ++source) {
    if (table && source != SourceNamed(*table)) continue;
    for (size_t column = 0; std::string& name : NamesIn(source))
      all.push_back({std::move(name), At(source, column++, table ? table->position : 0)});
  }
  return all;
}

}  // namespace cuboid
