#pragma once

#include <atomic>
#include <chrono>

#include "server/api/client_stream.h"
#include "server/session/client_port.h"

namespace cuboid {

// A client at the other end of a `cuboid.v1.Cuboid/Connect` call.
class StreamPort final : public ClientPort {
 public:
  // With `shares_files`, a path means the same here as it does to the client.
  StreamPort(ClientStream& stream, bool shares_files)
      : stream_(stream), shares_files_(shares_files) {}

  // Answers from here on as this request wishes.
  void Begin(const v1::Execute& execute);

  void WaitUnless(const CancellationPoint& cancellation) override {
    stream_.WaitUnless(cancellation);
  }
  void OfferProgress(const ProgressMeter& meter) override;
  void SendNotice(const std::string& line) override;
  void SendReport(const Report& report) override;
  void SendTable(TableSource& table) override;
  void SendPlan(const std::string& text, const std::string& json) override;
  void SendMatrix(MatrixSource& matrix, AxisLabels labels) override;
  std::vector<LocalFile> ReceiveFiles(const std::string& path,
                                      const std::filesystem::path& folder) override;
  void SendFile(const std::string& path, const std::filesystem::path& local) override;

 private:
  using Clock = std::chrono::steady_clock;

  std::vector<Range> Shown(int64_t length) const;
  void SendLabels(LabelReader& labels, v1::Labels* (v1::Response::*field)());
  void SendValues(MatrixSource& matrix);
  void SendValues(std::span<const double> values, ElementType type);
  void SendCells(MatrixSource& matrix);

  ClientStream& stream_;
  bool shares_files_;
  int64_t files_received_ = 0;
  int64_t corner_size_ = 0;
  bool packed_ = false;
  std::atomic<Clock::time_point> next_progress_ = Clock::time_point::max();
};

}  // namespace cuboid
