#include "proto/convert_import.h"

#include <vector>

#include "core/task/malformed_task.h"
#include "cuboid/internal/import.pb.h"
#include "proto/convert.h"

namespace cuboid {
namespace {

using StepMessage = internal::ImportStep;

void Copy(const auto& values, auto* field) { field->Assign(values.begin(), values.end()); }

template <typename Field>
std::vector<typename Field::value_type> ListOf(const Field& field) {
  return {field.begin(), field.end()};
}

Kind KindOf(bool sparse) { return sparse ? Kind::kSparse : Kind::kDense; }

void Fill(StepMessage& step, const InputSplit& read) {
  auto& out = *step.mutable_read();
  out.set_first_part(read.first_part);
  Copy(read.parts, out.mutable_parts());
  out.set_list_size(read.list_size);
}

InputSplit Read(const StepMessage::Read& in) {
  return {in.first_part(), ListOf(in.parts()), in.list_size()};
}

void Fill(StepMessage& step, const PartitionSplit& partition) {
  auto& out = *step.mutable_partition();
  out.set_sparse(partition.kind == Kind::kSparse);
  out.set_chunks(partition.chunks);
  out.set_chunk_version(partition.chunk_version);
  out.set_top(partition.place.top);
  Copy(partition.place.positions[0], out.mutable_row_positions());
  Copy(partition.place.positions[1], out.mutable_col_positions());
  Copy(partition.row_cuts, out.mutable_row_cuts());
  Copy(partition.col_cuts, out.mutable_col_cuts());
}

PartitionSplit Read(const StepMessage::Partition& in) {
  return {.kind = KindOf(in.sparse()),
          .chunks = in.chunks(),
          .chunk_version = in.chunk_version(),
          .place = {in.top(), {ListOf(in.row_positions()), ListOf(in.col_positions())}},
          .row_cuts = ListOf(in.row_cuts()),
          .col_cuts = ListOf(in.col_cuts())};
}

void Fill(StepMessage& step, const GatherBand& gather) {
  auto& out = *step.mutable_gather();
  out.set_sparse(gather.kind == Kind::kSparse);
  out.set_float32(gather.type == ElementType::kFloat32);
  out.set_block_rows(gather.blocking.rows);
  out.set_block_cols(gather.blocking.cols);
  *out.mutable_band() = ToProto(gather.band);
  for (const ObjectRef& shuffle_chunk : gather.shuffle_chunks)
    *out.add_shuffle_chunks() = ToProto(shuffle_chunk);
  out.mutable_peers()->insert(gather.peers.begin(), gather.peers.end());
}

GatherBand Read(const StepMessage::Gather& in) {
  GatherBand gather{.kind = KindOf(in.sparse()),
                    .type = in.float32() ? ElementType::kFloat32 : ElementType::kFloat64,
                    .blocking = {in.block_rows(), in.block_cols()},
                    .band = FromProto(in.band()),
                    .peers = {in.peers().begin(), in.peers().end()}};
  gather.shuffle_chunks.reserve(in.shuffle_chunks_size());
  for (const auto& shuffle_chunk : in.shuffle_chunks())
    gather.shuffle_chunks.push_back(FromProto(shuffle_chunk));
  return gather;
}

void Fill(internal::ImportReport& out, const SplitSurvey& survey) {
  for (const SplitSurvey::Part& part : survey.parts) {
    auto& added = *out.add_parts();
    added.set_rows(part.rows);
    added.set_first_missing(part.first_missing);
    Copy(part.warnings, added.mutable_warnings());
  }
  out.set_float32(survey.float32);
  for (const int n : {0, 1}) {
    auto& axis = n == 0 ? *out.mutable_rows() : *out.mutable_cols();
    Copy(survey.ids[n], axis.mutable_ids());
    axis.set_length(survey.lengths[n]);
    for (const Cell& cell : survey.sample) axis.add_sample(n == 0 ? cell.row : cell.col);
  }
}

SplitSurvey SurveyIn(const internal::ImportReport& in) {
  const auto& rows = in.rows();
  const auto& cols = in.cols();
  Require(rows.sample_size() == cols.sample_size(), "a sample's rows and columns do not pair up");
  SplitSurvey survey{.float32 = in.float32(),
                     .ids = {ListOf(rows.ids()), ListOf(cols.ids())},
                     .lengths = {rows.length(), cols.length()}};
  survey.parts.reserve(in.parts_size());
  for (const auto& part : in.parts())
    survey.parts.push_back({part.rows(), part.first_missing(), ListOf(part.warnings())});
  survey.sample.reserve(rows.sample_size());
  for (int n = 0; n < rows.sample_size(); ++n)
    survey.sample.push_back({rows.sample(n), cols.sample(n)});
  return survey;
}

}  // namespace

internal::ImportStep ToProto(const ImportStep& step) {
  StepMessage out;
  out.set_path(step.path);
  for (const auto& [name, value] : step.options) {
    auto& added = *out.add_options();
    added.set_name(name);
    if (const auto* number = std::get_if<double>(&value)) added.set_number(*number);
    if (const auto* text = std::get_if<std::string>(&value)) added.set_text(*text);
  }
  out.set_output(step.output);
  out.set_share(step.share);
  std::visit([&](const auto& work) { Fill(out, work); }, step.work);
  return out;
}

ImportStep FromProto(const internal::ImportStep& step) {
  Require(step.work_case() != StepMessage::WORK_NOT_SET, "this worker knows no such import step");
  ImportStep out{.path = step.path(), .output = step.output(), .share = step.share()};
  for (const auto& option : step.options()) {
    FileOptionValue& value = out.options[option.name()];
    if (option.has_number()) value = option.number();
    if (option.has_text()) value = option.text();
  }
  if (step.has_read()) out.work = Read(step.read());
  if (step.has_partition()) out.work = Read(step.partition());
  if (step.has_gather()) out.work = Read(step.gather());
  return out;
}

internal::ImportReport ToProto(const ImportReport& report) {
  internal::ImportReport out;
  for (const BatchReport::Written& object : report.objects) {
    auto& added = *out.add_objects();
    *added.mutable_id() = ToProto(object.id);
    added.set_cells(object.cells);
    added.set_bytes(object.bytes);
  }
  Fill(out, report.survey);
  if (report.fault) {
    out.mutable_fault()->set_message(report.fault->what());
    out.mutable_fault()->set_hint(report.fault->hint());
  }
  if (report.repeated) {
    auto& cell = *out.mutable_repeated_cell();
    cell.set_row(report.repeated->row);
    cell.set_col(report.repeated->col);
    cell.set_times(report.repeated->times);
  }
  return out;
}

ImportReport FromProto(const internal::ImportReport& report) {
  ImportReport out{.survey = SurveyIn(report)};
  out.objects.reserve(report.objects_size());
  for (const auto& object : report.objects())
    out.objects.push_back({FromProto(object.id()), object.cells(), object.bytes()});
  if (report.has_fault())
    out.fault.emplace(ErrorCode::kFile, report.fault().message(), report.fault().hint());
  if (report.has_repeated_cell()) {
    const auto& cell = report.repeated_cell();
    out.repeated = {cell.row(), cell.col(), cell.times()};
  }
  return out;
}

}  // namespace cuboid
