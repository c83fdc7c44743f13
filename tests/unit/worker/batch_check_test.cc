#include "worker/batch_check.h"

#include "cuboid/internal/tasks.pb.h"
#include "proto/convert.h"
#include "tests/unit/worker/samples.h"

namespace cuboid {
namespace {

class MalformedBatch : public testing::Test {
 protected:
  // These start from a valid batch, for the test to spoil.
  TaskBatch& From(const std::string& sample) { return batch_ = SampleBatches().at(sample); }
  Task& TaskOf(const std::string& sample) { return From(sample).tasks.front(); }
  SliceRef& SliceOf(const std::string& sample) {
    return TaskOf(sample).inputs.front().slices.back();
  }
  template <typename T>
  T& StepOf(const std::string& sample) {
    return std::get<T>(From(sample).program.steps.back());
  }
  template <typename T>
  T& SinkOf(const std::string& sample) {
    return std::get<T>(From(sample).program.sink);
  }

  void Refused(const std::string& words) {
    EXPECT_THAT([&] { CheckBatch(batch_, 0); }, Fails(ErrorCode::kInternal, words));
  }

  TaskBatch batch_;
};

TEST_F(MalformedBatch, IndicesMustLeadSomewhere) {
  StepOf<ReadStep>("read").input = 1;
  Refused("a task is malformed: it reads input 1 of 1");
  StepOf<ConvertStep>("convert").source = 1;
  Refused("step 1 needs step 1");
  StepOf<MapStep>("map").program.instructions[3].operands[1] = 4;
  Refused("instruction 3 needs instruction 4");
  StepOf<MapStep>("map").program.instructions[0].operands[0] = -1;
  Refused("instruction 0 reads source -1 of 2");
  StepOf<MapStep>("driven map").program.drivers = {2};
  Refused("driven by source 2 of 2");
  TaskOf("read").tiles[1].inputs[0] = kNoInput;
  Refused("a tile names input -1 of 1");
}

TEST_F(MalformedBatch, AnInputHasOneReader) {
  StepOf<MultiplyStep>("dense product").right_input = 0;
  Refused("it reads input 0 twice");
  TaskOf("dense product").tiles[1].inputs = {1, 0};
  Refused("input 1 serves two purposes");
}

TEST_F(MalformedBatch, PiecesLieApartWithinTheirInput) {
  SliceOf("read").mapping.col = 3;
  Refused("a slice at (0, 3) lies outside its 4×4 input");
  SliceOf("read").mapping.col = 1;
  Refused("the slices of an input overlap");
  SliceOf("read").mapping.window.rows = {2, 2};
  Refused("it reads [2:2, 0:4] of a block");
  SliceOf("dense sum").mapping.transposed = true;
  Refused("a partial result is transposed");
  SliceOf("finish").mapping.window.rows.end = 2;
  Refused("the state of a reduction lacks rows");
}

TEST_F(MalformedBatch, TilesLieApartOnTheOutputsGrid) {
  TaskOf("read").tiles[1].region.cols = {0, 4};
  Refused("its tiles overlap");
  TaskOf("read").tiles[1].region.cols = {5, 9};
  Refused("it writes from (0, 5), where no block of 4×4 starts");
  From("read").output_blocking.rows = 3;
  Refused("it writes blocks of 3×4");
}

TEST_F(MalformedBatch, NothingMakesTheWorkerWaitOrLoopForEver) {
  From("read").tiles_ahead = 0;
  Refused("it allows 0 tiles at a time");
  From("enormous").output_blocking = {1, 1};
  Refused("into blocks of 1×1");
  StepOf<GenerateStep>("formula 6").generator.density = -1;
  Refused("a density is not between 0 and 1");
}

TEST_F(MalformedBatch, OperandsFitTheirKernels) {
  TaskOf("dense product").inputs[0].shape.cols = 5;
  Refused("it multiplies 4×5 by 4×4 for a tile of 4×4");
  TaskOf("map").inputs[1].shape.rows = 2;
  Refused("it broadcasts 2×4 to 4×4");
  StepOf<MapStep>("driven map").program.drivers = {1};
  Refused("the driver of a cell program is not sparse");
  TaskOf("sample").inputs[1].shape.cols = 5;
  Refused("the sides of a sampled product differ in width");
  TaskOf("sparse sample").inputs[2].shape.rows = 5;
  Refused("the pattern of a sampled product is 4×4, not 4×5");
  StepOf<RoutineStep>("solve").routine.method = Routine::Method::kSolveGrams;
  Refused("a routine has 2 operands, not 3");
  StepOf<RoutineStep>("eigh").routine.method = Routine::Method::kSvd;
  Refused("the result for a tile is 9×4, not 5×4");
  StepOf<GenerateStep>("formula 7").generator.values.pop_back();
  Refused("a 4×8 literal has 31 values");
  StepOf<ReadStep>("enormous").kind = Kind::kDense;
  Refused("it needs a dense 1073741824×1073741824 matrix");
}

TEST_F(MalformedBatch, TilesFitTheirSink) {
  StepOf<ReadStep>("scan").kind = Kind::kSparse;
  Refused("a tile of running sums is not dense");
  SinkOf<TopSink>("rank").width = 7;
  Refused("a tile lies beyond the ranked rows");
  SinkOf<BinSink>("bin").bins.rows.bins = 0;
  Refused("it cuts 4 positions into 0 bins");
  SinkOf<BinSink>("bin").bins.cols.length = 7;
  Refused("a tile lies outside the binned matrix");
}

TEST_F(MalformedBatch, RoundsRepeatTheTilesOfOneProduct) {
  TaskOf("rounds").rounds[1].pop_back();
  Refused("a round has other tiles than its task");
  Task& task = TaskOf("read");
  task.rounds = {task.tiles};
  Refused("it has rounds, but not exactly one product");
}

TEST_F(MalformedBatch, EveryOtherHolderHasAnAddress) {
  SliceOf("read").block.holder = 3;
  Refused("it has no address for worker 3");
  batch_.peers[3] = "no port";
  Refused("it has no address for worker 3");
  batch_.peers[3] = "127.0.0.1:1";
  EXPECT_NO_THROW(CheckBatch(batch_, 0));
}

TEST_F(MalformedBatch, ItCannotEraseItsOwnInput) {
  SampleWorker worker;
  From("read").output = IdOf(Stored::kDense).version;
  EXPECT_THAT([&] { worker.Run(batch_); },
              Fails(ErrorCode::kInternal, "it reads the version that it writes"));
  EXPECT_EQ(worker.Run(From("read")).blocks.size(), 2);
}

TEST_F(MalformedBatch, BlocksAreWhatItTakesThemFor) {
  SampleWorker worker;
  const auto run = [&] { worker.Run(batch_); };
  // The second time on the card, a valid batch has left the blocks in its cache.
  for (const bool on_gpu : {false, true, true}) {
    for (const int input : {0, 1}) {
      WindowMap& mapping = TaskOf("left sparse product").inputs[input].slices[0].mapping;
      mapping.window.cols = {3, 5};
      batch_.on_gpu = on_gpu;
      EXPECT_THAT(run, Fails(ErrorCode::kInternal, "it reads [0:4, 3:5] of a 4×4 block"));
    }
    From("left sparse product").on_gpu = on_gpu;
    EXPECT_EQ(worker.Run(batch_).gpu.tasks, on_gpu ? 1 : 0);
  }
  SliceOf("dense sum").block.id = IdOf(Stored::kSingle);
  EXPECT_THAT(run, Fails(ErrorCode::kInternal, "is dense float32, not dense float64"));
  SliceOf("finish").block.id = IdOf(Stored::kSparse);
  EXPECT_THAT(run, Fails(ErrorCode::kInternal, "is sparse float64, not dense float64"));
  SliceOf("read").block.id = IdOf(Stored::kLabels);
  EXPECT_THAT(run, Fails(ErrorCode::kStorage, "worker 0: a block is damaged"));
  SliceOf("top").mapping.col = 0;
  EXPECT_THAT(run, Fails(ErrorCode::kStorage, "the columns of a row do not ascend"));
}

TEST_F(MalformedBatch, WhatAnotherReleaseAddedIsRefused) {
  internal::TaskBatch message = ToProto(From("map"));
  const auto read = [&] { FromProto(message); };
  message.mutable_steps(2)->mutable_map()->mutable_instructions(0)->set_op(256);
  EXPECT_THAT(read, Fails(ErrorCode::kInternal, "knows no operator with the number 256"));
  message.mutable_steps(2)->clear_form();
  EXPECT_THAT(read, Fails(ErrorCode::kInternal, "a step that this worker does not know"));
  message = ToProto(batch_);
  message.clear_sink();
  EXPECT_THAT(read, Fails(ErrorCode::kInternal, "a sink that this worker does not know"));
}

}  // namespace
}  // namespace cuboid
