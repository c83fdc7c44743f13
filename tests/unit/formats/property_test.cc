// Random matrices survive every format, whatever the threads and however the text is cut up.

#include <algorithm>
#include <array>
#include <bit>
#include <cmath>
#include <cstdlib>
#include <random>
#include <set>
#include <sstream>
#include <string>

#include "core/base/string_format.h"
#include "tests/unit/formats/file_fixture.h"

namespace cuboid {
namespace {

constexpr int kCases = 60;

uint64_t FirstSeed() {
  const char* chosen = std::getenv("CUBOID_SEED");
  return chosen != nullptr ? std::strtoull(chosen, nullptr, 10) * kCases : 0;
}

class Property : public FileTest {
 protected:
  // Runs `check` for each seed, with limits and threads that are drawn anew.
  void ForEachSeed(const std::function<void()>& check) {
    for (uint64_t seed = FirstSeed(); seed < FirstSeed() + kCases && !HasFailure(); ++seed) {
      SCOPED_TRACE(Format("seed {}", seed));
      random_.seed(seed);
      limits_ = {.chunk_bytes = 30 + Below(200),
                 .sorted_cells = 1 + Below(60),
                 .merged_runs = 2 + Below(6)};
      threads_ = 1 + static_cast<int>(Below(4));
      check();
    }
  }

  int64_t Below(int64_t bound) { return static_cast<int64_t>(random_() % bound); }
  template <typename T>
  T OneOf(std::initializer_list<T> choices) {
    return choices.begin()[Below(std::ssize(choices))];
  }

  double DrawValue(ElementType type) {
    const double value =
        OneOf({std::bit_cast<double>(random_()), static_cast<double>(Below(11)) / 2,
               static_cast<double>(Below(2000) - 1000), OneOf({-0.0, HUGE_VAL, std::nan("")})});
    return type == ElementType::kFloat32 ? static_cast<float>(value) : value;
  }

  // Sorted. Strings are made of all that means something in a delimited file.
  Labels DrawLabels(int64_t count) {
    std::set<int64_t> integers;
    std::set<std::string> strings;
    while (std::ssize(integers) < count)
      integers.insert(static_cast<int64_t>(random_()) >> Below(64));
    while (std::ssize(strings) < count) {
      std::string label = "x";
      for (int64_t n = Below(6); n > 0; --n) {
        label.insert(Below(2) == 0 ? 0 : label.size(),
                     OneOf({",",  ";", "\t", " ", "::", "|",  "\"",  "\n",  "\r\n", "#",
                            "# ", "%", "=",  "'", "-",  "NA", "1.5", "007", "é",    "\x1b"}));
      }
      strings.insert(label);
    }
    return Below(2) == 0 ? Labels(Integers(integers.begin(), integers.end()))
                         : Labels(Strings(strings.begin(), strings.end()));
  }

  std::optional<Labels> DrawShuffledLabels(int64_t count) {
    if (Below(3) == 0) return std::nullopt;
    const auto shuffled = [&](auto values) {
      std::ranges::shuffle(values, random_);
      return Labels(std::move(values));
    };
    const Labels labels = DrawLabels(count);
    return labels.are_strings() ? shuffled(labels.strings()) : shuffled(labels.integers());
  }

  // If it is sparse, the first row and column are full, or else any may be empty.
  PlainMatrix DrawMatrix(Kind kind, Shape shape, ElementType type, bool full_edges = false) {
    PlainMatrix matrix = kind == Kind::kDense ? Dense(shape, {}) : Sparse(shape, {});
    matrix.head.type = type;
    for (int64_t i = 0; i < shape.rows; ++i) {
      for (int64_t j = 0; j < shape.cols; ++j) {
        if (kind == Kind::kDense) {
          matrix.values.push_back(DrawValue(type));
        } else if (Below(5) == 0 || (full_edges && i * j == 0)) {
          matrix.cells.push_back({i, j, DrawValue(type)});
        }
      }
    }
    matrix.head.stored_cells = std::ssize(matrix.cells);
    return matrix;
  }

  Shape DrawShape(int64_t least) {
    return {least + Below(OneOf({3, 40})), least + Below(OneOf({3, 12}))};
  }
  Kind DrawKind() { return OneOf({Kind::kDense, Kind::kSparse}); }
  ElementType DrawType() { return OneOf({ElementType::kFloat32, ElementType::kFloat64}); }
  std::string DrawCompression() { return OneOf({"", "", ".gz", ".bz2", ".zst"}); }

  FileOptions DrawDialect() {
    const std::string delimiter = OneOf({",", ";", "\t", "|", " "});
    return {{"delimiter", delimiter}, {"decimal", delimiter == "," ? "." : OneOf({".", ","})}};
  }

  // Keeps the first `kept` lines in place.
  void ShuffleLines(const std::string& name, int kept) {
    Strings lines;
    std::istringstream text(Bytes(name));
    for (std::string line; std::getline(text, line);)
      lines.push_back(line + OneOf({"\n", "\r\n", "\n\n"}));
    std::shuffle(lines.begin() + kept, lines.end(), random_);
    std::string joined;
    for (const std::string& line : lines) joined += line;
    Put(name, joined);
  }

