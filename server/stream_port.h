#pragma once

#include <grpcpp/support/sync_stream.h>

#include "cuboid/v1/cuboid.pb.h"
#include "server/client_port.h"

namespace cuboid {

// A client at the other end of a `cuboid.v1.Cuboid/Connect` call.
class StreamPort final : public ClientPort {
 public:
  using Stream = grpc::ServerReaderWriterInterface<v1::Response, v1::Request>;

  // With `shares_files`, a path means the same here as it does to the client.
  StreamPort(Stream& stream, bool shares_files) : stream_(stream), shares_files_(shares_files) {}

  // See `Execute.corner_size`.
  void set_corner_size(int64_t size) { corner_size_ = size; }

  void SendNotice(const std::string& line) override;
  void SendReport(const Report& report) override;
  void SendTable(TableSource& table) override;
  void SendPlan(const std::string& text, const std::string& json) override;
  void SendMatrix(MatrixSource& matrix) override;
  std::vector<LocalFile> ReceiveFiles(const std::string& path,
                                      const std::filesystem::path& folder) override;
  void SendFile(const std::string& path, const std::filesystem::path& local) override;

 private:
  void Write(const v1::Response& response);
  // The next message of a transfer. Throws if the client failed at `action`.
  v1::Request ReadTransfer(std::string_view action, const std::string& path);
  std::vector<Range> Shown(int64_t length) const;
  void SendLabels(const Labels& labels, v1::Labels* (v1::Response::*field)());
  void SendValues(MatrixSource& matrix);
  void SendCells(MatrixSource& matrix);

  Stream& stream_;
  bool shares_files_;
  int64_t files_received_ = 0;
  int64_t corner_size_ = 0;
};

}  // namespace cuboid
