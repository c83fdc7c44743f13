#include "server/catalog/integrity_check.h"

#include <algorithm>
#include <chrono>
#include <set>
#include <utility>

#include "core/base/error.h"
#include "core/base/log.h"
#include "core/base/string_format.h"
#include "core/base/text.h"
#include "server/cluster/matrix_objects.h"
#include "server/cluster/replicator.h"

namespace cuboid {
namespace {

constexpr std::string_view kBlockKind = "block";

struct NamedMatrix {
  std::shared_ptr<const std::string> name;  // as the user would write it
  StoredPtr stored;
};

// All that the catalog keeps under these names. The present version of each comes first, and so
// gives its name to what it shares with old ones.
std::vector<NamedMatrix> MatricesToCheck(const MatrixStore::Contents& contents,
                                         std::span<const std::string> names) {
  std::vector<NamedMatrix> matrices;
  for (const std::string& name : names) {
    const Timeline timeline = contents.TimelineOf(name);
    if (!timeline.present) continue;
    matrices.push_back({std::make_shared<const std::string>(name), timeline.present});
    for (const auto& [number, stored] : timeline.history.old) {
      matrices.push_back(
          {std::make_shared<const std::string>(Format("{} AT (VERSION => {})", name, number)),
           stored});
    }
  }
  return matrices;
}

std::string NameOfObject(const IntegrityCheck::Subject& subject) {
  const ObjectId& id = subject.object.id;
  return subject.kind == kBlockKind ? Format("block ({}, {})", id.row, id.col)
                                    : std::string(subject.kind);
}

// Gives the error that `work` throws, unless that ends the whole check.
std::optional<Error> FailureOf(const std::function<void()>& work) {
  try {
    work();
    return std::nullopt;
  } catch (const Error& error) {
    if (error.code() == ErrorCode::kCancelled) throw;
    return error;
  }
}

}  // namespace

std::vector<IntegrityCheck::Subject> IntegrityCheck::Open(const MatrixStore::Contents& contents,
                                                          std::span<const std::string> names) {
  const std::vector<NamedMatrix> matrices = MatricesToCheck(contents, names);
  std::vector<Subject> subjects;
  std::set<ObjectId> seen;  // among the versions of one matrix
  const auto add = [&](const NamedMatrix& named, std::string_view kind, const PlacedObject& object,
                       int64_t bytes) {
    if (seen.insert(object.id).second)
      subjects.push_back({named.name, kind, object, bytes, named.stored->replicas()});
  };
  const auto is_present = [](const NamedMatrix& named) {
    return named.stored->revision() != StoredMatrix::kRetired;
  };
  for (const NamedMatrix& named : matrices) {
    if (is_present(named)) seen.clear();
    const CatalogEntry& entry = named.stored->entry();
    add(named, "directory", entry.directory, 0);
    if (!entry.delta) continue;
    for (const PlacedObject& run : entry.delta->runs) add(named, "delta", run, 0);
  }
  Check(std::exchange(subjects, {}));

  for (const NamedMatrix& named : matrices) {
    if (is_present(named)) seen.clear();
    const CatalogEntry& entry = named.stored->entry();
    ForEachObject({.type = entry.type},
                  [&](const PlacedObject& page, int64_t) { add(named, "labels", page, 0); });
    if (!seen.insert(entry.directory.id).second) continue;
    const std::optional<Error> failure = FailureOf([&] {
      for (const BlockEntry& block : named.stored->LoadBlocks(retry_runner_.ReaderFor(*named.name)))
        add(named, kBlockKind, block.object, block.bytes);
    });
    if (!failure) continue;
    problems_.push_back(
        {*named.name, "all others", std::nullopt,
         Format("not checked, since the matrix cannot be opened: {}", failure->what())});
  }
  return subjects;
}

void IntegrityCheck::Check(std::span<const Subject> subjects) {
  std::set<VersionPin> pins;
  Placements placements;
  Readings readings;
  for (const Subject& subject : subjects) {
    const ObjectId& id = subject.object.id;
    const VersionPin pin = membership_.versions().Find(id.version);
    if (!pin || placements.contains(id)) continue;
    pins.insert(pin);
    placements[id] = membership_.locations().Of(subject.object).stored;
    for (const WorkerId worker : placements[id]) readings[worker].objects.push_back(id);
  }

  const ClusterViewPtr view = membership_.Current();
  Holders up;
  for (auto& [worker, reading] : readings) {
    if (view->links.contains(worker)) {
      up.push_back(worker);
    } else {
      reading.failure = "the worker is down; start it, and check again";
    }
  }
  view->OnEach(up, [&](WorkerId worker, WorkerLink& link) { Read(link, readings.at(worker)); });
  for (const auto& [worker, reading] : readings) {
    copies_read_ += reading.failure.empty() ? std::ssize(reading.objects) : 0;
    bytes_read_ += reading.bytes;
    totals_.bytes += reading.bytes;
  }

  const Attempt attempt(membership_, view, retry_runner_.cancellation());
  for (const WorkerId worker : up) Repair(worker, placements, readings, attempt);
  ListBadCopies(subjects, placements, readings);
  AwaitReplacements(subjects, placements);
}

void IntegrityCheck::Read(WorkerLink& link, Reading& reading) const {
  constexpr int64_t kObjectsPerRequest = 4096;
  std::ranges::sort(reading.objects);  // nearly the order of the disk
  const std::optional<Error> failure = FailureOf([&] {
    for (auto next = reading.objects.begin(); next != reading.objects.end();) {
      const auto end = std::ranges::next(next, kObjectsPerRequest, reading.objects.end());
      const CheckRequest request{std::vector(std::exchange(next, end), end)};
      const CheckReport report = link.Check(request, retry_runner_.cancellation());
      for (const auto& [id, fault] : report.bad_copies) reading.bad[id] = {fault};
      reading.bytes += report.bytes;
    }
  });
  if (failure) reading.failure = Format("{}; check again", failure->what());
}

void IntegrityCheck::Repair(WorkerId worker, const Placements& placements, Readings& readings,
                            const Attempt& attempt) const {
  std::map<ObjectId, BadCopy>& bad = readings.at(worker).bad;
  // Copies may have been moved away meanwhile.
  std::erase_if(bad, [&](const auto& entry) {
    return !Has(membership_.locations().Of({entry.first}).stored, worker);
  });
  Replicator replicator(attempt, /*durably=*/true);
  Reading again;
  for (auto& [id, copy] : bad) {
    copy.advice =
        "no sound copy is left: restore the matrix from a backup, or drop it; "
        "if only old versions have it, shorten the history instead";
    for (const WorkerId source : placements.at(id)) {
      const Reading& theirs = readings.at(source);
      if (source == worker || theirs.bad.contains(id)) continue;
      copy.advice = Format("worker {} has another copy: check again when that can be read", source);
      if (!theirs.failure.empty()) continue;
      replicator.Replace({id, worker}, source);
      again.objects.push_back(id);
      break;
    }
  }
  if (again.objects.empty()) return;

  if (const std::optional<Error> failure = FailureOf([&] { replicator.Write(); })) {
    again.failure = failure->what();
  } else {
    Read(*attempt.view()->links.at(worker), again);
  }
  for (const ObjectId& id : again.objects) {
    BadCopy& copy = bad.at(id);
    copy.repaired = again.failure.empty() && !again.bad.contains(id);
    copy.advice = Format("a replica is sound, but writing it here failed ({}): see to this worker",
                         again.bad.contains(id) ? again.bad.at(id).fault : again.failure);
  }
}

void IntegrityCheck::ListBadCopies(std::span<const Subject> subjects, const Placements& placements,
                                   const Readings& readings) {
  std::map<std::pair<std::string, WorkerId>, int64_t> unread;
  for (const Subject& subject : subjects) {
    const auto placement = placements.find(subject.object.id);
    if (placement == placements.end()) continue;
    for (const WorkerId worker : placement->second) {
      const Reading& reading = readings.at(worker);
      if (const auto found = reading.bad.find(subject.object.id); found != reading.bad.end()) {
        const auto& [fault, repaired, advice] = found->second;
        NoteDamage({*subject.matrix, NameOfObject(subject), worker,
                    repaired ? fault : Format("{}; {}", fault, advice), repaired});
      } else if (!reading.failure.empty()) {
        ++unread[{*subject.matrix, worker}];
      }
    }
  }
  for (const auto& [place, count] : unread) {
    const auto& [matrix, worker] = place;
    problems_.push_back(
        {matrix, Counted(count, "object"), worker, "not checked: " + readings.at(worker).failure});
  }
}

// A statement that meets a bad copy gives it up, and the `ReplicationManager` makes another.
void IntegrityCheck::AwaitReplacements(std::span<const Subject> subjects,
                                       const Placements& placements) {
  Runtime& runtime = membership_.runtime();
  const Runtime::Time deadline = runtime.Now() + membership_.timeout();
  for (const Subject& subject : subjects) {
    const auto placement = placements.find(subject.object.id);
    if (placement == placements.end() || std::ssize(placement->second) >= subject.replicas)
      continue;
    const auto is_whole = [&] {
      return std::ssize(membership_.locations().Of(subject.object).stored) >= subject.replicas;
    };
    while (!is_whole() && runtime.Now() < deadline) {
      retry_runner_.cancellation()();
      runtime.Sleep(std::chrono::milliseconds(20));
    }
    const bool repaired = is_whole();
    NoteDamage({*subject.matrix, NameOfObject(subject), std::nullopt,
                Format("it had {} of its {} copies{}", placement->second.size(), subject.replicas,
                       repaired ? "" : "; the server keeps trying, and its log says what it lacks"),
                repaired});
  }
}

void IntegrityCheck::CheckStores(const Catalog& catalog) {
  if (const std::optional<StoreFault> fault = catalog.CheckFiles()) {
    constexpr const char* kAdvice =
        "; BACKUP the database before this process ends, and restore it in new folders";
    NoteDamage({std::nullopt, "catalog", std::nullopt,
                fault->message + (fault->repaired ? "" : kAdvice), fault->repaired});
  }
  const ClusterViewPtr view = membership_.Current();
  std::map<WorkerId, std::pair<CheckReport, std::optional<Error>>> answers;
  Holders up;
  for (const auto& [worker, link] : view->links) answers[up.emplace_back(worker)];
  view->OnEach(up, [&](WorkerId worker, WorkerLink& link) {
    auto& answer = answers.at(worker);
    answer.second = FailureOf(
        [&] { answer.first = link.Check({.index = true}, retry_runner_.cancellation()); });
  });
  for (const auto& [worker, answer] : answers) {
    constexpr const char* kAdvice =
        "; the worker may not start again: with replicas, give it an empty folder; without, BACKUP "
        "the database now";
    const auto& [report, failure] = answer;
    if (failure) {
      problems_.push_back(
          {std::nullopt, "index", worker, Format("not checked: {}; check again", failure->what())});
    } else if (!report.index_fault.empty()) {
      NoteDamage({std::nullopt, "index", worker,
                  report.index_fault + (report.index_repaired ? "" : kAdvice),
                  report.index_repaired});
    }
  }
}

void IntegrityCheck::NoteDamage(Problem problem) {
  ++(problem.repaired ? totals_.repaired : totals_.unrepaired);
  Log(LogLevel::kWarning,
      Format("a check has {} {}{}{}: {}", problem.repaired ? "repaired" : "found a fault in",
             problem.object, problem.matrix ? " of " + *problem.matrix : "",
             problem.worker ? Format(" on worker {}", *problem.worker) : "", problem.description));
  problems_.push_back(std::move(problem));
}

}  // namespace cuboid
