#include "graph/lower/epilogues.h"

#include <algorithm>
#include <utility>

#include "core/tensor/result_order.h"
#include "core/tensor/view.h"
#include "graph/ir/boxes.h"
#include "kernels/elementwise/epilogue.h"
#include "ops/common/built_in.h"

namespace lanewise::graph {
namespace {

bool takes_epilogue(const Step& step) {
  const Apply* apply = step.applied();
  const BuiltIn* built_in = apply != nullptr ? apply->node.op().built_in.get() : nullptr;
  if (built_in == nullptr || (built_in->traits & BuiltIn::kTakesEpilogue) == 0) return false;
  return std::get<CallWork>(step.work).epilogue == nullptr;
}

bool accesses_buffer(const Step& step, BufferId buffer, size_t first, size_t last) {
  return std::any_of(step.accesses.begin() + first, step.accesses.begin() + last,
                     [buffer](const Access& access) { return access.buffer == buffer; });
}

/// The accesses of a program's step by the positions of a result, of which it reads each element
/// once. Its own shape may have the axes in another order, or a reshape of them.
std::optional<std::vector<Access>> by_positions_of(const TensorShape& shape, const Access& result,
                                                   const Step& map, const Access& read) {
  if (read.type != result.type || read.offset != result.offset ||
      count_of(map.shape) != count_of(shape))
    return std::nullopt;
  // In the order of memory, each must be the dense walk over the result.
  const PerAxis<size_t> own = axes_in_memory_order(read.strides);
  const PerAxis<size_t> wanted = axes_in_memory_order(result.strides);
  std::vector<Access> accesses = map.accesses;
  for (Access& access : accesses) {
    const auto strides = reshaped_strides(permuted(map.shape, own), permuted(access.strides, own),
                                          permuted(shape, wanted));
    if (!strides) return std::nullopt;
    access.strides = shape;
    for (size_t i = 0; i < shape.size(); ++i)
      access.strides[wanted[i]] = shape[wanted[i]] > 1 ? (*strides)[i] : 0;
  }
  if (!(accesses[&read - map.accesses.data()] == result)) return std::nullopt;
  return accesses;
}

/// Makes `map` the call with that program as its epilogue, if it can be.
bool join(const std::vector<Buffer>& buffers, const Step& call, Step& map) {
  const auto* work = std::get_if<MapWork>(&map.work);
  if (work == nullptr || work->result != CpuProgramKernel::Result::kStored ||
      work->program->terms.size() + Epilogue::kOwnTerms > Program::kMaxValues ||
      map.accesses.size() + Epilogue::kOwnOperands > Program::kMaxOperands)
    return false;
  for (size_t k = 0; k < map.write_count; ++k) {
    // The kernel reads its inputs, and may run the program again, after some blocks are written.
    const BufferId written = map.accesses[k].buffer;
    if (!buffers[written].aliases.empty() ||
        accesses_buffer(call, written, 0, call.accesses.size()) ||
        accesses_buffer(map, written, map.write_count, map.accesses.size()))
      return false;
  }
  const Access& result = call.accesses[0];
  const auto read =
      std::find_if(map.accesses.begin(), map.accesses.end(),
                   [&](const Access& access) { return access.buffer == result.buffer; });
  CallWork joined = std::get<CallWork>(call.work);
  auto accesses = by_positions_of(*joined.descs[0].shape, result, map, *read);
  if (!accesses) return false;
  joined.epilogue = work->program;

  joined.result_operand = read - map.accesses.begin();

  accesses->erase(accesses->begin() + joined.result_operand);
  accesses->insert(accesses->begin() + map.write_count, call.accesses.begin() + 1,
                   call.accesses.end());
  map.origins.insert(map.origins.end(), call.origins.begin(), call.origins.end());
  map = {std::move(joined), {}, 0, std::move(*accesses), map.write_count, std::move(map.origins)};
  return true;
}

}  // namespace

void fuse_epilogues(Schedule& schedule) {
  std::vector<Step>& steps = schedule.steps;
  std::vector<size_t> uses(schedule.buffers.size());
  std::vector<size_t> last_user(uses.size());
  std::vector<size_t> last_writer(uses.size());
  for (size_t place = 0; place < steps.size(); ++place) {
    for (size_t k = 0; k < steps[place].accesses.size(); ++k) {
      const BufferId buffer = steps[place].accesses[k].buffer;
      ++uses[buffer];
      last_user[buffer] = place;
      if (steps[place].writes(k)) last_writer[buffer] = place;
    }
  }
  std::vector<Step> kept;
  kept.reserve(steps.size());
  for (size_t place = 0; place < steps.size(); ++place) {
    Step& call = steps[place];
    const BufferId result = call.accesses[0].buffer;
    // The call moves to the program's place, so its inputs must last until then.
    const auto lasts = [&](const Access& input) { return last_writer[input.buffer] <= place; };
    const bool is_candidate = takes_epilogue(call) &&
                              schedule.buffers[result].kind == Buffer::Kind::kTemporary &&
                              uses[result] == 2 && last_writer[result] == place &&
                              std::all_of(call.accesses.begin() + 1, call.accesses.end(), lasts);
    if (!is_candidate || !join(schedule.buffers, call, steps[last_user[result]]))
      kept.push_back(std::move(call));
  }
  steps = std::move(kept);
}

}  // namespace lanewise::graph
