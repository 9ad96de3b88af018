#include "model/onnx/files.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <cstring>
#include <system_error>

#include "model/ir/printable.h"
#include "model/onnx/wire.h"
#include "runtime/memory/pages.h"

namespace lanewise::onnx {
namespace {

namespace fs = std::filesystem;
using model::in_quotes;

// Protocol Buffers' own limit. Larger models keep their weights in other files.
constexpr uint64_t kLargestModel = INT32_MAX;
// Threads read this much at a time.
constexpr uint64_t kBytesPerTask = uint64_t{1} << 20;
// And they hash this much at a time, while it is in L2.
constexpr uint64_t kBytesPerRead = uint64_t{256} << 10;

template <class... Parts>
[[noreturn]] void unreadable(const Parts&... parts) {
  throw Error(failure(ErrorCode::LOAD_FAILED, model::kName, parts...));
}

/// Names the files that people mistake for models, by their first bytes.
void refuse_other_formats(std::string_view head) {
  using namespace std::string_view_literals;
  const auto has = [head](std::string_view mark, size_t at = 0) {
    return head.size() >= at && head.substr(at, mark.size()) == mark;
  };
  const size_t ink = std::min(head.find_first_not_of(" \t\r\n\xEF\xBB\xBF"), head.size());
  const std::pair<bool, const char*> formats[] = {
      {head.empty(), "an empty file"},
      {has("version https://git-lfs"), "a Git LFS pointer: fetch the file with `git lfs pull`"},
      {has("\0\0\0\0{"sv, 4), "a safetensors file, which holds weights but no graph"},
      {has("PK\3\4"), "a zip file, such as an archive or a PyTorch checkpoint"},
      {has("\x1F\x8B"), "a gzip file"},
      {has("GGUF"), "a GGUF file"},
      {has("\x89HDF"), "an HDF5 file, such as a Keras model"},
      {has("ORTM", 4), "a model in ONNX Runtime's own format"},
      {has("TFL3", 4), "a TensorFlow Lite model"},
      {has("<!", ink) || has("<html", ink) || has("<HTML", ink) || has("<?xml", ink),
       "a web page (HTML or XML): the download may have failed"},
      {has("{\"", ink) || has("{\n", ink), "a JSON file"},
  };
  for (const auto& [matches, name] : formats) {
    if (matches) bad_file("an ONNX model, got ", name);
  }
}

void check_size(uint64_t bytes) {
  if (bytes > kLargestModel)
    bad_file("a model of less than 2 GiB apart from its external data, got ", bytes, " bytes");
}

/// Each step can be undone, so a change to one word always shows. Stored pickles hold the result.
[[gnu::always_inline]] inline uint64_t mixed(uint64_t state, uint64_t word) {
  constexpr uint64_t kGoldenRatio = 0x9E3779B97F4A7C15;
  state = (state ^ word) * kGoldenRatio;
  return state ^ (state >> 32);
}

uint64_t hash_of(const std::byte* bytes, uint64_t count, uint64_t state) {
  // Four chains keep the multiplier busy.
  uint64_t chains[] = {state, 1, 2, 3};
  uint64_t words[4];
  constexpr uint64_t kStep = sizeof(words);
  for (; count >= kStep; count -= kStep, bytes += kStep) {
    std::memcpy(words, bytes, kStep);
    // This file is optimised for size, which would leave the chains in memory.
#pragma GCC unroll 4
    for (size_t k = 0; k < 4; ++k) chains[k] = mixed(chains[k], words[k]);
  }
  for (const uint64_t chain : chains) state = mixed(state, chain);
  for (uint64_t k = 0; k < count; ++k) state = mixed(state, static_cast<uint64_t>(bytes[k]));
  return state;
}

bool is_under(const fs::path& path, const fs::path& root) {
  return std::mismatch(root.begin(), root.end(), path.begin(), path.end()).first == root.end();
}

/// Hugging Face's cache links a snapshot's files into the repository's `blobs`, and may link those
/// into a store that all repositories share. A model's files may be spread over both.
void add_hub_stores(const fs::path& model, const fs::path& folder, std::vector<fs::path>& roots) {
  for (fs::path above = folder; above.has_relative_path(); above = above.parent_path()) {
    if (above.filename() != "snapshots") continue;
    const fs::path repository = above.parent_path();
    std::vector<fs::path> stores{repository / "blobs"};
    std::error_code ignored;
    if (const fs::path shared = repository.parent_path() / "blobs";
        fs::exists(shared / ".huggingface-shared-blobs", ignored) || is_under(model, shared))
      stores.push_back(shared);
    const auto holds_model = [&model](const fs::path& store) { return is_under(model, store); };
    if (std::any_of(stores.begin(), stores.end(), holds_model))
      roots.insert(roots.end(), stores.begin(), stores.end());
  }
}

fs::path canonical_or_fail(const fs::path& path) {
  std::error_code error;
  fs::path resolved = fs::canonical(path, error);
  if (error) unreadable("cannot open ", in_quotes(path.native()), ": ", error.message());
  return resolved;
}

}  // namespace

class ModelFiles::File {
 public:
  explicit File(const fs::path& path)
      // A pipe with no writer would otherwise block.
      : name_(in_quotes(path.native())),
        descriptor_(open(path.c_str(), O_RDONLY | O_CLOEXEC | O_NONBLOCK)) {
    if (descriptor_ < 0) fail(errno);
    if (fstat(descriptor_, &status_) == 0 && S_ISREG(status_.st_mode)) return;
    close(descriptor_);
    unreadable("expected a regular file, got ", S_ISDIR(status_.st_mode) ? "the folder " : "",
               name_);
  }
  File(const File&) = delete;
  File& operator=(const File&) = delete;
  ~File() { close(descriptor_); }

