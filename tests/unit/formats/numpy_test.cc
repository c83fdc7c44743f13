#include <cmath>
#include <numeric>
#include <string>

#include "tests/unit/formats/file_fixture.h"

namespace cuboid {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsNan;
using namespace std::string_literals;

using Npy = FileTest;
using Npz = FileTest;

std::string NpyFile(const std::string& descr, const std::string& shape, const std::string& data,
                    const std::string& fortran = "False", char version = 1) {
  const std::string header =
      "{'descr': " + descr + ", 'fortran_order': " + fortran + ", 'shape': " + shape + ", }\n";
  std::string size(version == 1 ? 2 : 4, '\0');
  size[0] = static_cast<char>(header.size());
  return "\x93NUMPY"s + version + '\0' + size + header + data;
}

TEST_F(Npy, EveryNumericTypeIsDecoded) {
  EXPECT_THAT(Read(NpyFile("'|i1'", "(2,)", "\xff\x02")).values, ElementsAre(-1, 2));
  EXPECT_THAT(Read(NpyFile("'|b1'", "(2,)", "\1\0"s)).values, ElementsAre(1, 0));
  EXPECT_THAT(Read(NpyFile("'<u2'", "()", "\x01\xff")).values, ElementsAre(0xff01));
  EXPECT_THAT(Read(NpyFile("'>i4'", "(1L,)", "\xff\xff\xff\xfe")).values, ElementsAre(-2));
  EXPECT_THAT(Read(NpyFile("'>f8'", "(1,)", "\x3f\xf8\0\0\0\0\0\0"s)).values, ElementsAre(1.5));
  const PlainMatrix halves = Read(NpyFile("'>f2'", "(4,)", "\xbe\0\0\1\x7c\0\x7e\0"s));
  EXPECT_THAT(halves.values, ElementsAre(-1.5, 0x1p-24, HUGE_VAL, IsNan()));
  EXPECT_EQ(halves.head.type, ElementType::kFloat32);
  EXPECT_EQ(halves.head.shape, (Shape{4, 1}));
  EXPECT_THAT(Refusal(NpyFile("'>i8'", "(1,)", "\x7f\0\0\0\0\0\0\1"s)),
              HasSubstr("'9151314442816847873' would be rounded"));
  EXPECT_THAT(Read(NpyFile("'>i8'", "(1,)", "\x80\0\0\0\0\0\0\0"s)).values, ElementsAre(-0x1p63));
}

TEST_F(Npy, EveryHeaderVersionAndFortranOrderAreRead) {
  for (const char version : {'\1', '\2', '\3'}) {
    EXPECT_THAT(Read(NpyFile("'|u1'", "(2, 3)", "\1\2\3\4\5\6", "True", version)).values,
                ElementsAre(1, 3, 5, 2, 4, 6));
  }
}

TEST_F(Npy, AnyRegionCanBeRead) {
  constexpr int64_t kSide = 700;
  std::vector<double> stored(kSide * kSide);
  std::iota(stored.begin(), stored.end(), 0);
  const std::string data(reinterpret_cast<const char*>(stored.data()), 8 * stored.size());
  for (const bool fortran : {false, true}) {
    Put("m.npy", NpyFile("'<f8'", "(700, 700)", data, fortran ? "True" : "False"));
    const auto source = ReadMatrix(Named("m.npy"));
    for (const Region& region : {Region{{690, 700}, {3, 9}}, Region{{1, 699}, {2, 700}}}) {
      std::vector<double> expected;
      for (int64_t i = region.rows.begin; i < region.rows.end; ++i) {
        for (int64_t j = region.cols.begin; j < region.cols.end; ++j) {
          expected.push_back(stored[fortran ? j * kSide + i : i * kSide + j]);
        }
      }
      std::vector<double> values(expected.size());
      source->ReadRegion(region, values);
      EXPECT_EQ(values, expected);
    }
  }
}

TEST_F(Npy, WhatIsNoMatrixIsRefusedByName) {
  EXPECT_THAT(Refusal(NpyFile("'|O'", "(1,)", "")), HasSubstr("Python objects"));
  EXPECT_THAT(Refusal(NpyFile("'<c16'", "(1,)", "")), HasSubstr("complex"));
  EXPECT_THAT(Refusal(NpyFile("'<U3'", "(1,)", "")), HasSubstr("strings"));
  EXPECT_THAT(Refusal(NpyFile("[('a', '<f8')]", "(1,)", "")), HasSubstr("structured"));
  EXPECT_THAT(Refusal(NpyFile("'|u1'", "(1, 1, 1)", "x")), HasSubstr("3 dimensions"));
  EXPECT_THAT(Refusal(NpyFile("'<f8'", "(100000000, 100000000)", "")), HasSubstr("cut short"));
  EXPECT_THAT(Refusal(NpyFile("'<f8'", "(4294967296, 4294967296)", "")), HasSubstr("damaged"));
  EXPECT_THAT(Refusal(NpyFile("'<f8'", "(-1,)", "")), HasSubstr("damaged"));
}

TEST_F(Npy, ASparseMatrixIsSentElsewhere) {
  EXPECT_THAT(SaveRefusal(Sparse({1, 1}, {}), "m.npy"), HasSubstr("COPY (dense(...))"));
}

TEST_F(Npz, ADenseMatrixIsSentElsewhere) {
  EXPECT_THAT(SaveRefusal(Dense({1, 1}, {1}), "m.npz"), HasSubstr("write it to .npy"));
}

TEST_F(Npz, AChangedValueFailsTheChecksum) {
  Save(Sparse({1, 1}, {{0, 0, 1.5}}), "m.npz");
  std::string bytes = Bytes("m.npz");
  const size_t value = bytes.find("\0\0\0\0\0\0\xf8\x3f"s);
  ASSERT_NE(value, std::string::npos);
  bytes[value] = 1;
  EXPECT_THAT(Refusal(bytes), HasSubstr("data.npy: the archive is damaged"));
}

}  // namespace
}  // namespace cuboid
