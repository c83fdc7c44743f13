#include <limits>

#include "optimizer/query/sql_families.h"

namespace cuboid {
namespace {

using enum Column::Type;
using enum SqlFunction::Kind;

// Has the n-th argument be a constant count.
auto CountFrom(int64_t least, size_t n, std::string_view role) {
  return [=](std::span<const FormulaPtr> arguments, const Formula::Call&) {
    constexpr int64_t kMost = std::numeric_limits<int32_t>::max();
    if (n >= arguments.size()) return true;
    const int64_t count = ConstantArgument<int64_t>(*arguments[n], role);
    if (count >= least && count <= kMost) return true;
    throw InvalidArgument(*arguments[n], role,
                          Format("from {} to {}, not {}", least, kMost, count));
  };
}

void AddRankings(std::vector<SqlFunction>& all) {
  const auto add = [&](std::string_view name, std::vector<Column::Type> parameters,
                       Column::Type result) -> SqlFunction& {
    const std::string sql = std::string(name) + (parameters.empty() ? "(){over}" : "({0}){over}");
    all.push_back({name, kWindow, std::move(parameters), result, sql});
    all.back().ignores_frame = true;
    return all.back();
  };
  add("rank", {}, kInteger);
  add("dense_rank", {}, kInteger);
  add("percent_rank", {}, kNumber);
  add("cume_dist", {}, kNumber);
  add("row_number", {}, kInteger).follows_order = true;
  add("ntile", {kInteger}, kInteger).follows_order = true;
  all.back().accepts = CountFrom(1, 0, "the number of buckets");
}

// Those that give another row's value.
void AddNavigation(std::vector<SqlFunction>& all, Column::Type type) {
  const auto add = [&](std::string_view name, std::vector<Column::Type> parameters,
                       const std::string& arguments) -> SqlFunction& {
    all.push_back({name, kWindow, std::move(parameters), type,
                   std::string(name) + "(" + arguments + "){over}"});
    all.back().picks_value = all.back().follows_order = true;
    return all.back();
  };
  const auto add_shift = [&](const std::vector<Column::Type>& parameters,
                             const std::string& arguments) {
    for (const std::string_view name : {"lag", "lead"}) {
      add(name, parameters, arguments).ignores_frame = true;
      all.back().accepts = CountFrom(0, 1, "the offset");
    }
  };
  add_shift({type}, "{0}");
  add_shift({type, kInteger}, "{0}, {1}");
  add_shift({type, kInteger, type}, "{0}, {1}, {2}");
  add("first_value", {type}, "{0}{order}");
  add("last_value", {type}, "{0}{order}");
  add("nth_value", {type, kInteger}, "{0}, {1}{order}").accepts =
      CountFrom(1, 1, "the number of the row");
}

}  // namespace

void AddWindowFunctions(std::vector<SqlFunction>& all) {
  AddRankings(all);
  for (const Column::Type type : kAllColumnTypes) AddNavigation(all, type);
}

}  // namespace cuboid
