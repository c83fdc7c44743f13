#pragma once

#include <cstdint>
#include <deque>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <tuple>
#include <type_traits>
#include <vector>

#include "core/exchange/sql_program.h"

// Kernels out of functions of single values.
namespace cuboid {

inline void MarkWhereAllArePresent(const Batch& arguments, std::vector<uint8_t>& present) {
  present.clear();
  for (const ColumnVector& argument : arguments.columns) {
    if (argument.present.empty()) continue;
    present.resize(arguments.rows, 1);
    for (int64_t n = 0; n < arguments.rows; ++n) present[n] &= argument.present[n];
  }
}

// Applies the function to each row that has no NULL. It gives a `Result`, or an optional one.
template <typename Result, typename... Arguments, typename Function>
Kernel RowByRow(Function function) {
  return [function](const Batch& arguments, ColumnVector& result) {
    MarkWhereAllArePresent(arguments, result.present);
    result.values<Result>().resize(arguments.rows);
    Result* const out = result.values<Result>().data();
    const auto run = [&, rows = arguments.rows](const Arguments*... in) {
      if constexpr (std::is_convertible_v<decltype(function(*in...)), Result>) {
        if (result.present.empty()) {
          for (int64_t n = 0; n < rows; ++n) out[n] = static_cast<Result>(function(in[n]...));
          return;
        }
      }
      result.present.resize(rows, 1);
      for (int64_t n = 0; n < rows; ++n) {
        std::optional<Result> value;
        if (result.present[n] != 0) value = function(in[n]...);
        result.present[n] = value.has_value();
        out[n] = value.value_or(Result());
      }
    };
    auto column = arguments.columns.begin();
    std::apply(run, std::tuple{column++->values<Arguments>().data()...});
  };
}

// Likewise, for a function that gives a new `std::string`.
template <typename... Arguments, typename Function>
Kernel TextByRow(Function function) {
  return [function](const Batch& arguments, ColumnVector& result) {
    const auto texts = std::make_shared<std::deque<std::string>>();
    RowByRow<std::string_view, Arguments...>([&](Arguments... values) -> std::string_view {
      return texts->emplace_back(function(values...));
    })(arguments, result);
    result.text_owner = texts;
  };
}

}  // namespace cuboid
