#pragma once

#include <optional>
#include <string>
#include <vector>

#include "optimizer/query/query.h"

namespace cuboid {

// The columns that a query can name: those of its sources, and of the queries around it.
class Scope {
 public:
  struct Named {
    std::string name;
    FormulaPtr formula;
  };
  // What an item of FROM brings.
  struct Item {
    enum class Kind : uint8_t { kMatrix, kFile, kOther };

    std::string alias;  // may be empty
    Kind kind = Kind::kOther;
    std::vector<Named> columns;
    std::vector<SortKey> order;  // in which its rows come
  };

  // `outer` may be null, and must outlive it.
  explicit Scope(const Scope* outer) : outer_(outer) {}

  const Scope* outer() const { return outer_; }
  const std::vector<Item>& items() const { return items_; }
  // Throws if the alias is taken.
  void Add(Item item, size_t position);
  // From now on the name stands for this formula, and `*` lists it once: USING has joined on it.
  void Merge(const std::string& name, FormulaPtr formula);

  // Null if there is none. A matrix's columns are in lower case; others may be written in any case.
  // Throws if the name fits two.
  FormulaPtr FindOwn(const syntax::Identifier& column) const;
  // The same, in the queries around it too.
  FormulaPtr Find(const syntax::Identifier& column) const;
  static FormulaPtr FindIn(const Item& item, const syntax::Identifier& column);
  // Throws if there is none.
  FormulaPtr Get(const syntax::Qualified& name) const;
  // Null unless `name.t` is a column, and no transpose.
  FormulaPtr FindColumnT(const syntax::Transpose& transpose) const;
  // Whether several of its own items have a column of that name, and USING has not merged them.
  bool IsAmbiguous(const std::string& name) const;
  // Whether it is one of the five of a matrix, here or around it.
  bool IsMatrixColumn(const std::string& name) const;
  // What * or table.* stands for.
  std::vector<Named> All(const std::optional<syntax::Identifier>& table) const;
  std::vector<std::string> Names() const;

 private:
  const Item& ItemNamed(const syntax::Identifier& table) const;

  const Scope* outer_;
  std::vector<Item> items_;
  Item merged_;
  size_t merged_items_ = 0;  // those before the latest USING, and its own
};

}  // namespace cuboid
