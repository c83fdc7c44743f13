#pragma once

#include <memory>
#include <string>
#include <vector>

#include "optimizer/expr/bind_context.h"
#include "optimizer/query/formula.h"
#include "parser/syntax.h"

namespace cuboid {

// The columns that a query can name: the five of its matrix, and those of the tables it joins.
class Columns {
 public:
  struct Named {
    std::string name;
    FormulaPtr formula;
  };

  static const std::vector<std::string>& OfMatrix();

  // `alias` may be empty.
  Columns(const MatrixType& matrix, std::string alias, BindContext& context);

  // Returns the field that holds its row.
  size_t Add(const syntax::Identifier& alias, Table table);
  // How many fields a tuple has before its aggregates.
  size_t width() const { return kFirstJoinField + sources_.size() - 1; }

  // Null if there is none. A joined column may be written in another case. Throws if that fits two.
  FormulaPtr Find(const syntax::Identifier& column) const;
  // Throws if there is none.
  FormulaPtr Get(const syntax::Qualified& name) const;
  // What * or table.* stands for.
  std::vector<Named> All(const std::optional<syntax::Identifier>& table) const;
  std::vector<std::string> Names() const;

 private:
  struct Source {
    std::string alias;
    std::shared_ptr<const Table> table;  // null for the matrix
  };

  size_t SourceNamed(const syntax::Identifier& table) const;
  std::vector<std::string> NamesIn(size_t source) const;
  FormulaPtr FindIn(size_t source, const syntax::Identifier& column) const;
  FormulaPtr At(size_t source, size_t column, size_t position) const;

  ElementType element_;
  std::shared_ptr<LabelReader> row_labels_, col_labels_;  // null on an axis without any
  std::vector<Source> sources_;
};

}  // namespace cuboid