 private:
  std::mt19937_64 random_;
};

// Every NaN is one, and -0 is not 0.
std::vector<std::array<int64_t, 3>> BitsOf(const PlainMatrix& matrix) {
  const auto bits = [](double value) {
    return std::isnan(value) ? -1 : std::bit_cast<int64_t>(value);
  };
  std::vector<std::array<int64_t, 3>> all;
  all.reserve(matrix.values.size() + matrix.cells.size());
  for (const double value : matrix.values) all.push_back({0, 0, bits(value)});
  for (const Cell& cell : matrix.cells) all.push_back({cell.row, cell.col, bits(cell.value)});
  return all;
}

void ExpectSame(const PlainMatrix& actual, const PlainMatrix& expected) {
  EXPECT_EQ(actual.head.shape, expected.head.shape);
  EXPECT_EQ(actual.head.kind, expected.head.kind);
  EXPECT_EQ(actual.head.type, expected.head.type);
  EXPECT_EQ(actual.head.row_labels, expected.head.row_labels);
  EXPECT_EQ(actual.head.col_labels, expected.head.col_labels);
  EXPECT_EQ(BitsOf(actual), BitsOf(expected));
}

TEST_F(Property, MatrixMarket) {
  ForEachSeed([&] {
    const PlainMatrix matrix = DrawMatrix(DrawKind(), DrawShape(0), ElementType::kFloat64);
    const std::string name = "m.mtx" + DrawCompression();
    Save(matrix, name);
    if (name == "m.mtx" && matrix.head.kind == Kind::kSparse) ShuffleLines(name, 2);
    ExpectSame(Load(name), matrix);
  });
}

TEST_F(Property, NumPyAndSciPy) {
  ForEachSeed([&] {
    const PlainMatrix matrix = DrawMatrix(DrawKind(), DrawShape(0), DrawType());
    const std::string name =
        matrix.head.kind == Kind::kDense ? "m.npy" + DrawCompression() : "m.npz";
    Save(matrix, name);
    ExpectSame(Load(name), matrix);
  });
}

TEST_F(Property, Grids) {
  ForEachSeed([&] {
    PlainMatrix matrix = DrawMatrix(Kind::kDense, DrawShape(1), ElementType::kFloat64);
    matrix.values[0] = 0.5;  // a file of nothing but NaN shows no layout
    matrix.head.row_labels = DrawShuffledLabels(matrix.head.shape.rows);
    matrix.head.col_labels = DrawShuffledLabels(matrix.head.shape.cols);
    const std::string name = OneOf({"m.csv", "m.tsv"}) + DrawCompression();
    const FileOptions options = Below(2) == 0 ? DrawDialect() : FileOptions();
    Save(matrix, name, options);
    SCOPED_TRACE(Bytes(name));
    ExpectSame(Load(name, options), matrix);
  });
}

TEST_F(Property, LabelledTriplets) {
  ForEachSeed([&] {
    PlainMatrix matrix = DrawMatrix(Kind::kSparse, DrawShape(1), ElementType::kFloat64, true);
    matrix.head.row_labels = DrawLabels(matrix.head.shape.rows);
    matrix.head.col_labels = DrawLabels(matrix.head.shape.cols);
    const std::string name = OneOf({"m.csv", "m.tsv"}) + DrawCompression();
    const FileOptions options = Below(2) == 0 ? DrawDialect() : FileOptions();
    Save(matrix, name, options);
    SCOPED_TRACE(Bytes(name));
    ExpectSame(Load(name, options), matrix);
  });
}

TEST_F(Property, ShuffledPositions) {
  ForEachSeed([&] {
    const PlainMatrix matrix = DrawMatrix(Kind::kSparse, DrawShape(0), ElementType::kFloat64);
    Save(matrix, "m.csv", DrawDialect());
    ShuffleLines("m.csv", 1);
    const std::string shape = Format("{}x{}", matrix.head.shape.rows, matrix.head.shape.cols);
    ExpectSame(Load("m.csv", {{"index_base", 0.0}, {"shape", shape}}), matrix);
  });
}

TEST_F(Property, ParquetIsExact) {
  for (const Kind kind : {Kind::kDense, Kind::kSparse}) {
    ForEachSeed([&] {
      const Shape shape = Below(10) == 0 ? Shape{Below(3), 2049} : DrawShape(0);
      PlainMatrix matrix = DrawMatrix(kind, shape, DrawType(), Below(2) == 0);
      matrix.head.row_labels =
          Below(2) == 0 ? DrawLabels(shape.rows) : DrawShuffledLabels(shape.rows);
      matrix.head.col_labels = DrawShuffledLabels(shape.cols);
      const std::string name = "m.parquet" + DrawCompression();
      Save(matrix, name);
      EXPECT_EQ(notes(), "");
      ExpectSame(Load(name), matrix);
    });
  }
}

}  // namespace
}  // namespace cuboid
