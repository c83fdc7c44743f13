#include "server/execution/explanation.h"

#include <cmath>
#include <nlohmann/json.hpp>

#include "core/base/string_format.h"
#include "core/base/text.h"
#include "server/execution/plan_tree.h"

namespace cuboid {
namespace {

using Object = nlohmann::ordered_json;

// A long loop would list the same stages for ever.
constexpr int64_t kStagesDrawn = 40;
constexpr size_t kQueriesShown = 40;
constexpr size_t kMostListed = 10'000;

// Counts are written as integers while they are exact.
Object Count(double count) {
  if (count < 0x1p53) return std::llround(count);
  return count;
}

Object CostObject(const Cost& cost) {
  return {{"flops", Count(cost.flops)},
          {"network_bytes", Count(cost.network_bytes)},
          {"peak_memory_bytes", Count(cost.peak_memory_bytes)},
          {"pcie_bytes", Count(cost.gpu.pcie_bytes)},
          {"jobs", cost.jobs},
          {"seconds", cost.seconds}};
}

Object ActualObject(const Cost& cost) {
  Object object = CostObject(cost);
  object["gpu_calls"] = cost.gpu.calls.queued;
  object["gpu_allocations"] = cost.gpu.calls.allocations;
  object["gpu_waits"] = cost.gpu.calls.waits;
  return object;
}

Object MethodObject(MultiplyMethod method, CuboidSplit split, const std::optional<Price>& price) {
  Object object = {{"method", NameOf(method)}, {"P", split.p}, {"Q", split.q}, {"R", split.r}};
  if (price) object["estimated"] = CostObject(price->cost);
  if (price && price->approximate) object["approximate"] = true;
  return object;
}

const char* DeviceOf(const GpuWork& gpu) { return gpu.tasks > gpu.fallbacks ? "gpu" : "cpu"; }

void AddDevice(Object& object, const GpuWork& gpu) {
  object["device"] = DeviceOf(gpu);
  if (gpu.tasks == gpu.fallbacks) return;
  object["P2"] = gpu.subcuboids.p;
  object["Q2"] = gpu.subcuboids.q;
  object["R2"] = gpu.subcuboids.r;
}

Object MultiplyObject(const PlannedProduct& product, const GpuWork& gpu) {
  const auto& [schedule, price, rejected, approximate_price] = product.choice;
  Object object = MethodObject(schedule.method, schedule.split(), price);
  object["rounds"] = schedule.rounds_per_task();
  object["relayed"] = schedule.pattern != nullptr;
  object["strassen"] = product.strassen;
  AddDevice(object, gpu);
  object["expression"] = Printable(Describe(*product.node));
  object["losers"] = Object::array();
  for (const RejectedMethod& other : rejected) {
    object["losers"].emplace_back(MethodObject(
        other.method, other.split, other.price))["task_bytes"] = Count(other.task_bytes);
  }
  return object;
}

const char* PlaceOf(const QueryStep& step) { return step.on_workers ? "workers" : "coordinator"; }

Object QueryObject(std::span<const QueryStep> steps, bool is_ahead, const QueryWork& work) {
  Object object = {{"ahead", is_ahead}, {"steps", Object::array()}};
  for (const QueryStep& step : steps) {
    object["steps"].push_back({{"on", PlaceOf(step)},
                               {"action", step.action},
                               {"detail", step.detail},
                               {"depth", step.depth}});
  }
  if (work.seconds) {
    object["actual"] = {
        {"rows_read", work.rows_read.load()}, {"rows", work.rows}, {"seconds", *work.seconds}};
  }
  return object;
}

Object Parsed(const std::vector<std::string>& objects) {
  Object array = Object::array();
  for (const std::string& object : objects) array.push_back(Object::parse(object));
  return array;
}

}  // namespace

void Explanation::Add(const Plan& plan, bool is_new, const Cluster& cluster,
                      std::span<const double> peak_memory_bytes, std::span<const Cost> actual) {
  std::vector<Cost> estimated;
  for (size_t n = 0; n < plan.stages.size(); ++n) {
    const Stage& stage = plan.stages[n];
    estimated.emplace_back(stage.estimate.cost).peak_memory_bytes = peak_memory_bytes[n];
    estimated_.Append(estimated.back());
    if (!actual.empty()) actual_.Append(actual[n]);
    if (stages_.size() == kMostListed) continue;

    const GpuWork& gpu = actual.empty() ? estimated.back().gpu : actual[n].gpu;
    Object object = {{"expression", Printable(stage.description)},
                     {"device", DeviceOf(gpu)},
                     {"wave", wave_count_ + stage.wave + 1},
                     {"placement", DescribePlacement(*plan.slots[stage.output].matrix, cluster)},
                     {"estimated", CostObject(estimated.back())}};
    if (!actual.empty()) object["actual"] = ActualObject(actual[n]);
    stages_.push_back(object.dump());
    for (const PlannedProduct& product : stage.products)
      multiplies_.push_back(MultiplyObject(product, gpu).dump());
  }
  if (stages_drawn_ < kStagesDrawn) {
    trees_ += DrawPlan({plan, cluster, estimated, actual, stage_count_ + 1});
    stages_drawn_ += std::ssize(plan.stages);
  }
  stage_count_ += std::ssize(plan.stages);
  wave_count_ += std::ssize(plan.Waves());
  plans_made_ += is_new && !plan.stages.empty() ? 1 : 0;
}

std::shared_ptr<QueryWork> Explanation::AddQuery(const Query& query, bool is_ahead) {
  auto work = std::make_shared<QueryWork>();
  if (queries_.size() < kQueriesShown) queries_.push_back({Outline(query), is_ahead, work});
  ++query_count_;
  return work;
}

std::string Explanation::QueriesText() const {
  std::string text;
  for (size_t n = 0; n < queries_.size(); ++n) {
    const auto& [steps, is_ahead, work] = queries_[n];
    text += Format("query {}{}\n", n + 1, is_ahead ? ", run ahead" : "");
    for (const QueryStep& step : steps) {
      text +=
          Format("  {:<13}{}{} {}\n", PlaceOf(step),
                 std::string(2 * static_cast<size_t>(step.depth), ' '), step.action, step.detail);
    }
    if (!seconds_ || !work->seconds) continue;
    text += Format("  actual: the coordinator read {} and gave {} in {}\n",
                   Counted(work->rows_read, "row"), work->rows,
                   FormatSeconds(work->seconds.value_or(0)));
  }
  const int64_t more = query_count_ - std::ssize(queries_);
  if (more > 0) text += Format("and {} more {}\n", more, more == 1 ? "query" : "queries");
  return text;
}

Cost Explanation::Actual() const {
  Cost actual = actual_;
  actual.seconds = seconds_.value_or(0);
  return actual;
}

std::string Explanation::Text() const {
  std::string text = QueriesText();
  text += stage_count_ == 0 ? "no stages: the workers have nothing to compute\n" : trees_;
  if (stage_count_ > stages_drawn_)
    text += Format("and {}\n", Counted(stage_count_ - stages_drawn_, "more stage"));
  text += Format("estimated: {}\n", FormatCost(estimated_));
  if (seconds_) text += Format("actual:    {}\n", FormatCost(Actual()));
  return text;
}

std::string Explanation::Json() const {
  Object answer = {{"multiplies", Parsed(multiplies_)},
                   {"stages", Parsed(stages_)},
                   {"plans_made", plans_made_},
                   {"estimated", CostObject(estimated_)}};
  if (seconds_) answer["actual"] = ActualObject(Actual());
  Object& queries = answer["queries"] = Object::array();
  for (const auto& [steps, is_ahead, work] : queries_)
    queries.push_back(QueryObject(steps, is_ahead, *work));
  return answer.dump();
}

}  // namespace cuboid
