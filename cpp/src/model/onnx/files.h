#pragma once

// The bytes of a model and of its external data, which are read into memory: a model that is loaded
// does not depend on its files.

#include <cstdint>
#include <filesystem>
#include <map>
#include <memory>
#include <string>
#include <string_view>
#include <tuple>
#include <vector>

#include "lanewise/scheduler.h"
#include "runtime/memory/weight_memory.h"

namespace lanewise::onnx {

/// Every function throws Error, of LOAD_FAILED where a file cannot be read.
class ModelFiles {
 public:
  /// External data may lie under `data_dir`, unless that is empty.
  ModelFiles(const std::string& data_dir, IScheduler& scheduler);
  ModelFiles(const ModelFiles&) = delete;
  ModelFiles& operator=(const ModelFiles&) = delete;
  ~ModelFiles();

  // Call one of these once.
  void read_model(const std::string& path);
  void copy_model(std::string_view bytes);

  std::string_view model() const { return {reinterpret_cast<const char*>(model_.get()), size_}; }
  /// Memory with some bytes of the model, which must not be asked for twice.
  WeightMemory keep(std::string_view part) const;
  /// Tensors with one range share it, unless `is_copied` says that each will take memory anyway.
  WeightMemory read_external(std::string_view location, uint64_t offset, uint64_t bytes,
                             bool is_copied);

  /// Of all that was read. It tells a file that has changed, but not one that was forged.
  uint64_t digest() const { return digest_; }

 private:
  class File;

  std::filesystem::path resolve(std::string_view location) const;
  WeightMemory read(const File& file, uint64_t offset, uint64_t bytes);

  IScheduler& scheduler_;
  /// Where external data is looked for, and where it may turn out to be. All are canonical.
  std::vector<std::filesystem::path> folders_;
  std::vector<std::filesystem::path> roots_;
  WeightMemory model_;
  size_t size_ = 0;
  uint64_t digest_ = 0;

  /// Only the last is kept open, since each tensor may have a file of its own.
  std::string open_location_;
  std::unique_ptr<File> open_file_;
  /// By the identity of a file: how many of its bytes were read, and which.
  std::map<std::pair<uint64_t, uint64_t>, uint64_t> bytes_read_;
  std::map<std::tuple<std::pair<uint64_t, uint64_t>, uint64_t, uint64_t>, WeightMemory> ranges_;
};

}  // namespace lanewise::onnx
