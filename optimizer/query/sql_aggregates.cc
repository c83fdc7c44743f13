#include "core/base/text.h"
#include "optimizer/expr/text_limit.h"
#include "optimizer/query/row_by_row.h"
#include "optimizer/query/sql_families.h"

// To DuckDB, NaN is the greatest number. So a least one is found as the greatest of the negated.
namespace cuboid {
namespace {

using enum Column::Type;
using enum SqlFunction::Kind;

// Where each row's frame is gone through afresh, or copied.
constexpr int kShortFrameRows = 100;

void RequireShortFrame(std::string_view name, const Formula::Call& call,
                       std::string_view alternative) {
  if (const auto& frame = call.frame;
      frame && frame->counts_rows && frame->last.offset() - frame->first.offset() < kShortFrameRows)
    return;
  throw Error(ErrorCode::kLimit,
              Format("{} with OVER needs a frame of at most {} ROWS", name, kShortFrameRows),
              Format("write ROWS 9 PRECEDING, or {}", alternative));
}

void AddTotals(std::vector<SqlFunction>& all) {
  all.push_back({"count", kAggregate, {}, kInteger, "count(*){over}"});
  for (const Column::Type type : kAllColumnTypes)
    all.push_back({"count", kAggregate, {type}, kInteger, "count({distinct}{0}){over}"});
  all.push_back({"count_if", kAggregate, {kBoolean}, kInteger, "count(nullif({0}, FALSE)){over}"});
  all.push_back({"sum", kAggregate, {kNumber}, kNumber, "sum({distinct}{0}){over}"});
  all.push_back({"sum",
                 kAggregate,
                 {kInteger},
                 kInteger,
                 "CASE WHEN sum({distinct}{0}){over} NOT BETWEEN -9223372036854775808 AND "
                 "9223372036854775807 THEN {overflow} ELSE sum({distinct}{0}){over} END"});
  all.push_back({"avg", kAggregate, {kNumber}, kNumber, "avg({distinct}{0}){over}"});
  all.push_back({"product", kAggregate, {kNumber}, kNumber, "product({distinct}{0}){over}"});
}

void AddExtremes(std::vector<SqlFunction>& all) {
  const auto add = [&](std::string_view name, Column::Type type, std::string sql) {
    all.push_back({name, kAggregate, {type}, type, std::move(sql)});
    all.back().picks_value = true;
  };
  add("bool_and", kBoolean, "bool_and({0}){over}");
  add("bool_or", kBoolean, "bool_or({0}){over}");
  for (const Column::Type type : kAllColumnTypes) {
    add("min", type, type == kNumber ? "-(max(-{0}){over})" : "min({0}){over}");
    add("max", type, "max({0}){over}");
    add("any_value", type, "min({0}){over}");  // which no thread's speed can change
  }
}

// The order of the rows is part of the key, so that nothing is sorted.
void AddArgExtremes(std::vector<SqlFunction>& all, Column::Type type) {
  const auto add = [&](std::string_view name, Column::Type by, const std::string& key) {
    all.push_back({name,
                   kAggregate,
                   {type, by},
                   type,
                   "arg_min({0}, CASE WHEN {1} IS NOT NULL THEN create_sort_key(" + key +
                       " NULLS LAST'{keys}) END){over}"});
    all.back().follows_order = true;
  };
  for (const Column::Type by : kAllColumnTypes) {
    add("arg_min", by, by == kNumber ? "-{1}, 'DESC" : "{1}, 'ASC");
    add("arg_max", by, "{1}, 'DESC");
  }
}

std::string NanIfAnyIs(Column::Type type, const std::string& sql) {
  if (type != kNumber) return sql;
  return "CASE WHEN isnan(max({0}){over}) THEN CAST('NaN' AS DOUBLE) ELSE " + sql + " END";
}

// A list counts against DuckDB's memory limit, and what its quantiles collect does not.
void AddQuantile(std::vector<SqlFunction>& all, std::string_view name, const std::string& method,
                 std::vector<Column::Type> parameters) {
  const Column::Type type = parameters.front();
  const std::string q = parameters.size() > 1 ? "{1}" : "CAST(0.5 AS DOUBLE)";
  all.push_back(
      {name, kAggregate, std::move(parameters), type,
       NanIfAnyIs(type, "list_aggregate(list({distinct}{0}){over}, '" + method + "', " + q + ")"),
       NanIfAnyIs(type, method + "({0}, " + q + "){over}")});
  all.back().accepts = [](std::span<const FormulaPtr> arguments, const Formula::Call&) {
    if (arguments.size() == 1) return true;
    const double share = ConstantArgument<double>(*arguments[1], "a quantile");
    if (share >= 0 && share <= 1) return true;
    throw InvalidArgument(*arguments[1], "a quantile", "from 0 to 1, not " + FormatNumber(share));
  };
}

// Of values that are as frequent, DuckDB takes the first.
void AddMode(std::vector<SqlFunction>& all, Column::Type type) {
  all.push_back(
      {"mode", kAggregate, {type}, type, NanIfAnyIs(type, "mode({0} ORDER BY {0}){over}")});
  all.back().accepts = [](std::span<const FormulaPtr>, const Formula::Call& call) {
    if (call.over && (call.frame || !call.order.empty()))
      RequireShortFrame("mode", call, "only PARTITION BY");
    return true;
  };
}

bool AcceptsSeparator(std::span<const FormulaPtr> arguments, const Formula::Call& call) {
  if (call.over) RequireShortFrame("string_agg", call, "use GROUP BY");
  if (arguments.size() > 1) ConstantArgument<std::string>(*arguments[1], "the separator");
  return true;
}

void AddStringAgg(std::vector<SqlFunction>& all, const std::vector<Column::Type>& parameters) {
  const std::string separator = parameters.size() > 1 ? "{1}" : "','";
  const std::string of_texts = "string_agg({distinct}{0}, " + separator + "{order}){over}";
  const std::string of_integers =
      "list_aggregate(CAST(list({distinct}{0}{order}){over} AS VARCHAR[]), 'string_agg', " +
      separator + ")";
  const auto bounded = [](const Formula&) {
    return RowByRow<std::string_view, std::string_view>([](std::string_view text) {
      RequireTextFits(text.size());
      return text;
    });
  };
  all.push_back({.name = "string_agg",
                 .kind = kAggregate,
                 .parameters = parameters,
                 .result = kText,
                 .kernel = bounded,
                 .terms = {parameters.front() == kText ? of_texts : of_integers},
                 .accepts = AcceptsSeparator,
                 .follows_order = true});
}

}  // namespace

void AddAggregates(std::vector<SqlFunction>& all) {
  AddTotals(all);
  AddExtremes(all);
  AddQuantile(all, "median", "quantile_cont", {kNumber});
  AddQuantile(all, "quantile_cont", "quantile_cont", {kNumber, kNumber});
  for (const Column::Type type : kAllColumnTypes) {
    AddQuantile(all, "quantile_disc", "quantile_disc", {type, kNumber});
    AddArgExtremes(all, type);
    AddMode(all, type);
  }
  for (const Column::Type type : {kText, kInteger}) {
    AddStringAgg(all, {type});
    AddStringAgg(all, {type, kText});
  }
}

}  // namespace cuboid
