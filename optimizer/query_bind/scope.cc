#include "optimizer/query_bind/scope.h"

#include <algorithm>
#include <utility>

#include "core/base/error.h"
#include "core/base/string_format.h"
#include "core/base/text.h"

namespace cuboid {
namespace {

constexpr size_t kMostJoins = 32;
constexpr size_t kListedNamesBytes = 200;

// A column as it is mentioned there.
FormulaPtr Mention(const FormulaPtr& column, size_t position) {
  Formula copy = *column;
  copy.position = position;
  for (FormulaPtr& operand : copy.operands) operand = Mention(operand, position);
  return std::make_shared<const Formula>(std::move(copy));
}

std::string NameFor(const Scope::Item& item) { return item.alias.empty() ? "FROM" : item.alias; }

}  // namespace

void Scope::Add(Item item, size_t position) {
  if (!item.alias.empty() && std::ranges::count(items_, item.alias, &Item::alias) > 0) {
    throw Error(ErrorCode::kName, Format("the name {} is given twice", item.alias),
                "AS gives one of them another")
        .At(position);
  }
  if (items_.size() > kMostJoins) {
    throw Error(ErrorCode::kLimit, Format("a query can have at most {} joins", kMostJoins))
        .At(position);
  }
  items_.push_back(std::move(item));
}

void Scope::Merge(const std::string& name, FormulaPtr formula) {
  std::erase_if(merged_.columns,
                [&](const Named& old) { return Lowercase(old.name) == Lowercase(name); });
  merged_.columns.push_back({name, std::move(formula)});
  merged_items_ = items_.size();
}

FormulaPtr Scope::FindIn(const Item& item, const syntax::Identifier& column) {
  const bool exactly = item.kind == Item::Kind::kMatrix ||
                       std::ranges::count(item.columns, column.text, &Named::name) > 0;
  const std::string wanted = exactly ? column.text : Lowercase(column.text);
  FormulaPtr found;
  for (const auto& [name, formula] : item.columns) {
    if ((exactly ? name : Lowercase(name)) != wanted) continue;
    if (found) {
      throw Error(ErrorCode::kName,
                  Format("{} has several columns named {}", NameFor(item), column.text))
          .At(column.position);
    }
    found = Mention(formula, column.position);
  }
  return found;
}

FormulaPtr Scope::FindOwn(const syntax::Identifier& column) const {
  FormulaPtr found = FindIn(merged_, column);
  bool hides_files = false;
  for (size_t n = found ? merged_items_ : 0; n < items_.size(); ++n) {
    const Item& item = items_[n];
    if (hides_files && item.kind == Item::Kind::kFile) continue;
    FormulaPtr own = FindIn(item, column);
    if (!own) continue;
    if (found) {
      throw Error(
          ErrorCode::kName, Format("several parts of FROM have a column named {}", column.text),
          Format("say which, as in {}.{}", item.alias.empty() ? "m" : item.alias, column.text))
          .At(column.position);
    }
    found = std::move(own);
    hides_files = item.kind == Item::Kind::kMatrix;
  }
  return found;
}

FormulaPtr Scope::Find(const syntax::Identifier& column) const {
  if (FormulaPtr own = FindOwn(column)) return own;
  return outer_ != nullptr ? outer_->Find(column) : nullptr;
}

bool Scope::IsAmbiguous(const std::string& name) const {
  const auto has_it = [&](const Item& item) { return FindIn(item, {name}) != nullptr; };
  return !has_it(merged_) && std::ranges::count_if(items_, has_it) > 1;
}

bool Scope::IsMatrixColumn(const std::string& name) const {
  return std::ranges::any_of(items_,
                             [&](const Item& item) {
                               return item.kind == Item::Kind::kMatrix && FindIn(item, {name});
                             }) ||
         (outer_ != nullptr && outer_->IsMatrixColumn(name));
}

const Scope::Item& Scope::ItemNamed(const syntax::Identifier& table) const {
  const auto found = std::ranges::find(items_, table.text, &Item::alias);
  if (found != items_.end()) return *found;
  if (outer_ != nullptr) return outer_->ItemNamed(table);
  throw Error(ErrorCode::kName, "nothing in FROM is named " + table.text,
              "AS names a matrix, a table, a file or a subquery")
      .At(table.position);
}

FormulaPtr Scope::Get(const syntax::Qualified& name) const {
  const Item& item = ItemNamed(name.table);
  if (FormulaPtr found = FindIn(item, name.column)) return found;
  std::string list;
  for (const Named& column : item.columns) list += (list.empty() ? "" : ", ") + column.name;
  throw Error(ErrorCode::kName,
              Format("{} has no column named {}", name.table.text, name.column.text),
              "it has " + Abridged(list, kListedNamesBytes))
      .At(name.column.position);
}

FormulaPtr Scope::FindColumnT(const syntax::Transpose& transpose) const {
  const auto* name = std::get_if<syntax::Name>(&transpose.operand->form);
  if (name == nullptr) return nullptr;
  const auto item = std::ranges::find(items_, name->text, &Item::alias);
  if (item != items_.end()) return FindIn(*item, transpose.letter);
  return outer_ != nullptr ? outer_->FindColumnT(transpose) : nullptr;
}

std::vector<Scope::Named> Scope::All(const std::optional<syntax::Identifier>& table) const {
  if (table) return ItemNamed(*table).columns;
  std::vector<Named> all;
  std::vector<std::string> listed;  // of the merged ones
  for (size_t n = 0; n < items_.size(); ++n) {
    for (const auto& [name, formula] : items_[n].columns) {
      const FormulaPtr merged = n < merged_items_ ? FindIn(merged_, {name}) : nullptr;
      if (merged && std::ranges::count(listed, Lowercase(name)) > 0) continue;
      if (merged) listed.push_back(Lowercase(name));
      all.push_back({name, merged ? merged : formula});
    }
  }
  return all;
}

std::vector<std::string> Scope::Names() const {
  std::vector<std::string> names = outer_ != nullptr ? outer_->Names() : std::vector<std::string>();
  for (const Item& item : items_) {
    for (const Named& column : item.columns) names.push_back(column.name);
  }
  return names;
}

}  // namespace cuboid
