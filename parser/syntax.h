#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <variant>
#include <vector>

#include "core/ops/cell_program.h"

// The syntax tree: what a statement says, with no name resolved.
// Positions are byte offsets into the statement's text.
namespace cuboid::syntax {

struct Identifier {
  std::string text;  // without its quotes, in the case that it was written
  size_t position = 0;
};

struct Expression;
using ExpressionPtr = std::unique_ptr<const Expression>;
struct Select;
using SelectPtr = std::unique_ptr<const Select>;

// TRUE and FALSE too.
struct Number {
  double value = 0;
  std::optional<int64_t> integer;  // exact, if it was written as an integer that fits
  bool rounded = false;            // it was written as an integer, and `value` is another
  bool is_truth = false;
};
struct String {
  std::string value;
};
struct Null {};
struct Name {
  std::string text;
};
struct Qualified {
  Identifier table, column;
};
// name AT (VERSION => moment), or AT (TIMESTAMP => moment).
struct AsOf {
  Identifier name;
  bool by_time = false;
  ExpressionPtr moment;
};
struct Parameter {
  std::string name;  // without the $
};
struct MatrixLiteral {
  std::vector<std::vector<ExpressionPtr>> rows;  // they may differ in length
};
// A unary or binary element-wise operator. NOT IN, NOT BETWEEN, NOT LIKE and IS NOT NULL are
// `kNot` of the plain form.
struct Operator {
  CellOp op = CellOp::kAdd;
  std::vector<ExpressionPtr> operands;
};
struct Product {
  ExpressionPtr left, right;
};
// After the name of a table, it is the column of that letter.
struct Transpose {
  ExpressionPtr operand;
  Identifier letter;
};
struct In {
  ExpressionPtr operand;
  std::vector<ExpressionPtr> candidates;
};
// IN (SELECT ...), or IN $list.
struct InSet {
  ExpressionPtr operand;
  std::variant<SelectPtr, Parameter> set;
};
struct Subquery {
  enum class Use : uint8_t {
    kPlain,   // a table in FROM and WITH, labels for `keep` and its kin, and elsewhere one value
    kExists,  // EXISTS (SELECT ...)
    kMatrix,  // matrix(SELECT r, c, v ...)
  };
  SelectPtr query;
  Use use = Use::kPlain;
};
struct Between {
  ExpressionPtr operand, low, high;
};
struct Like {
  ExpressionPtr operand, pattern;
  bool ignores_case = false;
};
struct IsNull {
  ExpressionPtr operand;
};
struct Case {
  struct Branch {
    ExpressionPtr when, then;
  };
  ExpressionPtr subject;  // null unless it is CASE x WHEN ...
  std::vector<Branch> branches;
  ExpressionPtr otherwise;  // may be null
};
// DATE '2024-01-31' too.
struct Cast {
  ExpressionPtr operand;
  Identifier type;
};
struct SortKey {
  ExpressionPtr value;
  bool descending = false;
  bool nulls_first = false;
};
// OVER (...).
struct Window {
  struct Bound {
    enum class Side : uint8_t { kPreceding, kCurrent, kFollowing };
    Side side = Side::kCurrent;
    ExpressionPtr distance;  // null for UNBOUNDED and CURRENT ROW
  };
  struct Frame {
    bool counts_rows = false;  // ROWS, and not RANGE
    Bound first, last;
  };
  std::vector<ExpressionPtr> partition_by;
  std::vector<SortKey> order_by;
  std::optional<Frame> frame;
};
struct Call {
  struct Argument {
    std::optional<Identifier> name;
    ExpressionPtr value;
  };
  std::string function;  // as written
  std::vector<Argument> arguments;
  // The rest is for aggregates and window functions.
  bool star = false;  // as in count(*)
  bool distinct = false;
  std::vector<SortKey> order_by;
  ExpressionPtr filter;
  std::unique_ptr<const Window> window;

  bool has_clauses() const { return distinct || !order_by.empty() || filter || window; }
};
// One axis of a subscript.
struct Selector {
  enum class Form : uint8_t {
    kRange,   // first:last, where either may be null
    kSingle,  // first: a position or a string label
    kLabel,   // LABEL first
    kList,    // [items], each of the last two forms
  };
  Form form = Form::kRange;
  ExpressionPtr first, last;
  size_t position = 0;
  std::vector<Selector> items;
};
struct Subscript {
  ExpressionPtr operand;
  Selector rows, cols;
};

struct Binding {
  Identifier name;
  ExpressionPtr value;
};
// Only as the whole value of a LET or a CREATE MATRIX.
struct With {
  std::vector<Binding> bindings;
  ExpressionPtr value;
};

struct Expression {
  std::variant<Number, String, Null, Name, Qualified, AsOf, Parameter, MatrixLiteral, Operator,
               Product, Transpose, In, InSet, Between, Like, IsNull, Case, Cast, Call, Subscript,
               Subquery, With>
      form;
  size_t begin = 0;  // its text, with any parentheses around it
  size_t end = 0;
  size_t position = 0;  // what an error points at: the operator, else the first token
};

struct Statement;
using Body = std::vector<Statement>;

// `name = value` in WITH (...) and SET. A bare word, such as `on` or `auto`, arrives as a `Name`.
struct Option {
  Identifier name;
  ExpressionPtr value;
};
struct FileClause {
  ExpressionPtr path;  // a `String` or a `Parameter`
  std::vector<Option> options;
};

enum class JoinKind : uint8_t { kInner, kLeft, kRight, kFull };
enum class SetOperator : uint8_t { kUnion, kExcept, kIntersect };

// One item of FROM, and how it is joined to those before it. A cross join is an inner one without
// a condition.
struct Source {
  // A matrix, a table's name or a `Subquery` stands in the place of the path, and has no options.
  FileClause origin;
  std::optional<Identifier> alias;
  JoinKind join = JoinKind::kInner;
  ExpressionPtr on;
  std::vector<Identifier> shared;  // by USING
};
// A clause that was left out is null or empty.
struct Select {
  struct Item {
    ExpressionPtr value;              // null for * and table.*, which need a FROM
    std::optional<Identifier> alias;  // or that table
    std::string text;                 // as written
  };
  struct Compound {
    SetOperator op = SetOperator::kUnion;
    bool all = false;
    SelectPtr query;
    size_t position = 0;
  };
  std::vector<Binding> with;
  bool distinct = false;
  std::vector<Item> items;
  std::vector<Source> from;
  ExpressionPtr where;
  std::vector<ExpressionPtr> group_by;
  ExpressionPtr having, qualify;
  std::vector<Compound> compounds;
  // Of the whole, with its compounds.
  std::vector<SortKey> order_by;
  ExpressionPtr limit, offset;

