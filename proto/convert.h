#pragma once

#include "core/task/task.h"
#include "proto/records.h"

// What workers and the coordinator tell each other, to and from its messages.
namespace cuboid {

namespace internal {
class BatchReport;
class ObjectId;
class ObjectRef;
class Region;
class TaskBatch;
class WorkerIdentity;
}  // namespace internal

internal::ObjectId ToProto(const ObjectId& id);
internal::ObjectRef ToProto(const ObjectRef& object);
internal::Region ToProto(const Region& region);
internal::TaskBatch ToProto(const TaskBatch& batch);
internal::BatchReport ToProto(const BatchReport& report);
internal::WorkerIdentity ToProto(const WorkerIdentity& identity);

ObjectId FromProto(const internal::ObjectId& id);
ObjectRef FromProto(const internal::ObjectRef& object);
Region FromProto(const internal::Region& region);
// Throws an `Error` if it names a step, a sink or an enum's value that this release lacks.
TaskBatch FromProto(const internal::TaskBatch& batch);
BatchReport FromProto(const internal::BatchReport& report);
WorkerIdentity FromProto(const internal::WorkerIdentity& identity);

}  // namespace cuboid
