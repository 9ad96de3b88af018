#pragma once

#include "arrays/dtypes.h"
#include "arrays/result_memory.h"
#include "gil.h"
#include "kernels/common/sharing.h"
#include "lanewise/scheduler.h"
#include "runtime/threads/cell_queue.h"
#include "runtime/threads/float_control.h"

namespace lanewise::python {

/// Runs a DenseOp or a DenseBlock into a new array of `dtype` that `info` describes.
template <class Call>
py::object run_dense(Call& call, const ITensorInfo& info, py::handle dtype) {
  py::object result = new_array(info, dtype);
  call.set_output(static_cast<std::byte*>(PyArray_DATA(as_array(result))));
  const Sharing& sharing = call.sharing();
  if (sharing.is_brief) {
    call.run_part(0);
    return result;
  }
  struct Job {
    const Call& call;
    FloatControl control;
    CellQueue queue;
  } job{call, get_float_control(), {sharing.parts, sharing.threads}};
  without_gil([&] {
    default_scheduler().parallel_for(sharing.threads, [&job](size_t worker) {
      const ScopedFloatControl adopted(job.control);
      job.queue.drain(worker, [&job](size_t part) { job.call.run_part(part); });
    });
  });
  return result;
}

}  // namespace lanewise::python