  // It only shows its items: one matrix, or a row of values.
  bool is_plain() const {
    return from.empty() && compounds.empty() && order_by.empty() && !limit && !offset;
  }
};

// What a statement says that a stored name is.
enum class Stored : uint8_t { kMatrix, kTable };

struct CreateMatrix {
  Identifier name;
  bool or_replace = false;
  bool if_not_exists = false;
  std::variant<ExpressionPtr, FileClause> source;
};
struct CreateTable {
  struct Column {
    Identifier name, type;
  };
  Identifier name;
  bool or_replace = false;
  bool if_not_exists = false;
  std::vector<Column> columns;  // there are some, or a source, or both
  std::variant<std::monostate, SelectPtr, FileClause> source;
};
struct Copy {
  Select source;  // a name or an expression arrives as its one item
  FileClause target;
};
// COPY name FROM 'path' too.
struct Insert {
  using Tuple = std::vector<ExpressionPtr>;  // never empty
  Identifier name;
  std::vector<Identifier> columns;  // none stands for all
  std::variant<std::vector<Tuple>, FileClause, SelectPtr> source;
};
struct Update {
  Identifier name;
  std::vector<Option> assignments;  // to distinct names
  ExpressionPtr where;              // may be null
};
struct Delete {
  Identifier name;
  ExpressionPtr where;  // may be null
};
struct Rename {
  Stored kind = Stored::kMatrix;
  Identifier name, new_name;
};
struct Alter {
  Stored kind = Stored::kMatrix;
  Identifier name;
  std::vector<Option> options;
};
// Only ever a top-level statement.
struct Transaction {
  enum class Verb : uint8_t { kBegin, kCommit, kRollback };
  Verb verb = Verb::kBegin;
};
struct Drop {
  Stored kind = Stored::kMatrix;
  Identifier name;
  bool if_exists = false;
};
struct Let {
  Identifier name;
  ExpressionPtr value;
};
struct For {
  Identifier variable;
  ExpressionPtr first, last;
  Body body;
};
struct While {
  ExpressionPtr condition;
  Body body;
};
// Only ever inside a loop.
struct Exit {
  ExpressionPtr condition;  // null for a plain EXIT
};
struct If {
  struct Branch {
    ExpressionPtr condition;
    Body body;
  };
  std::vector<Branch> branches;
  Body otherwise;
};
// Only ever a top-level statement.
struct CreateProcedure {
  struct Parameter {
    Identifier name;
    ExpressionPtr otherwise;  // may be null
  };
  Identifier name;
  bool or_replace = false;
  std::vector<Parameter> parameters;
  std::vector<Identifier> results;
  Body body;
  std::string text;  // of the whole statement
};
struct DropProcedure {
  Identifier name;
  bool if_exists = false;
};
struct CallInto {
  ExpressionPtr call;  // a `Call`
  std::vector<Identifier> targets;
};
struct Raise {
  bool exception = false;
  std::vector<std::string> pieces;  // the text around the values
  std::vector<ExpressionPtr> values;
};
// Only ever inside a procedure.
struct Return {};
struct Explain {
  bool analyze = false;
  std::unique_ptr<const Statement> statement;
};
struct Describe {
  Identifier name;
};
struct Show {
  Identifier topic;  // any word
};
struct ShowVersions {
  Identifier name;
};
struct Set {
  Option setting;
};
struct Cancel {
  ExpressionPtr query;
};
struct Check {};
struct Backup {
  FileClause target;
};
struct Restore {
  FileClause source;
};

struct Statement {
  std::variant<CreateMatrix, CreateTable, Copy, Insert, Update, Delete, Rename, Alter, ShowVersions,
               Transaction, Drop, Let, For, While, Exit, If, Select, Explain, Describe, Show, Set,
               CreateProcedure, DropProcedure, CallInto, Raise, Return, Cancel, Check, Backup,
               Restore>
      form;
  size_t position = 0;  // of its first token
};

}  // namespace cuboid::syntax
