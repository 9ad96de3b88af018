#include "lanewise/detail/inline_vector.h"

#include <algorithm>
#include <memory>
#include <vector>

#include "support/allocations.h"
#include "support/random.h"
#include "support/testing.h"

namespace lanewise::test {
namespace {

TEST_CASE("an inline vector acts as a vector does, on either side of its inline size") {
  using Item = std::shared_ptr<int>;
  using Items = detail::InlineVector<Item, 3>;
  const std::vector<Item> pool{std::make_shared<int>(), std::make_shared<int>()};
  Random random(1);
  Items items;
  std::vector<Item> model;
  for (int turn = 0; turn < 2000; ++turn) {
    const int64_t action = random.between(0, 6);
    if (action <= 1) {
      model.push_back(pool[action]);
      items.push_back(pool[action]);
    } else if (action == 2 && !model.empty()) {
      const int64_t index = random.between(0, static_cast<int64_t>(model.size()) - 1);
      model.erase(model.begin() + index);
      items.erase(index);
    } else if (action == 3 && random.one_in(2)) {
      model.resize(model.size() / 2);
      items.truncate(model.size());
    } else if (action == 4) {
      items = Items(items);
    } else if (action == 5) {
      Items moved(std::move(items));
      items = std::move(moved);
    }
    REQUIRE(std::equal(items.begin(), items.end(), model.begin(), model.end()));
    REQUIRE(pool[0].use_count() == 1 + (2 * std::count(model.begin(), model.end(), pool[0])));
  }
}

TEST_CASE("an inline vector allocates only past its inline size") {
  detail::InlineVector<int, 4> items;
  CHECK(allocations_during([&] { items = {1, 2, 3, 4}; }) == 0);
  CHECK(allocations_during([&] { items.push_back(5); }) > 0);
}

}  // namespace
}  // namespace lanewise::test