  const std::string& name() const { return name_; }
  uint64_t size() const { return status_.st_size; }
  std::pair<uint64_t, uint64_t> identity() const { return {status_.st_dev, status_.st_ino}; }

  /// Gives 0, or the system's error.
  int read(uint64_t offset, uint64_t bytes, void* to) const noexcept {
    for (uint64_t done = 0; done < bytes;) {
      const ssize_t count = pread(descriptor_, static_cast<char*>(to) + done, bytes - done,
                                  static_cast<off_t>(offset + done));
      if (count == 0) return EIO;
      if (count < 0 && errno != EINTR) return errno;
      done += std::max<ssize_t>(count, 0);
    }
    return 0;
  }
  [[noreturn]] void fail(int error) const {
    unreadable("cannot read ", name_, ": ", std::generic_category().message(error));
  }

 private:
  std::string name_;
  int descriptor_;
  struct stat status_{};
};

ModelFiles::ModelFiles(const std::string& data_dir, IScheduler& scheduler) : scheduler_(scheduler) {
  if (!data_dir.empty()) roots_ = folders_ = {canonical_or_fail(data_dir)};
}

ModelFiles::~ModelFiles() = default;

WeightMemory ModelFiles::read(const File& file, uint64_t offset, uint64_t bytes) {
  WeightMemory memory = allocate_weights(bytes);
  std::vector<uint64_t> hashes((bytes + kBytesPerTask - 1) / kBytesPerTask);
  std::vector<int> errors(hashes.size());
  scheduler_.parallel_for(hashes.size(), [&](size_t task) {
    const uint64_t end = std::min(bytes, (task + 1) * kBytesPerTask);
    for (uint64_t at = task * kBytesPerTask; at < end && errors[task] == 0; at += kBytesPerRead) {
      const uint64_t count = std::min(kBytesPerRead, end - at);
      populate_pages(memory.get() + at, count);
      errors[task] = file.read(offset + at, count, memory.get() + at);
      hashes[task] = hash_of(memory.get() + at, count, hashes[task]);
    }
  });
  for (size_t task = 0; task < hashes.size(); ++task) {
    if (errors[task] != 0) file.fail(errors[task]);
    digest_ = mixed(digest_, hashes[task]);
  }
  digest_ = mixed(digest_, bytes);
  return memory;
}

void ModelFiles::read_model(const std::string& path) {
  if (path.find('\0') != std::string::npos) bad_file("a path, got ", in_quotes(path));
  const File file(path);
  char head[64];
  const uint64_t count = std::min<uint64_t>(sizeof(head), file.size());
  if (const int error = file.read(0, count, head); error != 0) file.fail(error);
  refuse_other_formats({head, count});
  check_size(file.size());
  size_ = file.size();
  model_ = read(file, 0, size_);

  const fs::path resolved = canonical_or_fail(path);
  const fs::path folder = canonical_or_fail(fs::absolute(path).parent_path());
  folders_.insert(folders_.end(), {folder, resolved.parent_path()});
  roots_ = folders_;
  add_hub_stores(resolved, folder, roots_);
}

void ModelFiles::copy_model(std::string_view bytes) {
  refuse_other_formats(bytes.substr(0, 64));
  check_size(bytes.size());
  size_ = bytes.size();
  model_ = allocate_weights(size_);
  populate_pages(model_.get(), size_);
  std::memcpy(model_.get(), bytes.data(), size_);
}

WeightMemory ModelFiles::keep(std::string_view part) const {
  if (part.size() >= kLargeWeightBytes)
    return part_of(model_, part.data() - model().data(), part.size());
  // Copied, so that it is aligned, and does not keep the whole model alive.
  WeightMemory copy = allocate_weights(part.size());
  std::copy(part.begin(), part.end(), reinterpret_cast<char*>(copy.get()));
  return copy;
}

fs::path ModelFiles::resolve(std::string_view location) const {
  const fs::path relative(location);
  const auto refuse = [location](const char* why) {
    bad_file("external data under the model's folder or under data_dir, got ", in_quotes(location),
             why);
  };
  if (location.empty() || location.find('\0') != std::string_view::npos || relative.is_absolute() ||
      std::find(relative.begin(), relative.end(), "..") != relative.end())
    refuse("");
  if (folders_.empty())
    bad_file("a data_dir for a model that is given as bytes, whose external data is in ",
             in_quotes(location));
  for (const fs::path& folder : folders_) {
    std::error_code error;
    fs::path path = fs::canonical(folder / relative, error);
    if (error) continue;
    const auto holds_it = [&path](const fs::path& root) { return is_under(path, root); };
    if (std::none_of(roots_.begin(), roots_.end(), holds_it))
      refuse(", which is a link to elsewhere");
    return path;
  }
  unreadable("the model's external data ", in_quotes(location), " is missing from ",
             in_quotes(folders_[0].native()));
}

WeightMemory ModelFiles::read_external(std::string_view location, uint64_t offset, uint64_t bytes,
                                       bool is_copied) {
  if (!open_file_ || location != open_location_) {
    open_file_ = std::make_unique<File>(resolve(location));
    open_location_ = location;
  }
  const File& file = *open_file_;
  if (offset > file.size() || bytes > file.size() - offset) {
    constexpr std::string_view kPointer = "version https://git-lfs";
    std::string head(kPointer.size(), '\0');
    const bool is_pointer = file.read(0, head.size(), head.data()) == 0 && head == kPointer;
    bad_file(bytes, " bytes from ", offset, " on in the external data ", file.name(), ", got ",
             is_pointer ? "a Git LFS pointer" : "a truncated file", " of ", file.size(), " bytes");
  }
  WeightMemory own;
  WeightMemory& memory = is_copied ? own : ranges_[{file.identity(), offset, bytes}];
  if (memory) return memory;
  // Else a few bytes of a model could each take the memory of a large file.
  uint64_t& total = bytes_read_[file.identity()];
  total += bytes;
  if (total > 2 * file.size())
    bad_file("tensors that lie side by side in ", file.name(), ", got ones that overlap");
  return memory = read(file, offset, bytes);
}

}  // namespace lanewise::onnx
