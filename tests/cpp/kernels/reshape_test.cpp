#include <sys/mman.h>

#include <algorithm>
#include <cstring>

#include "support/problems.h"
#include "support/testing.h"

namespace lanewise::test {
namespace {

Problem transpose_problem(Random& random, const TensorInfo& source, const PerAxis<size_t>& axes) {
  const TensorInfo view = permuted(source, axes);
  return reshape_problem(random, view, bytes_info(view.tensor_shape(), view.element_size()));
}

/// A tensor that is too large to fill, of which only the pages that are touched exist.
class SparseTensor final : public ITensor {
 public:
  explicit SparseTensor(const TensorInfo& info)
      : info_(info),
        pages_(mmap(nullptr, info.total_size(), PROT_READ | PROT_WRITE,
                    MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0)) {
    REQUIRE(pages_ != MAP_FAILED);
  }
  ~SparseTensor() override { munmap(pages_, info_.total_size()); }

  ITensorInfo* info() const override { return &info_; }
  uint8_t* buffer() const override { return static_cast<uint8_t*>(pages_); }

 private:
  mutable TensorInfo info_;
  void* pages_;
};

void run_reshape(const ITensor& from, ITensor& to, const Window& window) {
  CpuReshapeKernel kernel;
  kernel.configure(from.info(), to.info());
  ITensorPack pack{{ACL_SRC, &from}, {ACL_DST, &to}};
  kernel.run_op(pack, window, {});
}

TEST_CASE("reshape matches the reference on random sizes, shapes, strides and windows") {
  Random random(21);
  for (int i = 0; i < scaled(1500); ++i) {
    const size_t size = random.pick({1, 1, 2, 2, 4, 4, 8, 8, 3, 6, 12, 16, 40, 67});
    const TensorShape shape = random.shape(random.pick({200, 5000, 40000}) / (size > 8 ? 8 : 1));
    const TensorInfo from = with_random_strides(random, bytes_info(shape, size), true);
    const TensorInfo dense = bytes_info(random.one_in(2) ? shape : random.reshaped(shape), size);
    const TensorInfo to = random.one_in(2) ? dense : with_random_strides(random, dense, false);
    reshape_problem(random, from, to).check_every_way();
  }
}

TEST_CASE("reshape transposes matrices around the size of each vector") {
  Random random(22);
  for (const size_t size : {1, 2, 4, 8}) {
    for (int i = 0; i < scaled(60); ++i) {
      const auto extent = [&] {
        const int64_t vectors = random.pick({4, 8, 16, 32, 64, 128});
        return vectors + random.between(-1, 3);
      };
      transpose_problem(random, bytes_info({extent(), extent()}, size), {1, 0}).check_every_way();
    }
  }
}

TEST_CASE("reshape interleaves, separates and reverses channels") {
  Random random(23);
  for (const int64_t size : {1, 2, 4, 8}) {
    for (int64_t channels = 2; channels <= 5; ++channels) {
      for (const int64_t pixels : {64, 1100}) {
        const TensorInfo packed = bytes_info({2, pixels, channels}, size);
        transpose_problem(random, packed, {0, 2, 1}).check_whole();
        transpose_problem(random, bytes_info({2, channels, pixels}, size), {0, 2, 1}).check_whole();
        const TensorInfo reversed =
            strided_info(packed.tensor_shape(), DataType::BYTES,
                         {pixels * channels * size, channels * size, -size}, size);
        reshape_problem(random, reversed, packed).check_whole();
      }
    }
  }
}

TEST_CASE("reshape moves elements that are larger than its staging buffer") {
  Random random(24);
  for (const size_t size : {9000, 17000}) {
    const TensorInfo from = permuted(bytes_info({2, 3}, size), {1, 0});
    const TensorInfo to = permuted(bytes_info({3, 2}, size), {1, 0});
    reshape_problem(random, from, to).check_every_way();
  }
}

TEST_CASE("reshape transposes a part of a destination that is too large to cache") {
  Random random(25);
  constexpr int64_t kCols = 320;
  constexpr int64_t kRows = 130;
  for (const int64_t size : {1, 2, 4, 8}) {
    // Every plane of the destination is the same transposed matrix.
    const TensorShape shape{1024, kRows, kCols};
    Array from(strided_info(shape, DataType::BYTES, {0, size, kRows * size}, size));
    std::generate_n(from.buffer(), from.info()->total_size(), [&] { return random.bits(); });
    Array plane(permuted(bytes_info({kCols, kRows}, size), {1, 0}));
    std::memcpy(plane.buffer(), from.buffer(), from.info()->total_size());
    const Bytes expected = plane.elements();
    on_each_isa([&] {
      SparseTensor to(bytes_info(shape, size));
      run_reshape(from, to, {{1, 2}, {0, kRows}, {0, kCols}});
      CHECK(std::memcmp(to.ptr_to_element({1, 0, 0}), expected.data(), expected.size()) == 0);
    });
  }
}

TEST_CASE("reshape reaches elements past 2^31 and 2^32" * doctest::test_suite("large")) {
  constexpr int64_t kCount = (int64_t{1} << 32) + 9;
  Array from(strided_info({kCount}, DataType::U8, {0}));
  *from.buffer() = 3;
  on_each_isa([&] {
    SparseTensor to({{kCount}, DataType::U8});
    for (const int64_t end : {(int64_t{1} << 31) + 9, kCount}) {
      run_reshape(from, to, {{end - 100, end}});
      CHECK(std::count(to.buffer() + end - 200, to.buffer() + end, 3) == 100);
      CHECK(to.buffer()[end - 1] == 3);
    }
  });
}

TEST_CASE("reshape gives the same bits on any number of threads" * doctest::test_suite("large")) {
  Random random(26);
  for (const size_t size : {1, 4}) {
    const TensorInfo source = bytes_info({3, 301, 211}, size);
    for (const PerAxis<size_t>& axes : {PerAxis<size_t>{0, 1, 2}, {1, 2, 0}, {2, 1, 0}}) {
      Problem problem = transpose_problem(random, source, axes);
      for (const int threads : {2, 3, 7}) problem.check_threads(threads, false);
    }
  }
}

}  // namespace
}  // namespace lanewise::test
