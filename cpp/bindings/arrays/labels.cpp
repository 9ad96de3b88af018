#include "arrays/labels.h"

#include "python_calls.h"

namespace lanewise::python {

void compare_labels(const Labelled& call) {
  py::list whole;
  py::list along;
  for (size_t i = 0; i < call.count; ++i) (i < call.whole ? whole : along).append(call.values[i]);
  static Imported cache;
  call_python(imported(cache, "lanewise._labels", "check_labels"), py::str(call.op), whole, along,
              tuple_of({call.axes, call.axis_count}));
}

}  // namespace lanewise::python
