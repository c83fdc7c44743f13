#pragma once

#include <array>
#include <map>
#include <string>
#include <variant>
#include <vector>

#include "core/base/text.h"
#include "parser/syntax.h"

// A syntax tree as nested lists, with `_` for what is absent.
namespace cuboid::syntax {

class TreeText {
 public:
  static std::string Of(const Statement& node) { return Of(node.form); }
  static std::string Of(const Expression& node) { return Of(node.form); }

 private:
  static std::string List(const std::string& head, const auto&... parts) {
    return (("(" + head) + ... + (" " + Of(parts))) + ")";
  }

  template <typename... Forms>
  static std::string Of(const std::variant<Forms...>& form) {
    return std::visit([](const auto& node) { return Of(node); }, form);
  }
  template <typename T>
  static std::string Of(const std::unique_ptr<T>& node) {
    return node ? Of(*node) : "_";
  }
  template <typename T>
  static std::string Of(const std::vector<T>& nodes) {
    std::string text;
    for (const T& node : nodes) text += (text.empty() ? "" : " ") + Of(node);
    return "[" + text + "]";
  }

  static std::string Of(const Identifier& x) { return x.text; }
  static std::string Of(const Number& x) { return FormatNumber(x.value); }
  static std::string Of(const String& x) { return "<" + x.value + ">"; }
  static std::string Of(const Null&) { return "#null"; }
  static std::string Of(const Name& x) { return x.text; }
  static std::string Of(const Qualified& x) { return x.table.text + "." + x.column.text; }
  static std::string Of(const AsOf& x) {
    return List(x.by_time ? "timestamp" : "version", x.name, x.moment);
  }
  static std::string Of(const Parameter& x) { return List("param " + x.name); }
  static std::string Of(const MatrixLiteral& x) { return Of(x.rows); }
  static std::string Of(const Operator& x) {
    using enum CellOp;
    static const std::map<CellOp, std::string> names = {
        {kNegate, "neg"}, {kNot, "not"},         {kAdd, "+"},    {kSubtract, "-"},
        {kMultiply, "*"}, {kDivide, "/"},        {kModulo, "%"}, {kPower, "^"},
        {kEqual, "="},    {kNotEqual, "<>"},     {kLess, "<"},   {kLessEqual, "<="},
        {kGreater, ">"},  {kGreaterEqual, ">="}, {kAnd, "and"},  {kOr, "or"}};
    return x.operands.size() == 1 ? List(names.at(x.op), x.operands[0])
                                  : List(names.at(x.op), x.operands[0], x.operands[1]);
  }
  static std::string Of(const Product& x) { return List("@", x.left, x.right); }
  static std::string Of(const Transpose& x) { return List("T", x.operand); }
  static std::string Of(const In& x) { return List("in", x.operand, x.candidates); }
  static std::string Of(const Between& x) { return List("between", x.operand, x.low, x.high); }
  static std::string Of(const Like& x) { return List("like", x.operand, x.pattern); }
  static std::string Of(const IsNull& x) { return List("isnull", x.operand); }
  static std::string Of(const Case::Branch& x) { return Of(x.when) + "->" + Of(x.then); }
  static std::string Of(const Case& x) { return List("case", x.subject, x.branches, x.otherwise); }
  static std::string Of(const Cast& x) { return List("cast", x.operand, x.type); }
  static std::string Of(const Call::Argument& x) {
    return (x.name ? x.name->text + "=>" : "") + Of(x.value);
  }
  static std::string Of(const Call& x) { return x.function + (x.star ? "[*]" : Of(x.arguments)); }
  static std::string Of(const Selector& x) {
    if (x.form == Selector::Form::kRange) return Of(x.first) + ":" + Of(x.last);
    if (x.form == Selector::Form::kList) return Of(x.items);
    return x.form == Selector::Form::kLabel ? List("label", x.first) : Of(x.first);
  }
  static std::string Of(const Subscript& x) { return List("at", x.operand, x.rows, x.cols); }

