#include "core/data/block_check.h"

#include <algorithm>
#include <random>
#include <vector>

#include "net/worker_service.h"
#include "tests/unit/worker/samples.h"

namespace cuboid {
namespace {

// The arrays of a sparse block, which nothing has checked.
struct Arrays {
  Shape shape;
  std::vector<uint32_t> row_ids, offsets, columns;

  // Most rows must be empty, so that the arrays are stored as they are.
  Buffer Bytes(MemoryPool& pool) const {
    const std::vector<float> values(columns.size(), 1);
    return Block::Sparse<float>(shape, row_ids, offsets, columns, values, pool).buffer();
  }

  // As docs/storage.md puts it.
  bool AreSound() const {
    const auto ascend_below = [](std::span<const uint32_t> indices, int64_t end) {
      return std::ranges::adjacent_find(indices, std::greater_equal()) == indices.end() &&
             (indices.empty() || indices.back() < end);
    };
    if (offsets.front() != 0 || offsets.back() != columns.size() ||
        !std::ranges::is_sorted(offsets)) {
      return false;
    }
    for (size_t n = 0; n < row_ids.size(); ++n) {
      if (!ascend_below({columns.data() + offsets[n], columns.data() + offsets[n + 1]}, shape.cols))
        return false;
    }
    return ascend_below(row_ids, shape.rows);
  }
};

// Turns the first column of the sample into one that it lacks.
void Spoil(const Buffer& sparse) {
  *const_cast<uint32_t*>(Block::FromBuffer(sparse).sparse<double>().columns) = 4;
}

TEST(CheckBlock, NamesTheFault) {
  MemoryPool pool;
  const auto check = [&](const Arrays& arrays) {
    return [&pool, arrays] { CheckBlock(arrays.Bytes(pool)); };
  };
  const auto damaged = [](const std::string& fault) {
    return Fails(ErrorCode::kStorage, "a block is damaged: " + fault);
  };
  EXPECT_NO_THROW(check({{9, 5}, {1, 8}, {0, 2, 3}, {1, 4, 0}})());
  EXPECT_NO_THROW(check({{9, 5}, {}, {0}, {}})());
  EXPECT_THAT(check({{9, 5}, {1, 8}, {0, 4, 3}, {1, 4, 0}}), damaged("its rows do not divide"));
  EXPECT_THAT(check({{9, 5}, {1, 8}, {0, 2, 2}, {1, 4, 0}}), damaged("its rows do not divide"));
  EXPECT_THAT(check({{9, 5}, {8, 8}, {0, 2, 3}, {1, 4, 0}}), damaged("its rows do not ascend"));
  EXPECT_THAT(check({{9, 5}, {1, 9}, {0, 2, 3}, {1, 4, 0}}),
              damaged("a cell lies beyond its last row"));
  EXPECT_THAT(check({{9, 5}, {1, 8}, {0, 2, 3}, {4, 4, 0}}), damaged("the columns of a row"));
  EXPECT_THAT(check({{9, 5}, {1, 8}, {0, 2, 3}, {1, 5, 0}}),
              damaged("a cell lies beyond its last col"));

  const Buffer dense = Block::Zeros({2, 2}, ElementType::kFloat64, pool).buffer();
  EXPECT_NO_THROW(CheckBlock(dense));
  dense.data()[3 * sizeof(int64_t)] = std::byte{1};  // the listed rows
  EXPECT_THAT([&] { CheckBlock(dense); }, damaged("its header"));
}

TEST(CheckBlock, AgreesWithAWalkOverEachRow) {
  constexpr int kCases = 5000;
  MemoryPool pool;
  std::mt19937 random(1);
  int sound = 0;
  for (int n = 0; n < kCases; ++n) {
    Arrays arrays{{13, 12}, {}, {0}, {}};
    for (uint32_t row = 1; row <= 11; row += 2) {
      const bool empty = random() % 3 == 0;
      for (uint32_t col = 0; col < 12 && !empty; ++col) {
        if (random() % 3 == 0) arrays.columns.push_back(col);
      }
      arrays.row_ids.push_back(row);
      arrays.offsets.push_back(arrays.columns.size());
    }
    auto& indices = *std::array{&arrays.row_ids, &arrays.offsets, &arrays.columns}[n % 3];
    if (!indices.empty()) indices[random() % indices.size()] += random() % 7 - 3;
    if (arrays.AreSound()) {
      ++sound;
      ASSERT_NO_THROW(CheckBlock(arrays.Bytes(pool))) << n;
    } else {
      ASSERT_THROW(CheckBlock(arrays.Bytes(pool)), Error) << n;
    }
  }
  EXPECT_GT(sound, kCases / 10);
  EXPECT_LT(sound, kCases * 9 / 10);
}

TEST(DamagedBlock, IsNotTakenIn) {
  SampleWorker sample;
  MemoryPool pool;
  const Buffer block = pool.Copy(sample.Find(IdOf(Stored::kSparse)).bytes());
  Spoil(block);
  EXPECT_THAT([&] { sample.worker().Put({5}, block.bytes(), [] {}); },
              Fails(ErrorCode::kStorage, "worker 0: a block is damaged"));
  EXPECT_THAT([&] { sample.Find({5}); }, Fails(ErrorCode::kUnavailable, "no longer has"));
}

TEST(DamagedBlock, FromAnotherWorkerReachesNoKernel) {
  SampleWorker reader;
  SampleWorker holder(1);
  const Endpoint endpoint(
      Address{"127.0.0.1", 0}, {},
      {MakeWorkerService(holder.worker(), holder.worker().memory(), {}, holder.worker().fence())});
  TaskBatch batch = SampleBatches().at("convert");
  batch.peers[1] = endpoint.address()->text();
  batch.tasks[0].inputs[0].slices[0].block.holder = 1;
  EXPECT_GT(reader.Run(batch).received_bytes, 0);

  Spoil(holder.Find(IdOf(Stored::kSparse)));
  for (const bool on_gpu : {false, true}) {
    batch.on_gpu = on_gpu;
    EXPECT_THAT([&] { reader.Run(batch); }, Fails(ErrorCode::kStorage, "a block is damaged"));
  }
}

}  // namespace
}  // namespace cuboid
