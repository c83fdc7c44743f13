#include <atomic>
#include <string>

#include "core/base/error.h"
#include "tests/unit/formats/file_fixture.h"

namespace cuboid {
namespace {

using testing::HasSubstr;

using Limit = FileTest;

TEST_F(Limit, OnALine) {
  limits_ = {.line_bytes = 1000, .line_fields = 20, .chunk_bytes = 64};
  const std::string label(990, 'x');
  EXPECT_EQ(Read("a::1::1\n" + label + "::1::1\n").head.shape, (Shape{2, 1}));
  EXPECT_THAT(Refusal("a::1::1\n" + label + label),
              HasSubstr("line 2: the line is longer than 1 kB"));
  EXPECT_EQ(Read(std::string(19, ',') + "0.5").head.shape, (Shape{1, 20}));
  EXPECT_THAT(Refusal("0.5" + std::string(20, ',')),
              HasSubstr("line 1: the line has more than 20 fields"));
}

TEST_F(Limit, OnTheLabelsOfAnAxis) {
  limits_.axis_labels = 2;
  EXPECT_EQ(Read("a::1\nb::2\na::2\n").head.shape, (Shape{2, 2}));
  EXPECT_THAT(Refusal("a::1\nb::2\nc::2\n"), HasSubstr("m.dat: an axis has more than 2 labels"));
}

TEST_F(Limit, OnWhatAFileUnpacksTo) {
  Save(Dense({1000, 1000}, std::vector<double>(1'000'000)), "zeros.npy.zst");
  limits_.unpacked_bytes = 8'000'000;
  EXPECT_EQ(Load("zeros.npy.zst").head.shape, (Shape{1000, 1000}));
  limits_.unpacked_bytes = 1'000'000;
  EXPECT_THAT(ErrorOf([&] { Load("zeros.npy.zst"); }), HasSubstr("unpack to more than"));
}

TEST_F(Limit, AReadCanBeCancelledAtAnyPoint) {
  limits_ = {.chunk_bytes = 200, .sorted_cells = 30, .merged_runs = 3};
  std::string text;
  for (int n = 300; n > 0; --n) text += std::to_string(n) + "::1::1\n";
  Put("m.dat", text);
  FileRequest request = Named("m.dat");
  std::atomic<int> calls = 0;
  int allowed = INT32_MAX;
  request.cancellation = [&] {
    if (++calls > allowed) throw Error(ErrorCode::kCancelled, "cancelled");
  };
  ReadMatrix(request);
  const int all = calls;
  ASSERT_GT(all, 30);
  for (allowed = 0; allowed < all; ++allowed) {
    calls = 0;
    EXPECT_THAT(ErrorOf([&] { ReadMatrix(request); }), HasSubstr("cancelled"));
  }
}

}  // namespace
}  // namespace cuboid
