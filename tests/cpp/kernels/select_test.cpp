#include <cmath>

#include "support/problems.h"
#include "support/testing.h"

namespace lanewise::test {
namespace {

/// A shape that broadcasts to `shape`.
TensorShape shrunk(Random& random, const TensorShape& shape) {
  const size_t dropped = random.one_in(2) ? 0 : random.bits() % (shape.size() + 1);
  TensorShape result(shape.begin() + dropped, shape.size() - dropped);
  for (int64_t& extent : result) extent = random.one_in(3) ? 1 : extent;
  return result;
}

SelectCall random_call(Random& random, SelectShapes rule) {
  const size_t size = random.pick({1, 1, 2, 2, 4, 4, 8, 8, 3, 6, 12, 16, 40, 67});
  const TensorShape shape = random.shape(random.pick({200, 5000, 30000}) / (size > 8 ? 8 : 1));
  SelectCall call;
  call.shapes = rule;
  call.is_in_place = random.one_in(6);

  TensorShape shapes[] = {shape, shape, shape};
  if (rule == SelectShapes::Broadcast) {
    const int64_t whole = call.is_in_place ? 2 : random.between(0, 2);
    for (int k = 0; k < 3; ++k) shapes[k] = k == whole ? shape : shrunk(random, shape);
  } else if (!shape.empty() && random.one_in(3)) {
    shapes[0] = {shape[0]};
  }

  const bool is_dense = random.one_in(3);
  const auto layout = [&](const TensorInfo& info, bool is_input) {
    return is_dense ? info : with_random_strides(random, info, is_input);
  };
  call.condition = layout({shapes[0], random.pick({DataType::BOOL, DataType::U8})}, true);
  call.x = layout(bytes_info(shapes[1], size), true);
  call.y = layout(bytes_info(shapes[2], size), !call.is_in_place);
  call.out = layout(bytes_info(shape, size), false);
  return call;
}

TEST_CASE("select matches the reference on random sizes, shapes, strides and windows") {
  Random random(11);
  for (int i = 0; i < scaled(700); ++i) {
    select_problem(random, random_call(random, SelectShapes::Strict)).check_every_way();
  }
}

TEST_CASE("select broadcasts as numpy.where does") {
  Random random(12);
  for (int i = 0; i < scaled(700); ++i) {
    select_problem(random, random_call(random, SelectShapes::Broadcast)).check_every_way();
  }
}

TEST_CASE("select takes every type") {
  Random random(13);
  for (auto type = DataType::BOOL; type != DataType::BYTES;
       type = static_cast<DataType>(static_cast<int>(type) + 1)) {
    const TensorInfo data({3, 70}, type, QuantizationInfo(0.5, 1));
    select_problem(random, {{{3, 70}, DataType::U8}, data, data, data}).check_whole();
  }
}

TEST_CASE("select gives the same bits on any number of threads" * doctest::test_suite("large")) {
  Random random(14);
  for (const size_t size : {1, 4, 12}) {
    const TensorInfo data = bytes_info({7, 101, 301}, size);
    for (const TensorShape& flags : {data.tensor_shape(), {7}}) {
      Problem problem = select_problem(random, {{flags, DataType::BOOL}, data, data, data});
      for (const int threads : {2, 3, 7}) problem.check_threads(threads, false);
    }
  }
}

TEST_CASE("select copies the bits of signed zeros and NaNs") {
  const TensorInfo info({23, 3}, DataType::F32);
  const auto rows_of = [&](const Values& row) {
    Values values;
    for (int i = 0; i < 23; ++i) values.insert(values.end(), row.begin(), row.end());
    return encode(info, values);
  };
  Array condition(strided_info({23, 3}, DataType::BOOL, {0, 1})), x(info), y(info), out(info);
  condition.buffer()[1] = 0;
  x.assign(rows_of({-0.0, NAN, 7}));
  y.assign(rows_of({INFINITY, -0.0, NAN}));
  on_each_isa([&] {
    NESelect select;
    select.configure(&condition, &x, &y, &out);
    select.run();
    CHECK(out.elements() == rows_of({-0.0, -0.0, 7}));
  });
}

}  // namespace
}  // namespace lanewise::test
