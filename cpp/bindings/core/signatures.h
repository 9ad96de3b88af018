#pragma once

// The arguments that a kernel and its function share.

#include <vector>

#include "core/rules/shape_rules.h"
#include "core/tensors.h"
#include "lanewise/tensor_pack.h"

namespace lanewise::python {

struct Role {
  const char* name;
  int slot;
};

/// The names by which Python knows a kernel's slots.
struct SlotNames {
  const char* op;
  std::vector<Role> roles;

  /// `arrays` maps names to KeptArrays, and must outlive the pack.
  ITensorPack pack_of(const py::dict& arrays) const {
    ITensorPack pack;
    for (const Role& role : roles) {
      if (!arrays.contains(role.name)) continue;
      auto& array = arrays[role.name].cast<KeptArray&>();
      pack.add_tensor(role.slot, array.usable_as({op, role.name}, role.slot >= ACL_DST));
    }
    return pack;
  }
};

inline SlotNames add_mul_add_signature() {
  return {"add_mul_add",
          {{"x1", ACL_SRC_0},
           {"x2", ACL_SRC_1},
           {"mul", ACL_SRC_2},
           {"add", ACL_SRC_3},
           {"sum_out", ACL_DST_0},
           {"out", ACL_DST_1}}};
}

inline SlotNames select_signature() {
  return {"select", {{"cond", ACL_SRC_0}, {"x", ACL_SRC_1}, {"y", ACL_SRC_2}, {"out", ACL_DST}}};
}

inline SlotNames reshape_signature() { return {"reshape", {{"x", ACL_SRC}, {"out", ACL_DST}}}; }

inline int checked_axis(py::handle value, const ITensorInfo& x1) {
  size_t axis = 0;
  normalize_axis("add_mul_add", integer_from({"add_mul_add", "axis"}, value), x1.num_dimensions(),
                 axis)
      .throw_if_error();
  return static_cast<int>(axis);
}

}  // namespace lanewise::python