  static std::string Of(const Option& x) { return x.name.text + "=" + Of(x.value); }
  static std::string Of(const FileClause& x) { return List("file", x.path, x.options); }
  static std::string Of(const CreateMatrix& x) {
    return List(x.or_replace      ? "replace"
                : x.if_not_exists ? "create?"
                                  : "create",
                x.name, x.source);
  }
  static std::string Of(const Copy& x) { return List("copy", x.source, x.target); }
  static std::string Of(const Insert::Cell& x) { return List("cell", x.row, x.col, x.value); }
  static std::string Of(const Insert& x) { return List("insert", x.name, x.source); }
  static std::string Of(const Update& x) { return List("update", x.name, x.value, x.where); }
  static std::string Of(const Delete& x) { return List("delete", x.name, x.where); }
  static std::string Of(const Rename& x) { return List("rename", x.name, x.new_name); }
  static std::string Of(const AlterMatrix& x) { return List("alter", x.name, x.options); }
  static std::string Of(const Transaction& x) {
    return List(std::array{"begin", "commit", "rollback"}[static_cast<size_t>(x.verb)]);
  }
  static std::string Of(const DropMatrix& x) {
    return List(x.if_exists ? "drop?" : "drop", x.name);
  }
  static std::string Of(const Let& x) { return List("let", x.name, x.value); }
  static std::string Of(const For& x) { return List("for", x.variable, x.first, x.last, x.body); }
  static std::string Of(const While& x) { return List("while", x.condition, x.body); }
  static std::string Of(const Exit& x) { return List("exit", x.condition); }
  static std::string Of(const If::Branch& x) { return Of(x.condition) + "->" + Of(x.body); }
  static std::string Of(const If& x) { return List("if", x.branches, x.otherwise); }
  static std::string Of(const Select::Item& x) {
    return (x.value ? Of(x.value) : "*") + (x.alias ? ":" + x.alias->text : "");
  }
  static std::string Of(const Binding& x) { return x.name.text + "=" + Of(x.value); }
  static std::string Of(const With& x) { return List("with", x.bindings, x.value); }
  static std::string Of(const Join& x) {
    return List(x.left ? "left" : "join", x.file, x.alias, x.condition);
  }
  static std::string Of(const From::Key& x) { return (x.descending ? "-" : "+") + Of(x.value); }
  static std::string Of(const From& x) {
    return List("from", x.matrix, x.joins, x.where, x.group_by, x.having, x.order_by, x.limit,
                x.offset);
  }
  static std::string Of(const Select& x) {
    return x.from           ? List("select", x.with, x.items, *x.from)
           : x.with.empty() ? List("select", x.items)
                            : List("select", x.with, x.items);
  }
  static std::string Of(const CreateProcedure::Parameter& x) {
    return x.name.text + "=" + Of(x.otherwise);
  }
  static std::string Of(const CreateProcedure& x) {
    return List("procedure", x.name, x.parameters, x.results, x.body);
  }
  static std::string Of(const DropProcedure& x) { return List("drop procedure", x.name); }
  static std::string Of(const CallInto& x) { return List("call", x.call, x.targets); }
  static std::string Of(const std::string& x) { return "<" + x + ">"; }
  static std::string Of(const Raise& x) {
    return List(x.exception ? "exception" : "notice", x.pieces, x.values);
  }
  static std::string Of(const Return&) { return "(return)"; }
  static std::string Of(const Explain& x) {
    return List(x.analyze ? "analyze" : "explain", x.statement);
  }
  static std::string Of(const Describe& x) { return List("describe", x.name); }
  static std::string Of(const Show& x) { return List("show", x.topic); }
  static std::string Of(const ShowVersions& x) { return List("versions", x.name); }
  static std::string Of(const Set& x) { return List("set", x.setting); }
  static std::string Of(const Cancel& x) { return List("cancel", x.query); }
  static std::string Of(const Check& /*x*/) { return "(check)"; }
  static std::string Of(const Backup& x) { return List("backup", x.target); }
  static std::string Of(const Restore& x) { return List("restore", x.source); }
};

}  // namespace cuboid::syntax
