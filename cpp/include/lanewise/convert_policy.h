#pragma once

namespace lanewise {

/// What becomes of an integer result that does not fit its type.
enum class ConvertPolicy { WRAP, SATURATE };

}  // namespace lanewise
