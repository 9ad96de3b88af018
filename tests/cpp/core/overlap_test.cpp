#include "core/tensor/overlap.h"

#include <utility>

#include "support/array.h"
#include "support/random.h"
#include "support/testing.h"

namespace lanewise::test {
namespace {

constexpr size_t kArenaBytes = 1024;

/// Small and unruly, so that near misses are common.
TensorInfo random_layout(Random& random) {
  TensorShape shape;
  Strides strides;
  for (int64_t rank = random.between(0, 3); rank > 0; --rank) {
    shape.push_back(random.between(random.one_in(20) ? 0 : 1, 4));
    strides.push_back(random.between(-40, 40));
  }
  return strided_info(shape, DataType::BYTES, strides, random.between(1, 5));
}

/// Every byte of every element, in C order.
std::vector<int64_t> bytes_of(const ITensorInfo& info, int64_t start) {
  TensorShape shape = info.tensor_shape();
  Strides strides = info.strides_in_bytes();
  shape.push_back(static_cast<int64_t>(info.element_size()));
  strides.push_back(1);
  return offsets_in(Window::of(shape), strides,
                    start + static_cast<int64_t>(info.offset_first_element_in_bytes()));
}

TEST_CASE("overlaps_itself agrees with a count of every byte") {
  Random random(41);
  int overlapping = 0;
  for (int i = 0; i < scaled(20000); ++i) {
    const TensorInfo info = random_layout(random);
    bool is_taken[kArenaBytes] = {};
    bool expected = false;
    for (const int64_t byte : bytes_of(info, 0)) expected |= std::exchange(is_taken[byte], true);
    INFO(to_string(info.tensor_shape()), to_string(info.strides_in_bytes()), info.element_size());
    REQUIRE(overlaps_itself(info) == expected);
    overlapping += expected;
  }
  CHECK(overlapping > scaled(20000) / 10);
}

TEST_CASE("share_bytes and alias_exactly agree with a count of every byte") {
  Random random(42);
  uint8_t arena[kArenaBytes];
  int sharing = 0;
  for (int i = 0; i < scaled(20000); ++i) {
    Tensor a(random_layout(random));
    Tensor b(random.one_in(4) ? TensorInfo(*a.info()) : random_layout(random));
    const int64_t a_start = random.between(0, 20);
    const int64_t b_start = random.between(0, 20);
    a.import_memory(arena + a_start, a.info()->total_size());
    b.import_memory(arena + b_start, b.info()->total_size());
    const std::vector<int64_t> a_bytes = bytes_of(*a.info(), a_start);
    const std::vector<int64_t> b_bytes = bytes_of(*b.info(), b_start);

    bool is_in_a[kArenaBytes] = {};
    bool expected = false;
    for (const int64_t byte : a_bytes) is_in_a[byte] = true;
    for (const int64_t byte : b_bytes) expected |= is_in_a[byte];
    CAPTURE(i);
    REQUIRE(share_bytes(a, b) == expected);
    sharing += expected;
    if (a_bytes.empty()) continue;
    REQUIRE(alias_exactly(a, b) ==
            (a_bytes == b_bytes && a.info()->tensor_shape() == b.info()->tensor_shape()));
  }
  CHECK(sharing > scaled(20000) / 10);
}

TEST_CASE("the planes of a large interleaved image do not overlap") {
  const TensorInfo plane = strided_info({1080, 1920}, DataType::U8, {1920 * 3, 3});
  Tensor image(TensorInfo({1080, 1920, 3}, DataType::U8)), red(plane), green(plane);
  image.allocate();
  red.import_memory(image.buffer(), plane.total_size());
  green.import_memory(image.buffer() + 1, plane.total_size());
  CHECK_FALSE(share_bytes(red, green));
  CHECK(share_bytes(image, green));
}

}  // namespace
}  // namespace lanewise::test
