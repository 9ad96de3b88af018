#pragma once

// What most tests need.

#include <doctest/doctest.h>

#include <functional>
#include <string>

#include "lanewise/lanewise.h"
#include "support/options.h"

namespace lanewise::test {

using Activation = ActivationLayerInfo::ActivationFunction;

/// Calls `body` with each ISA under test selected. A failure names the ISA.
void on_each_isa(const std::function<void()>& body);

/// The status of the Error that `body` throws; a success if it throws none.
Status thrown_by(const std::function<void()>& body);

/// Checks that `status` has this code, and a message that holds `cause`.
void check_failure(const Status& status, ErrorCode code, const std::string& cause);

/// Runs `body` in a forked child, and tells whether it returned true within a minute.
bool holds_in_child(const std::function<bool()>& body);

}  // namespace lanewise::test
