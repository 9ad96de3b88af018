#include "lanewise/primitive_c.h"

namespace lanewise {

PrimitivePtr PrimitiveC::Clone() { return std::make_shared<PrimitiveC>(*this); }

}  // namespace lanewise
