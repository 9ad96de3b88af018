// Every tensor starts or ends at an unmapped page, so that any access outside it faults.

#include "support/problems.h"
#include "support/testing.h"

namespace lanewise::test {
namespace {

/// Calls `body(random, length, step, placement)`. Dense rows get every length at any effort.
void for_each_edge(const std::function<void(Random&, int64_t, int64_t, Placement)>& body) {
  Random random(31);
  for (const Placement placement : {Placement::kBeforeGuard, Placement::kAfterGuard}) {
    for (int64_t length = 1; length <= 70; ++length) {
      for (const int64_t step : {1, -1, 2, 3, 4, -3}) {
        const bool is_essential = step == 1 && placement == Placement::kBeforeGuard;
        if (is_essential || random.between(1, 100) <= options().effort) {
          body(random, length, step, placement);
        }
      }
    }
  }
}

TEST_SUITE("guard-pages") {
  TEST_CASE("add_mul_add stays inside its tensors") {
    for_each_edge([](Random& random, int64_t length, int64_t step, Placement placement) {
      for (const DataType type : kAddMulAddTypes) {
        const TensorInfo row = spaced({{length}, type}, step);
        const TensorInfo floats({length}, type == DataType::F64 ? type : DataType::F32);
        const TensorInfo& vector = random.one_in(2) ? row : floats;
        add_mul_add_problem(random, {row, row, vector, vector, row, row, Activation::RELU},
                            placement)
            .check_whole();
      }
    });
  }

  TEST_CASE("select stays inside its tensors") {
    for_each_edge([](Random& random, int64_t length, int64_t step, Placement placement) {
      for (const size_t size : {1, 2, 3, 4, 8}) {
        const TensorInfo data = spaced(bytes_info({1, length}, size), step);
        const TensorShape flags = random.one_in(4) ? TensorShape{1} : data.tensor_shape();
        select_problem(random, {spaced({flags, DataType::BOOL}, step), data, data, data}, placement)
            .check_whole();
      }
    });
  }

  TEST_CASE("reshape stays inside its tensors") {
    for_each_edge([](Random& random, int64_t length, int64_t step, Placement placement) {
      for (const size_t size : {1, 2, 3, 4, 8}) {
        const TensorInfo row = bytes_info({length}, size);
        reshape_problem(random, spaced(row, step), row, placement).check_whole();
        if (step != 1) reshape_problem(random, row, spaced(row, step), placement).check_whole();
      }
    });
  }

  TEST_CASE("a transpose stays inside its tensors") {
    for_each_edge([](Random& random, int64_t length, int64_t step, Placement placement) {
      const int64_t other = step > 1 ? step : random.pick({3, 5, 16, 17, 67});
      for (const size_t size : {1, 2, 4, 8}) {
        const TensorInfo wide = bytes_info({other, length}, size);
        const TensorInfo tall = bytes_info({length, other}, size);
        const int64_t direction = step < 0 ? -1 : 1;
        reshape_problem(random, spaced(permuted(wide, {1, 0}), direction), tall, placement)
            .check_whole();
        reshape_problem(random, spaced(permuted(tall, {1, 0}), direction), wide, placement)
            .check_whole();
      }
    });
  }
}

}  // namespace
}  // namespace lanewise::test
