// Valid batches with random fields changed. The worker must run or refuse each, and live on.
// CUBOID_SEED draws other mutations.

#include <google/protobuf/message.h>

#include <array>
#include <cstdlib>
#include <limits>
#include <random>
#include <set>
#include <vector>

#include "cuboid/internal/tasks.pb.h"
#include "proto/convert.h"
#include "tests/unit/worker/samples.h"

namespace cuboid {
namespace {

using google::protobuf::FieldDescriptor;
using google::protobuf::Message;
using google::protobuf::Reflection;

constexpr int kMutantsPerBatch = 250;

class Mutator {
 public:
  explicit Mutator(uint64_t seed) : random_(seed) {}

  void Mutate(Message& root) {
    std::vector<Site> sites;
    Collect(root, sites);
    if (Below(6) == 0) {
      ReplaceEverywhere(sites);
    } else if (const Site site = sites[Below(sites.size())]; site.is_list()) {
      Rearrange(site);
    } else {
      Change(site);
    }
  }

  int Below(size_t bound) { return static_cast<int>(random_() % bound); }

 private:
  struct Site {
    Message* message;
    const FieldDescriptor* field;

    const Reflection& access() const { return *message->GetReflection(); }
    bool is_list() const { return field->is_repeated(); }
    int size() const { return access().FieldSize(*message, field); }
  };

  // The one map is that of the peers. It stays empty, so that the worker calls nobody. So
  // does the garbage, so that it keeps the samples.
  static void Collect(Message& message, std::vector<Site>& sites) {
    for (int n = 0; n < message.GetDescriptor()->field_count(); ++n) {
      const Site site{&message, message.GetDescriptor()->field(n)};
      if (site.field->is_map() || site.field->name() == "garbage") continue;
      sites.push_back(site);
      if (site.field->message_type() == nullptr) continue;
      if (site.is_list()) {
        for (int at = 0; at < site.size(); ++at)
          Collect(*site.access().MutableRepeatedMessage(&message, site.field, at), sites);
      } else if (site.access().HasField(message, site.field)) {
        Collect(*site.access().MutableMessage(&message, site.field), sites);
      }
    }
  }

  int64_t IntegerNear(int64_t old) {
    using Limits = std::numeric_limits<int64_t>;
    constexpr std::array kExtremes{kMaxBlockSide,  kMaxBlockSide + 1,  2 * kMaxBlockSide - 1,
                                   kMaxAxisLength, kMaxAxisLength + 1, -kMaxAxisLength,
                                   Limits::max(),  Limits::min(),      int64_t{256}};
    if (Below(4) == 0) return kExtremes[Below(kExtremes.size())];
    if (Below(2) == 0) return Below(14) - 1;
    return static_cast<int64_t>(static_cast<uint64_t>(old) + Below(2) * 2 - 1);
  }

  double AnyNumber() {
    using Limits = std::numeric_limits<double>;
    constexpr std::array kNumbers{0.0,
                                  1.0,
                                  2.0,
                                  1e-300,
                                  Limits::denorm_min(),
                                  Limits::max(),
                                  Limits::infinity(),
                                  Limits::quiet_NaN()};
    return kNumbers[Below(kNumbers.size())] * (Below(4) == 0 ? -1 : 1);
  }

  void Change(const Site& site) {
    const auto [message, field] = site;
    const Reflection& access = site.access();
    switch (field->cpp_type()) {
      case FieldDescriptor::CPPTYPE_INT32:
        access.SetInt32(message, field, IntegerNear(access.GetInt32(*message, field)));
        break;
      case FieldDescriptor::CPPTYPE_UINT32:
        access.SetUInt32(message, field, IntegerNear(access.GetUInt32(*message, field)));
        break;
      case FieldDescriptor::CPPTYPE_INT64:
        access.SetInt64(message, field, IntegerNear(access.GetInt64(*message, field)));
        break;
      case FieldDescriptor::CPPTYPE_UINT64:
        access.SetUInt64(message, field, IntegerNear(0));
        break;
      case FieldDescriptor::CPPTYPE_DOUBLE:
        access.SetDouble(message, field, AnyNumber());
        break;
      case FieldDescriptor::CPPTYPE_BOOL:
        access.SetBool(message, field, !access.GetBool(*message, field));
        break;
      case FieldDescriptor::CPPTYPE_MESSAGE:
        if (access.HasField(*message, field)) {
          access.ClearField(message, field);
        } else {
          access.MutableMessage(message, field);  // another step, or another sink
        }
        break;
      default:
        FAIL() << "no mutation for " << field->full_name();
    }
  }

