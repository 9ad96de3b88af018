#pragma once

#include <cstddef>
#include <functional>

namespace lanewise::test {

/// How often any thread calls operator new while `body` runs. Under ASan, malloc counts too.
size_t allocations_during(const std::function<void()>& body);

}  // namespace lanewise::test
