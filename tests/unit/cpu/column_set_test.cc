#include "cpu/column_set.h"

#include <gmock/gmock.h>

#include <random>
#include <set>

namespace cuboid {
namespace {

TEST(ColumnSet, ListsFewOrManyColumnsInOrderAndOnce) {
  MemoryPool pool;
  std::mt19937 random(1);
  for (const uint32_t cols : {1U, 64U, 4097U, 1U << 20}) {
    ColumnSet set(cols, pool);
    for (int row = 0; row < 300; ++row) {
      std::set<uint32_t> expected;
      for (int run = 0; run < row % 20; ++run) {
        const std::vector<uint32_t> columns{static_cast<uint32_t>(random() % std::min(cols, 70U)),
                                            static_cast<uint32_t>(random() % cols), cols - 1};
        set.Insert(columns);
        expected.insert(columns.begin(), columns.end());
      }
      const std::span<const uint32_t> taken = set.Take();
      ASSERT_THAT(std::vector(taken.begin(), taken.end()), testing::ElementsAreArray(expected));
    }
  }
}

}  // namespace
}  // namespace cuboid
