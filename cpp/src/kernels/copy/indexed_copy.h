#pragma once

#include "core/tensor/view.h"

namespace lanewise {

/// Copies by way of a list of where each element of the destination's last axes comes from. That
/// costs the same for any layout, and so suits those whose tiles are too small to amortize a call.
/// False, with nothing copied, unless those axes are dense and the list gets enough use.
bool copy_by_index(const TensorShape& shape, const View& from, const View& to);

}  // namespace lanewise
