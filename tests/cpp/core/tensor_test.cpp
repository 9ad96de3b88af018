#include <new>

#include "runtime/memory/buffer_cache.h"
#include "support/array.h"
#include "support/testing.h"

namespace lanewise::test {
namespace {

constexpr auto kValue = ErrorCode::INVALID_VALUE;
constexpr size_t kMiB = size_t{1} << 20;

/// An empty cache with this limit, for a scope.
class ScopedCache {
 public:
  explicit ScopedCache(size_t limit) {
    empty_cache();
    set_cache_limit(limit);
  }
  ~ScopedCache() { set_cache_limit(saved_); }

 private:
  size_t saved_ = cache_state().limit;
};

TEST_CASE("an info describes dense, reversed, scalar and empty tensors") {
  CHECK_FALSE(TensorInfo().is_initialized());
  const TensorInfo dense({2, 3, 4}, DataType::F16);
  CHECK(dense.strides_in_bytes() == Strides{24, 8, 2});
  CHECK(dense.total_size() == 48);
  CHECK(dense.offset_element_in_bytes({1, 2, 3}) == 46);

  const TensorInfo reversed = strided_info({3, 2}, DataType::F32, {-16, 8});
  CHECK(reversed.total_size() == 44);
  CHECK(reversed.offset_first_element_in_bytes() == 32);
  CHECK(reversed.offset_element_in_bytes({2, 1}) == 8);

  const TensorInfo scalar({}, DataType::F64), empty({4, 0}, DataType::F64);
  CHECK((scalar.is_initialized() && empty.is_initialized()));
  CHECK((scalar.num_elements() == 1 && scalar.total_size() == 8));
  CHECK((empty.num_elements() == 0 && empty.total_size() == 0));
}

TEST_CASE("an info refuses what it cannot describe, and stays as it was") {
  TensorInfo info({5}, DataType::U8);
  check_failure(thrown_by([&] { info.init({2, -1}, DataType::U8); }), kValue, "negative");
  check_failure(thrown_by([&] { info.init({1L << 31, 1L << 31}, DataType::U8); }), kValue, "2^61");
  check_failure(thrown_by([&] { info.init({3}, DataType::U8, Strides{INT64_MIN}); }), kValue,
                "2^61");
  check_failure(thrown_by([&] { info.init({3}, DataType::U8, Strides{1, 1}); }), kValue, "stride");
  for (const DataType type : {DataType::UNKNOWN, DataType::BYTES}) {
    check_failure(thrown_by([&] { info.init({3}, type); }), ErrorCode::INVALID_TYPE, "size");
  }
  check_failure(thrown_by([] { TensorShape::filled(17, 1); }), kValue, "rank");
  for (const Coordinates& position : {Coordinates{5}, {-1}, {0, 0}}) {
    check_failure(thrown_by([&] { info.offset_element_in_bytes(position); }),
                  ErrorCode::OUT_OF_RANGE, "position");
  }
  CHECK(info.tensor_shape() == TensorShape{5});
  check_failure(thrown_by([] { QuantizationInfo({1, 2}, {0}, 0); }), kValue, "offset");
}

TEST_CASE("a tensor owns aligned memory, or borrows enough") {
  for (const int64_t size : {0, 1, 1000, 200000, 5000000}) {
    Tensor tensor(TensorInfo({size}, DataType::U8));
    CHECK_FALSE(tensor.buffer());
    tensor.allocate();
    CHECK(reinterpret_cast<uintptr_t>(tensor.buffer()) % 64 == 0);
    if (size > 0) *tensor.ptr_to_element({size - 1}) = 1;
    const void* memory = tensor.buffer();
    Tensor moved(std::move(tensor));
    CHECK(moved.buffer() == memory);
    moved.free();
    CHECK_FALSE(moved.buffer());
  }

  uint8_t memory[8] = {};
  Tensor tensor;
  check_failure(thrown_by([&] { tensor.allocate(); }), ErrorCode::RUNTIME_ERROR, "initialised");
  tensor.info()->init({2}, DataType::F32);
  check_failure(thrown_by([&] { tensor.import_memory(memory, 7); }), kValue, "8 bytes");
  check_failure(thrown_by([&] { tensor.import_memory(nullptr, 8); }), kValue, "8 bytes");
  tensor.allocate();
  check_failure(thrown_by([&] { tensor.import_memory(tensor.buffer(), 8); }), kValue, "replaces");
  tensor.import_memory(memory, 8);
  CHECK(tensor.ptr_to_element({1}) - memory == 4);
  tensor.info()->init({3}, DataType::F32);
  CHECK_FALSE(tensor.buffer());
}

TEST_CASE("a pack maps any number of slots to const or mutable tensors") {
  Tensor tensors[20];
  ITensorPack pack;
  CHECK(pack.empty());
  for (int slot = 0; slot < 20; ++slot) pack.add_tensor(slot, &tensors[slot]);
  for (int slot = 0; slot < 20; slot += 2) pack.remove_tensor(slot);
  pack.remove_tensor(99);
  pack.add_const_tensor(1, &tensors[0]);
  const ITensorPack copy = pack;
  CHECK(copy.size() == 10);
  CHECK_FALSE(copy.get_tensor(1));
  CHECK(copy.get_const_tensor(1) == &tensors[0]);
  for (int slot = 2; slot < 20; ++slot) {
    CHECK(copy.get_tensor(slot) == (slot % 2 == 1 ? &tensors[slot] : nullptr));
  }
}

TEST_CASE("the cache reuses buffers, and stays within its limit") {
  const ScopedCache cache(4 * kMiB);
  void* first = acquire_buffer(kMiB);
  release_buffer(first, kMiB);
  CHECK(cache_state().held == kMiB);
  CHECK(acquire_buffer(kMiB - 100) == first);
  CHECK(cache_state().held == 0);
  release_buffer(first, kMiB - 100);

  for (size_t size = 100000; size < 6 * kMiB; size += size / 5) {
    release_buffer(acquire_buffer(size), size);
    REQUIRE(cache_state().held <= 4 * kMiB);
  }
  CHECK(cache_state().held > 0);
  set_cache_limit(0);
  CHECK(cache_state().held == 0);
}

TEST_CASE("the cache takes back more buffers than it has entries for") {
  const ScopedCache cache(1024 * kMiB);
  constexpr size_t kSize = kMiB / 8;
  std::vector<void*> buffers(300);
  for (void*& buffer : buffers) buffer = acquire_buffer(kSize);
  for (void* buffer : buffers) release_buffer(buffer, kSize);
  CHECK(cache_state().held > 0);
  CHECK(cache_state().held < buffers.size() * kSize);
  empty_cache();
  CHECK(cache_state().held == 0);
}

TEST_CASE("an allocation that fails empties the cache, then throws") {
  const ScopedCache cache(4 * kMiB);
  release_buffer(acquire_buffer(kMiB), kMiB);
  Tensor vast(TensorInfo({1L << 60}, DataType::U8));
  CHECK_THROWS_AS(vast.allocate(), std::bad_alloc);
  CHECK(cache_state().held == 0);
}

}  // namespace
}  // namespace lanewise::test
