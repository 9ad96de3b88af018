#include "support/testing.h"

namespace lanewise::test {
namespace {

TEST_CASE("split_window gives the first parts one more iteration") {
  const Window whole{{0, 2}, {3, 23, 3}};
  CHECK(whole.num_iterations_total() == 14);
  CHECK(to_string(whole.split_window(1, 0, 3)) == "[0:2, 3:12:3]");
  CHECK(to_string(whole.split_window(1, 1, 3)) == "[0:2, 12:18:3]");
  CHECK(to_string(whole.split_window(1, 2, 3)) == "[0:2, 18:23:3]");
  CHECK(whole.split_window(0, 4, 5).num_iterations_total() == 0);
  CHECK(Window().num_iterations_total() == 1);
}

TEST_CASE("a window contains those that visit only its own indices") {
  const Window whole{{2, 12, 2}};
  CHECK(whole.contains({{4, 9, 2}}));
  for (const Window& other :
       {Window{{3, 9, 2}}, Window{{0, 4, 2}}, Window{{2, 13, 2}}, Window{{2, 12}}, Window()}) {
    CHECK_FALSE(whole.contains(other));
  }
}

TEST_CASE("a window refuses bad ranges, axes and parts") {
  constexpr auto kValue = ErrorCode::INVALID_VALUE;
  check_failure(thrown_by([] { Window::Dimension(-1, 2); }), kValue, "start -1");
  check_failure(thrown_by([] { Window::Dimension(3, 2); }), kValue, "end 2");
  check_failure(thrown_by([] { Window::Dimension(0, 2, 0); }), kValue, "step 0");
  check_failure(thrown_by([] { Window::of({4})[1]; }), ErrorCode::INVALID_AXIS, "axis");
  check_failure(thrown_by([] { Window::of({4}).split_window(0, 2, 2); }), kValue, "part");
  check_failure(thrown_by([] { Window::of({1L << 32, 1L << 32}).num_iterations_total(); }), kValue,
                "2^63");
}

TEST_CASE("calculate_max_window takes steps, and can leave a border out") {
  const TensorInfo info({2, 10, 20}, DataType::F32);
  const BorderSize border(1, 2, 3, 4);
  CHECK(to_string(calculate_max_window(info, {4}, false, border)) == "[0:2, 0:10, 0:20:4]");
  CHECK(to_string(calculate_max_window(info, {}, true, border)) == "[0:2, 1:7, 4:18]");
  CHECK(calculate_max_window(info, {}, true, BorderSize(6)).num_iterations_total() == 0);
  check_failure(
      thrown_by([&] { calculate_max_window(TensorInfo({5}, DataType::U8), {}, true, border); }),
      ErrorCode::INVALID_VALUE, "2 axes");
}

}  // namespace
}  // namespace lanewise::test