  // Adds, removes, overwrites or moves an element.
  void Rearrange(const Site& site) {
    const auto [message, field] = site;
    const Reflection& access = site.access();
    const int size = site.size();
    if (size == 0 || Below(2) == 0) {
      if (field->cpp_type() == FieldDescriptor::CPPTYPE_INT32) {
        access.AddInt32(message, field, IntegerNear(0));
      } else if (field->cpp_type() == FieldDescriptor::CPPTYPE_UINT64) {
        access.AddUInt64(message, field, IntegerNear(0));
      } else if (field->cpp_type() == FieldDescriptor::CPPTYPE_DOUBLE) {
        access.AddDouble(message, field, AnyNumber());
      } else if (Message* added = access.AddMessage(message, field); size > 0) {
        added->CopyFrom(access.GetRepeatedMessage(*message, field, Below(size)));
      }
    }
    access.SwapElements(message, field, Below(site.size()), site.size() - 1);
    if (Below(2) == 0) access.RemoveLast(message, field);
  }

  // Shapes that change together pass more checks, and so reach the kernels.
  void ReplaceEverywhere(const std::vector<Site>& sites) {
    const int64_t old = 1 + Below(4);
    const int64_t fresh = Below(5);
    for (const auto& [message, field] : sites) {
      const Reflection& access = *message->GetReflection();
      if (field->cpp_type() == FieldDescriptor::CPPTYPE_INT64 &&
          access.GetInt64(*message, field) == old) {
        access.SetInt64(message, field, fresh);
      }
    }
  }

  std::mt19937_64 random_;
};

TEST(Mutation, TheSamplesHaveEveryStepAndSinkAndRun) {
  SampleWorker worker;
  std::set<size_t> steps;
  std::set<size_t> sinks;
  int64_t gpu_tasks = 0;
  for (auto [name, batch] : SampleBatches()) {
    for (const Step& step : batch.program.steps) steps.insert(step.index());
    sinks.insert(batch.program.sink.index());
    for (const bool on_gpu : {false, true}) {
      batch.on_gpu = on_gpu;
      GpuWork work;
      EXPECT_NO_THROW(work = worker.Run(FromProto(ToProto(batch))).gpu) << name;
      gpu_tasks += work.tasks - work.fallbacks;
    }
  }
  EXPECT_EQ(steps.size(), std::variant_size_v<Step>);
  EXPECT_EQ(sinks.size(), std::variant_size_v<Sink>);
  EXPECT_GE(gpu_tasks, 10);
}

TEST(Mutation, EveryMutantRunsOrIsRefused) {
  const char* seed = std::getenv("CUBOID_SEED");
  Mutator mutator(seed != nullptr ? std::strtoull(seed, nullptr, 10) : 0);
  SampleWorker worker;
  for (const auto& [name, batch] : SampleBatches()) {
    int refused = 0;
    for (int n = 0; n < kMutantsPerBatch; ++n) {
      internal::TaskBatch mutant = ToProto(batch);
      mutant.set_on_gpu(mutator.Below(2) == 0);
      do {
        mutator.Mutate(mutant);
      } while (mutator.Below(2) == 0);
      try {
        worker.Run(FromProto(mutant));
      } catch (const Error&) {
        ++refused;
      } catch (const std::exception& failure) {
        ADD_FAILURE() << failure.what();
      }
      ASSERT_FALSE(HasFailure()) << "a mutant of " << name << ":\n" << mutant.DebugString();
    }
    EXPECT_GT(refused, 0) << name;
    EXPECT_LT(refused, kMutantsPerBatch) << name;
    EXPECT_NO_THROW(worker.Run(batch)) << name;
  }
}

}  // namespace
}  // namespace cuboid
