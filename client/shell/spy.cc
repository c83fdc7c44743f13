#include "client/shell/spy.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <optional>

#include "core/base/string_format.h"
#include "core/base/text.h"

namespace cuboid::client {
namespace {

using Shade = std::optional<double>;

// The nearest in xterm's cube of 6×6×6 colours, which nearly every terminal has.
int PaletteIndex(double shade, Kind kind) {
  // The faintest part of a pattern must not vanish on a dark background.
  int index = 0;
  for (const int level : Picture::ColourOf(kind == Kind::kSparse ? 0.3 + 0.7 * shade : shade))
    index = 6 * index + (level < 48 ? 0 : std::max(1, (level - 35) / 40));
  return 16 + index;
}

std::string Character(Shade upper, Shade lower, const Picture& picture, const Screen& screen) {
  const Kind kind = picture.kind();
  if (!upper && !lower) return " ";
  if (screen.colour) {
    std::string codes = Format("38;5;{}", PaletteIndex(upper ? *upper : *lower, kind));
    if (upper && lower) codes += Format(";48;5;{}", PaletteIndex(*lower, kind));
    return screen.Styled(upper ? "▀" : "▄", codes);
  }
  // Without colour a character shows either its halves or a shade.
  const bool flat = picture.low() == picture.high();
  if (flat && (!upper || !lower)) return upper ? "▀" : "▄";
  constexpr std::array kRamp = {"·", "░", "▒", "▓", "█"};
  const double mean = upper && lower ? (*upper + *lower) / 2 : upper ? *upper : *lower;
  return kRamp[std::lround(mean * (kRamp.size() - 1))];
}

std::string Percent(double share) {
  return share < 1 && share > 0.999 ? "over 99.9%" : Format("{:.3g}%", 100 * share);
}

std::string Legend(const Picture& picture, Shape matrix, const Screen& screen) {
  const bool sparse = picture.kind() == Kind::kSparse;
  const double low = picture.low();
  const double high = picture.high();
  if (std::isnan(low)) return sparse ? "no cell is stored" : "no cell is finite";
  std::string ramp;
  for (const double shade : {0.0, 0.25, 0.5, 0.75, 1.0})
    ramp += Character(shade, shade, picture, screen);
  if (!sparse) {
    return low == high ? Format("mean {:.4g}", low)
                       : Format("mean {:.4g} {} {:.4g}", low, ramp, high);
  }
  const std::string whole = "stored " + Percent(picture.Density(matrix));
  return low == high ? whole
                     : Format("{}; by pixel {} {} {}", whole, Percent(low), ramp, Percent(high));
}

}  // namespace

Shape FrameOn(const Screen& screen) {
  constexpr int64_t kMostColumns = 160;
  constexpr int64_t kMostRows = 48;
  if (screen.columns == 0) return {40, 78};
  // The border, the legend and two prompts take room too.
  return {2 * std::clamp<int64_t>(static_cast<int64_t>(screen.rows) - 5, 4, kMostRows),
          std::clamp<int64_t>(static_cast<int64_t>(screen.columns) - 2, 8, kMostColumns)};
}

std::string FormatPicture(const Picture& picture, Shape matrix, const Screen& screen) {
  const auto [height, width] = picture.pixels();
  std::string rule;
  for (int64_t x = 0; x < width; ++x) rule += "─";
  const std::string side = screen.Styled("│", kFaint);
  std::string text = screen.Styled("┌" + rule + "┐", kFaint) + '\n';
  for (int64_t y = 0; y < height; y += 2) {
    text += side;
    for (int64_t x = 0; x < width; ++x) {
      text += Character(picture.ShadeAt(y, x), y + 1 < height ? picture.ShadeAt(y + 1, x) : Shade(),
                        picture, screen);
    }
    text += side + '\n';
  }
  return text + screen.Styled("└" + rule + "┘", kFaint) +
         Format("\n{} {}; {}\n", FormatShape(matrix), NameOf(picture.kind()),
                Legend(picture, matrix, screen));
}

}  // namespace cuboid::client
