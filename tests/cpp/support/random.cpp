#include "support/random.h"

#include <algorithm>
#include <numeric>

#include "support/options.h"

namespace lanewise::test {

Random::Random(uint64_t seed) : state_(seed + (options().seed << 32)) {}

// SplitMix64.
uint64_t Random::bits() {
  uint64_t mixed = state_ += 0x9E3779B97F4A7C15;
  mixed = (mixed ^ (mixed >> 30)) * 0xBF58476D1CE4E5B9;
  mixed = (mixed ^ (mixed >> 27)) * 0x94D049BB133111EB;
  return mixed ^ (mixed >> 31);
}

int64_t Random::between(int64_t low, int64_t high) {
  return low + static_cast<int64_t>(bits() % (high - low + 1));
}

double Random::real(double low, double high) {
  return low + ((high - low) * static_cast<double>(bits() >> 11) * 0x1p-53);
}

template <class Items>
void Random::shuffle(Items& items) {
  for (size_t count = items.size(); count > 1; --count) {
    std::swap(items[count - 1], items[bits() % count]);
  }
}

int64_t Random::extent() {
  switch (between(0, 7)) {
    case 0:
    case 1:
    case 2:
      return between(1, 4);
    case 3:
      return between(5, 20);
    case 4:
    case 5: {
      const int64_t vectors = pick({16, 32, 64, 128, 256});
      return vectors + between(-1, 1);
    }
    case 6:
      return between(21, 300);
    default:
      return between(301, 5000);
  }
}

TensorShape Random::shape(int64_t most_elements, size_t least_rank) {
  const bool is_deep = one_in(25);
  const size_t rank =
      is_deep ? between(6, max_rank) : pick({0, 1, 1, 2, 2, 2, 2, 3, 3, 3, 4, 4, 5});
  TensorShape result;
  for (int64_t room = most_elements; result.size() < std::max(rank, least_rank);) {
    const int64_t wanted = is_deep ? between(1, 3) : extent();
    result.push_back(wanted <= room ? wanted : between(1, room));
    room /= result[result.size() - 1];
  }
  if (!result.empty() && one_in(50)) result[0] = 0;
  shuffle(result);
  return result;
}

TensorShape Random::reshaped(const TensorShape& shape) {
  TensorShape result = TensorShape::filled(between(1, 4), 1);
  for (int64_t rest : shape) {
    if (rest == 0) result[bits() % result.size()] = 0;
    for (int64_t factor = 2; rest > 1; ++factor) {
      for (; rest % factor == 0; rest /= factor) result[bits() % result.size()] *= factor;
    }
  }
  return result;
}

Strides Random::strides(const TensorShape& shape, size_t element_size, bool is_input) {
  std::vector<size_t> inner_first(shape.size());
  std::iota(inner_first.rbegin(), inner_first.rend(), 0);
  const bool is_dense = one_in(3);
  if (!is_dense && one_in(2)) shuffle(inner_first);

  Strides result = shape;
  auto stride = static_cast<int64_t>(element_size);
  if (!is_dense && one_in(4)) stride *= between(2, 5);
  int paddings_left = 2;
  for (const size_t axis : inner_first) {
    if (!is_dense && one_in(6) && paddings_left-- > 0) {
      const int64_t unit = one_in(4) ? 1 : static_cast<int64_t>(element_size);
      stride += unit * between(1, 5);
    }
    const bool repeats = !is_dense && is_input && one_in(10);
    result[axis] = repeats ? 0 : !is_dense && one_in(6) ? -stride : stride;
    if (!repeats) stride *= std::max<int64_t>(shape[axis], 1);
  }
  return result;
}

std::vector<Window> Random::partition(const Window& window) {
  std::vector<Window> parts{window};
  for (int64_t cuts = between(1, 6); cuts > 0 && window.num_dimensions() > 0; --cuts) {
    Window& first = parts[bits() % parts.size()];
    Window second = first;
    const size_t axis = bits() % window.num_dimensions();
    const int64_t cut = between(first[axis].start(), first[axis].end());
    first.set(axis, {first[axis].start(), cut});
    second.set(axis, {cut, second[axis].end()});
    parts.push_back(second);
  }
  shuffle(parts);
  return parts;
}

}  // namespace lanewise::test
