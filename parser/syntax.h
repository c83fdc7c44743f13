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

// TRUE and FALSE too.
struct Number {
  double value = 0;
  std::optional<int64_t> integer;  // exact, if it was written as an integer that fits
  bool rounded = false;            // it was written as an integer, and `value` is another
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
struct Transpose {
  ExpressionPtr operand;
};
struct In {
  ExpressionPtr operand;
  std::vector<ExpressionPtr> candidates;
};
struct Between {
  ExpressionPtr operand, low, high;
};
struct Like {
  ExpressionPtr operand, pattern;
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
struct Cast {
  ExpressionPtr operand;
  Identifier type;
};
struct Call {
  struct Argument {
    std::optional<Identifier> name;
    ExpressionPtr value;
  };
  std::string function;  // as written
  std::vector<Argument> arguments;
  bool star = false;  // as in count(*)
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
               Product, Transpose, In, Between, Like, IsNull, Case, Cast, Call, Subscript, With>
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

struct Join {
  bool left = false;
  FileClause file;
  Identifier alias;
  ExpressionPtr condition;
};
// FROM and all that follows it. A clause that was left out is null or empty.
struct From {
  struct Key {
    ExpressionPtr value;
    bool descending = false;
  };
  ExpressionPtr matrix;
  std::optional<Identifier> alias;
  std::vector<Join> joins;
  ExpressionPtr where;
  std::vector<ExpressionPtr> group_by;
  ExpressionPtr having;
  std::vector<Key> order_by;
  ExpressionPtr limit, offset;
};
struct Select {
  struct Item {
    ExpressionPtr value;              // null for * and table.*, which need a FROM
    std::optional<Identifier> alias;  // or that table
    std::string text;                 // as written
  };
  std::vector<Binding> with;
  std::vector<Item> items;
  std::optional<From> from;
};

struct CreateMatrix {
  Identifier name;
  bool or_replace = false;
  bool if_not_exists = false;
  std::variant<ExpressionPtr, FileClause> source;
};
struct Copy {
  Select source;  // a name or an expression arrives as its one item
  FileClause target;
};
struct Insert {
  struct Cell {
    ExpressionPtr row, col, value;
  };
  Identifier name;
  std::variant<std::vector<Cell>, FileClause> source;
};
struct Update {
  Identifier name;
  ExpressionPtr value;
  ExpressionPtr where;  // may be null
};
struct Delete {
  Identifier name;
  ExpressionPtr where;  // may be null
};
struct Rename {
  Identifier name, new_name;
};
struct AlterMatrix {
  Identifier name;
  std::vector<Option> options;
};
// Only ever a top-level statement.
struct Transaction {
  enum class Verb : uint8_t { kBegin, kCommit, kRollback };
  Verb verb = Verb::kBegin;
};
struct DropMatrix {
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
  std::variant<CreateMatrix, Copy, Insert, Update, Delete, Rename, AlterMatrix, ShowVersions,
               Transaction, DropMatrix, Let, For, While, Exit, If, Select, Explain, Describe, Show,
               Set, CreateProcedure, DropProcedure, CallInto, Raise, Return, Cancel, Check, Backup,
               Restore>
      form;
  size_t position = 0;  // of its first token
};

}  // namespace cuboid::syntax
