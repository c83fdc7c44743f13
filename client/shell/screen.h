#pragma once

#include <cstddef>
#include <string>
#include <string_view>

namespace cuboid::client {

// Where output goes, as far as its layout depends on that.
struct Screen {
  size_t columns = 0;  // 0 unless it is a terminal
  size_t rows = 0;
  bool colour = false;

  // As it is now: a window can be resized.
  static Screen Of(int fd);

  // `codes` are those of ECMA-48's SGR.
  std::string Styled(std::string_view text, std::string_view codes) const {
    if (!colour || text.empty()) return std::string(text);
    return "\x1b[" + std::string(codes) + "m" + std::string(text) + "\x1b[0m";
  }
};

inline constexpr std::string_view kBold = "1";
inline constexpr std::string_view kFaint = "2";
inline constexpr std::string_view kBoldRed = "1;31";

// Whether the terminal can move its cursor.
bool IsSmartTerminal();

}  // namespace cuboid::client
