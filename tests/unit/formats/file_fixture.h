#pragma once

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <deque>
#include <filesystem>
#include <functional>
#include <string>
#include <string_view>
#include <vector>

#include "core/base/temporary_folder.h"
#include "formats/base/data_file.h"
#include "formats/files.h"

namespace cuboid {

using Cells = std::vector<Cell>;
using Strings = std::vector<std::string>;
using Integers = std::vector<int64_t>;

// A whole matrix in plain sight: what a test writes, and what it gets back.
struct PlainMatrix final : MatrixSource {
  MatrixHeader head;
  std::vector<double> values;  // if dense, by row
  Cells cells;                 // if sparse

  const MatrixHeader& header() const override { return head; }
  void ReadRegion(const Region& region, std::span<double> out) override;
  void ScanCells(const std::function<void(std::span<const Cell>)>& consume) override {
    consume(cells);
  }
};

PlainMatrix Dense(Shape shape, std::vector<double> values);
PlainMatrix Sparse(Shape shape, Cells cells);

// The message and the hint of the error that `action` must end in.
std::string ErrorOf(const std::function<void()>& action);

// Files in a folder that lasts for one test.
class FileTest : public testing::Test {
 protected:
  // It lasts as long as the test, and has the present `limits_` and `threads_`.
  const FileRequest& Named(const std::string& name, const FileOptions& options = {});
  std::filesystem::path PathOf(const std::string& name) const { return folder_.path() / name; }
  void Put(const std::string& name, std::string_view bytes) const;
  std::string Bytes(const std::string& name) const;

  PlainMatrix Load(const std::string& name, const FileOptions& options = {});
  void Save(PlainMatrix matrix, const std::string& name, const FileOptions& options = {});
  // Loads `bytes` as the file m.dat.
  PlainMatrix Read(std::string_view bytes, const FileOptions& options = {});

  // The message and the hint of the error that each must end in.
  std::string Refusal(std::string_view bytes, const FileOptions& options = {});
  std::string SaveRefusal(PlainMatrix matrix, const std::string& name,
                          const FileOptions& options = {});

  // The lines that the latest read or write had for the user.
  const std::string& notes() const { return notes_; }

  FileLimits limits_;
  int threads_ = 3;

 private:
  TemporaryFolder folder_{std::filesystem::temp_directory_path()};
  std::deque<FileRequest> requests_;
  std::string notes_;
};

}  // namespace cuboid
