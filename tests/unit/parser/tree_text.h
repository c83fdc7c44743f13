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
  static std::string Of(const InSet& x) { return List("in", x.operand, x.set); }
  static std::string Of(const Subquery& x) {
    return List(std::array{"query", "exists", "matrix"}[static_cast<size_t>(x.use)], x.query);
  }
  static std::string Of(const Between& x) { return List("between", x.operand, x.low, x.high); }
  static std::string Of(const Like& x) {
    return List(x.ignores_case ? "ilike" : "like", x.operand, x.pattern);
  }
  static std::string Of(const IsNull& x) { return List("isnull", x.operand); }
  static std::string Of(const Case::Branch& x) { return Of(x.when) + "->" + Of(x.then); }
  static std::string Of(const Case& x) { return List("case", x.subject, x.branches, x.otherwise); }
  static std::string Of(const Cast& x) { return List("cast", x.operand, x.type); }
  static std::string Of(const Call::Argument& x) {
    return (x.name ? x.name->text + "=>" : "") + Of(x.value);
  }
  static std::string Of(const SortKey& x) {
    return (x.descending ? "-" : "+") + Of(x.value) + (x.nulls_first ? "!" : "");
  }
  static std::string Of(const Window::Bound& x) {
    return std::array{"-", "=", "+"}[static_cast<size_t>(x.side)] + Of(x.distance);
  }
  static std::string Of(const Window& x) {
    if (!x.frame) return List("over", x.partition_by, x.order_by);
    return List(x.frame->counts_rows ? "rows" : "range", x.partition_by, x.order_by, x.frame->first,
                x.frame->last);
  }
  static std::string Of(const Call& x) {
    std::string plain = x.function + (x.star ? "[*]" : Of(x.arguments));
    if (!x.has_clauses()) return plain;
    return List(x.distinct ? "distinct " + plain : plain, x.order_by, x.filter, x.window);
  }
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
  static std::string Of(const std::monostate&) { return "_"; }
  static std::string Of(const CreateTable::Column& x) { return x.name.text + ":" + x.type.text; }
  static std::string Of(const CreateTable& x) { return List("table", x.name, x.columns, x.source); }
  static std::string Of(const Insert& x) { return List("insert", x.name, x.columns, x.source); }
  static std::string Of(const Update& x) { return List("update", x.name, x.assignments, x.where); }
  static std::string Of(const Delete& x) { return List("delete", x.name, x.where); }
  static std::string Of(const Rename& x) { return List("rename", x.name, x.new_name); }
  static std::string Of(const Alter& x) { return List("alter", x.name, x.options); }
  static std::string Of(const Transaction& x) {
    return List(std::array{"begin", "commit", "rollback"}[static_cast<size_t>(x.verb)]);
  }
  static std::string Of(const Drop& x) {
    const std::string verb = x.if_exists ? "drop?" : "drop";
    return List(x.kind == Stored::kTable ? verb + " table" : verb, x.name);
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
  static std::string Of(const Source& x) {
    std::string text = x.origin.options.empty() ? Of(x.origin.path) : Of(x.origin);
    if (x.alias) text += ":" + x.alias->text;
    const char* kind = std::array{"join ", "left ", "right ", "full "}[static_cast<size_t>(x.join)];
    return x.on ? List(kind + text, x.on) : x.shared.empty() ? text : List(kind + text, x.shared);
  }
  static std::string Of(const Select::Compound& x) {
    const std::string op = std::array{"union", "except", "intersect"}[static_cast<size_t>(x.op)];
    return List(x.all ? op + " all" : op, x.query);
  }
  static std::string Of(const Select& x) {
    std::string text = x.distinct ? "(select distinct" : "(select";
    const auto add = [&](const std::string& word, const auto& clause) {
      const std::string part = Of(clause);
      if (part != "_" && part != "[]") text += " " + word + part;
    };
    add("", x.with);
    add("", x.items);
    add("from ", x.from);
    add("where ", x.where);
    add("group ", x.group_by);
    add("having ", x.having);
    add("qualify ", x.qualify);
    add("", x.compounds);
    add("order ", x.order_by);
    add("limit ", x.limit);
    add("offset ", x.offset);
    return text + ")";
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
