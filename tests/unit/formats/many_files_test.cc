#include <string>

#include "tests/unit/formats/file_fixture.h"

namespace cuboid {
namespace {

using testing::AllOf;
using testing::ElementsAre;
using testing::HasSubstr;

class ManyFiles : public FileTest {
 protected:
  std::string LoadRefusal(const std::string& name, const FileOptions& options = {}) {
    return ErrorOf([&] { Load(name, options); });
  }
};
using TenX = ManyFiles;
using LabelFile = ManyFiles;

constexpr const char* kCounts =
    "%%MatrixMarket matrix coordinate integer general\n3 2 2\n3 1 7\n1 2 5\n";

TEST_F(ManyFiles, TripletsAreJoinedByTheNamesOfTheirColumns) {
  Put("p0.csv", "user,film,stars\n2,a,1\n");
  Put("p1.csv", "Stars;film;user\n2,5;b;1\n");
  Put("p2.csv", "");
  Put("p3.csv", "user,film,stars\n");
  Put("p4.csv", "3,a,4\n");
  const PlainMatrix matrix = Load("p*.csv", {{"layout", "triplets"}});
  EXPECT_EQ(matrix.head.row_labels, Labels(Integers{1, 2, 3}));
  EXPECT_EQ(matrix.cells, (Cells{{0, 1, 2.5}, {1, 0, 1}, {2, 0, 4}}));
  EXPECT_THAT(notes(), AllOf(HasSubstr("read p*.csv: 3×2 sparse"), HasSubstr("(4 files; ")));
}

TEST_F(ManyFiles, AFaultNamesItsOwnFile) {
  Put("p0.dat", "1::1::1\n");
  Put("p1.dat", "1::2::1\n1::3::x\n");
  EXPECT_THAT(LoadRefusal("p*"), HasSubstr("p1.dat, line 2"));
  Put("p1.dat", "1::2\n");
  EXPECT_THAT(LoadRefusal("p*"), HasSubstr("p1.dat: it has 2 columns, but p0.dat has 3"));
  Put("p1.dat", kCounts);
  EXPECT_THAT(LoadRefusal("p*"), HasSubstr("p1.dat: it is Matrix Market, but p0.dat is delimited"));
  Put("p1.dat", "1::1::2\n");
  EXPECT_THAT(LoadRefusal("p*"), HasSubstr("is stated 2 times"));
  EXPECT_EQ(Load("p*", {{"duplicates", "last"}}).cells, (Cells{{0, 0, 2}}));
}

TEST_F(ManyFiles, GridsAreStacked) {
  Put("p0.csv", "name,x,y\nb,1.5,2\n");
  Put("p1.csv", "name,y,x\na,4,3.5\n");
  Put("p2.csv", "c,5.5,6\n");
  const PlainMatrix matrix = Load("p*.csv");
  EXPECT_EQ(matrix.head.row_labels, Labels(Strings{"b", "a", "c"}));
  EXPECT_THAT(matrix.values, ElementsAre(1.5, 2, 3.5, 4, 5.5, 6));
  Put("p2.csv", "name,x,z\nc,5.5,6\n");
  EXPECT_THAT(LoadRefusal("p*.csv"), HasSubstr("p2.csv, line 1: no column is named 'y'"));
}

TEST_F(ManyFiles, ArraysAreStacked) {
  Save(Dense({1, 2}, {1, 2}), "p0.npy");
  Save(Dense({2, 2}, {3, 4, 5, 6}), "p1.npy");
  EXPECT_THAT(Load("p*.npy").values, ElementsAre(1, 2, 3, 4, 5, 6));
  Save(Dense({1, 2}, {9, 9}), "p10.npy");
  Save(Dense({1, 2}, {7, 8}), "p2.npy");
  EXPECT_THAT(Load("p*.npy").values, ElementsAre(1, 2, 3, 4, 5, 6, 7, 8, 9, 9));
  Save(Dense({1, 1}, {7}), "p2.npy");
  EXPECT_THAT(LoadRefusal("p*.npy"), HasSubstr("p2.npy: it is 1×1 dense, and p0.npy is 1×2"));
}

TEST_F(ManyFiles, SparseMatricesOfOneShapeNeedALayout) {
  for (const std::string extension : {".npz", ".mtx"}) {
    Save(Sparse({2, 2}, {{1, 0, 1}}), "p0" + extension);
    Save(Sparse({2, 2}, {{0, 1, 2}}), "p1" + extension);
    const std::string all = "p*" + extension;
    EXPECT_THAT(LoadRefusal(all),
                AllOf(HasSubstr("layout = 'grid'"), HasSubstr("layout = 'triplets'")));
    EXPECT_EQ(Load(all, {{"layout", "grid"}}).cells, (Cells{{1, 0, 1}, {2, 1, 2}}));
    EXPECT_EQ(Load(all, {{"layout", "triplets"}}).cells, (Cells{{0, 1, 2}, {1, 0, 1}}));
    Save(Sparse({1, 2}, {}), "p2" + extension);
    EXPECT_EQ(Load(all).head.shape, (Shape{5, 2}));
    EXPECT_THAT(LoadRefusal(all, {{"layout", "triplets"}}), HasSubstr("of one shape"));
  }
}

TEST_F(TenX, BothVersionsLoadAsFeaturesByCells) {
  Put("v2/genes.tsv", "G3\tACTB\nG1\tCD4\nG2\tCD4\n");
  Put("v3/S1_features.tsv",
      "G3\tACTB\tGene Expression\r\nG1\tCD4\tGene Expression\r\nG2\tCD4\tAntibody Capture\r\n");
  for (const std::string prefix : {"v2/", "v3/S1_"}) {
    Put(prefix + "matrix.mtx", kCounts);
    Put(prefix + "barcodes.tsv", "TT-1\nAA-1\n");
  }
  for (const char* path : {"v2", "v3/", "v3/S1_*"}) {
    const PlainMatrix matrix = Load(path);
    EXPECT_EQ(matrix.head.row_labels, Labels(Strings{"G3", "G1", "G2"}));
    EXPECT_EQ(matrix.head.col_labels, Labels(Strings{"TT-1", "AA-1"}));
    EXPECT_EQ(matrix.cells, (Cells{{0, 1, 5}, {2, 0, 7}}));
  }
  EXPECT_EQ(Load("v2/matrix.mtx").head.row_labels, std::nullopt);
  EXPECT_THAT(LoadRefusal("v*"), HasSubstr("a 10x matrix has one such file"));
}

TEST_F(TenX, AMissingOrMismatchedFileIsNamed) {
  Put("s/matrix.mtx", kCounts);
  EXPECT_THAT(LoadRefusal("s"), HasSubstr("s: a 10x folder needs features.tsv"));
  Put("s/features.tsv", "a\nb\nc\n");
  Put("s/barcodes.tsv", "x\n");
  EXPECT_THAT(LoadRefusal("s"),
              HasSubstr("s/barcodes.tsv: it holds 1 label, but the matrix has 2 columns"));
}

TEST_F(LabelFile, LabelsAnyFormat) {
  Put("rows.txt", "\xef\xbb\xbfNA\r\n\"a, \"\"b\"\"\"\r\n\r\n# c \r\n");
  Put("cols.txt", "20\n10");
  for (const char* name : {"m.npy", "m.mtx", "m.csv", "m.parquet"}) {
    Save(Dense({3, 2}, {1, 2, 3, 4, 5, 6}), name);
    const PlainMatrix matrix = Load(name, {{"row_labels", "rows.txt"}, {"col_labels", "cols.txt"}});
    EXPECT_EQ(matrix.head.row_labels, Labels(Strings{"NA", "a, \"b\"", "# c"})) << name;
    EXPECT_EQ(matrix.head.col_labels, Labels(Integers{20, 10}));
    EXPECT_THAT(matrix.values, ElementsAre(1, 2, 3, 4, 5, 6));
  }
}

TEST_F(LabelFile, GivesPositionsTheirLength) {
  Put("nodes.txt", "c\nb\na\n");
  const PlainMatrix graph =
      Read("0 1\n", {{"index_base", 0.0}, {"square", 1.0}, {"row_labels", "nodes.txt"}});
  EXPECT_EQ(graph.head.shape, (Shape{3, 3}));
  EXPECT_EQ(graph.head.col_labels, Labels(Strings{"c", "b", "a"}));
  EXPECT_THAT(Refusal("3 1\n", {{"index_base", 0.0}, {"row_labels", "nodes.txt"}}),
              HasSubstr("it holds 3 labels, but the matrix has 4 rows"));
  EXPECT_THAT(Refusal("0::1\n", {{"row_labels", "nodes.txt"}}), HasSubstr("index_base"));
}

TEST_F(LabelFile, MustFit) {
  Put("rows.txt", "id\na\nb\nc\n");
  EXPECT_THAT(Refusal(kCounts, {{"row_labels", "rows.txt"}}), HasSubstr("has no header"));
  Put("rows.txt", "a\nb\na\n");
  EXPECT_THAT(Refusal(kCounts, {{"row_labels", "rows.txt"}}),
              HasSubstr("rows.txt, line 3: an earlier line has the label 'a'"));
  EXPECT_THAT(Refusal("id,x\n1,0.5\n", {{"row_labels", "di"}}), HasSubstr("or a column of a grid"));
}

}  // namespace
}  // namespace cuboid
