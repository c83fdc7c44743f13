// The text helpers.

#include "core/base/text.h"

#include <gtest/gtest.h>

#include <cmath>
#include <limits>
#include <string>
#include <vector>

#include "core/base/hash.h"
#include "core/data/labels.h"

namespace cuboid {
namespace {

TEST(Draw, IsSplitMix64) {
  EXPECT_EQ(Draw(0, 0), 0xe220a8397b1dcdaf);
  EXPECT_EQ(Draw(0, 1), 0x6e789e6aa1b965f4);
}

TEST(Text, NumbersAreShortAndReadBackExactly) {
  EXPECT_EQ(FormatNumber(100000), "100000");
  EXPECT_EQ(FormatNumber(0.1), "0.1");
  EXPECT_EQ(FormatNumber(1e-12), "1e-12");
  EXPECT_EQ(FormatNumber(std::nan("")), "NaN");
  EXPECT_EQ(FormatNumber(-std::numeric_limits<double>::infinity()), "-Infinity");
  for (const double number : {1.0 / 3, 0x1p53 + 2, 1e16, 5e-324, 1.7976931348623157e308}) {
    EXPECT_EQ(ParseNumber<double>(FormatNumber(number)), number);
  }
  for (const char* text : {"", "1 ", "1x", "-1", "65536"}) {
    EXPECT_EQ(ParseNumber<uint16_t>(text), std::nullopt) << text;
  }
}

TEST(Text, SizesAreDecimalUnlessTheySayOtherwise) {
  EXPECT_EQ(FormatBytes(999.0), "999 B");
  EXPECT_EQ(FormatBytes(999'600.0), "1 MB");
  EXPECT_EQ(FormatBytes(1.254e9), "1.25 GB");
  EXPECT_EQ(ParseBytes("4096"), 4096);
  EXPECT_EQ(ParseBytes("512 mb"), 512'000'000);
  EXPECT_EQ(ParseBytes("1.5GiB"), 1'610'612'736);
  for (const char* text : {"", "GB", "0", "-1GB", "2G", "nan", "inf", "1e30"}) {
    EXPECT_EQ(ParseBytes(text), std::nullopt) << text;
  }
}

TEST(Text, OnlyWellFormedUtf8HasALength) {
  EXPECT_EQ(Utf8CharacterLength("ab"), 1);
  EXPECT_EQ(Utf8CharacterLength("×"), 2);
  EXPECT_EQ(Utf8CharacterLength("…"), 3);
  EXPECT_EQ(Utf8CharacterLength("\U0010ffff"), 4);
  // Empty, a stray continuation, cut short, broken off, overlong, a surrogate, past the last.
  for (const char* text :
       {"", "\x80", "\xe2\x80", "\xc3(", "\xc0\xaf", "\xed\xa0\x80", "\xf4\x90\x80\x80"}) {
    EXPECT_EQ(Utf8CharacterLength(text), 0) << Printable(text);
  }
}

TEST(Text, WhatIsEchoedIsSafeForATerminal) {
  EXPECT_EQ(Printable("é\x1b[2J\n\xff\xc2\x9b"), R"(é\x1b[2J\x0a\xff\xc2\x9b)");
  EXPECT_EQ(Abridged("naïve", 6), "naïve");
  EXPECT_EQ(Abridged("naïve", 3), "na…");
  EXPECT_EQ(Spelled("it's"), "'it''s'");
}

TEST(Text, OnlyACloseSpellingIsSuggested) {
  const std::vector<std::string> names = {"rating", "ratings", "sqrt", "V"};
  EXPECT_EQ(SuggestSpelling("ratigns", names), "did you mean ratings?");
  EXPECT_EQ(SuggestSpelling("sqtr", names), "did you mean sqrt?");
  EXPECT_EQ(SuggestSpelling("v", names), "did you mean V?");
  EXPECT_EQ(SuggestSpelling("W", names), "");
}

}  // namespace
}  // namespace cuboid
