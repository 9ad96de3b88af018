#pragma once

// Whether strided tensors share bytes. The answers are exact, except that a contrived layout whose
// search would take more than about a millisecond is reported as overlapping.

#include "core/internal.h"
#include "lanewise/itensor.h"

namespace lanewise {

/// Whether two elements of one tensor share a byte.
LANEWISE_INTERNAL bool overlaps_itself(const ITensorInfo& info);

/// Whether any byte belongs to an element of each.
LANEWISE_INTERNAL bool share_bytes(const ITensor& a, const ITensor& b);

/// The same, where the lowest byte of `b` lies `distance` bytes after that of `a`.
bool share_bytes(const ITensorInfo& a, const ITensorInfo& b, int64_t distance);

/// Whether both have each element at the same bytes, so that one may be computed from the other.
LANEWISE_INTERNAL bool alias_exactly(const ITensor& a, const ITensor& b);

}  // namespace lanewise
