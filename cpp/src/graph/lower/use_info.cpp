#include "graph/lower/use_info.h"

#include <algorithm>
#include <limits>
#include <unordered_set>

#include "core/tensor/view.h"
#include "ops/common/built_in.h"

namespace lanewise::graph {
namespace {

constexpr Id kOutputs = std::numeric_limits<Id>::max();
// With this many readers a value is kept anyway, and telling them apart would take quadratic time.
constexpr size_t kMostReaders = 64;
// Slices that overlap a little are not worth a temporary.
constexpr double kRepeatsThatCount = 1.25;

/// One loop that would compute some of a value. All uses within a loop share that work.
struct Reader {
  Id loop;
  double share;
};

struct Uses {
  void add(const Reader& reader) {
    const auto known = std::find_if(readers.begin(), readers.end(),
                                    [&](const Reader& each) { return each.loop == reader.loop; });
    if (known != readers.end()) return;
    if (readers.size() < kMostReaders) readers.push_back(reader);
    repeats += reader.share;
  }
  void add(const Box& used) {
    if (!box) box = used;
    for (size_t axis = 0; axis < used.size(); ++axis) {
      Range& range = (*box)[axis];
      const int64_t start = std::min(range.start, used[axis].start);
      range = {start, 1, std::max(range.last(), used[axis].last()) + 1 - start};
    }
  }

  std::vector<Reader> readers;
  double repeats = 0;
  std::optional<Box> box;
};

/// The box of a vertex's input that a box of the vertex depends on.
Box box_in_input(const Vertex& vertex, const Operation& operation, size_t index,
                 const TensorShape& input, const Box& box) {
  if (const auto* view = std::get_if<View>(&vertex.op)) {
    if (const auto map = axis_map_of(view->selection, input)) return image_of(box, *map);
  }
  if (operation.is_elementwise) return image_of(box, broadcast_map(*vertex.desc.shape, input));
  if (std::holds_alternative<Update>(vertex.op) && index == 0) return box;
  return index == 0 ? box_to_compute(operation, input, box) : whole_box(input);
}

std::optional<Access> home_of_input(const Vertex& vertex, const TensorShape& input, Access home) {
  const auto* view = std::get_if<View>(&vertex.op);
  if (view == nullptr || !is_reshape(view->selection, input)) return std::nullopt;
  const std::optional<Strides> strides = reshaped_strides(*vertex.desc.shape, home.strides, input);
  if (!strides) return std::nullopt;
  home.strides = *strides;
  return access_to(home.buffer, home.info_for(input));
}

/// Whether a vertex needs most of an input in memory, whatever its layout.
bool passes_to_call(const Vertex& vertex, const Operation& operation, const UseInfo& use_info,
                    const TensorShape& input) {
  if (const auto* view = std::get_if<View>(&vertex.op)) {
    const Selection& selection = view->selection;
    const int64_t count = count_of(selection.shape);
    return use_info.is_passed_to_call && count <= count_of(input) && count > count_of(input) / 2 &&
           selection.shape.size() == input.size() && axis_map_of(selection, input);
  }
  return std::holds_alternative<Apply>(vertex.op) && !operation.lower;
}

/// Adds what a vertex with these uses asks of one of its inputs.
void add_readers(const Graph& graph, Id id, const Operation& operation, size_t index,
                 const Uses& own, Uses& input) {
  const Vertex& vertex = graph[id];
  const auto count = [&graph](Id value) {
    return static_cast<double>(count_of(*graph.desc(value).shape));
  };
  const double growth = count(id) / count(vertex.inputs[index]);
  // If repeats cost much, this vertex is kept, and its inputs are then computed once.
  const double once = std::min(own.repeats, 1.0);
  const bool is_mapped = operation.is_elementwise || input_passed_on(graph, vertex) == index;
  if (is_mapped && growth == 1 && own.repeats <= kRepeatsThatCount) {
    for (const Reader& reader : own.readers) input.add(reader);
  } else if (is_mapped || std::holds_alternative<View>(vertex.op)) {
    input.add({id, once * growth});
  } else if (std::holds_alternative<Update>(vertex.op) && index == 0) {
    input.add({id, once * (1 - (count(vertex.inputs[1]) / count(id)))});
  } else {
    input.add({id, 1});
  }
}

/// Follows the result of a call through the operators that read it with nothing else of its size.
void end_epilogue(const Graph& graph, const std::vector<Operation>& operations, Id call,
                  std::vector<UseInfo>& use_infos) {
  const TensorDesc& result = graph.desc(call);
  for (Id id = call; use_infos[id].last_user;) {
    id = *use_infos[id].last_user;
    const auto is_whole = [&](Id input) { return graph.desc(input).shape == result.shape; };
    if (!operations[id].is_elementwise || !is_whole(id) ||
        std::count_if(graph[id].inputs.begin(), graph[id].inputs.end(), is_whole) > 1)
      return;
    if (data_size_from_type(graph.desc(id).data_type) < data_size_from_type(result.data_type)) {
      use_infos[id].ends_epilogue = true;
      return;
    }
  }
}

}  // namespace

std::vector<UseInfo> use_infos_of(const Graph& graph, const std::vector<Operation>& operations,
                                  const std::vector<Access>& outputs) {
  std::vector<UseInfo> use_infos(graph.size());
  std::vector<Uses> uses(graph.size());
  for (size_t index = outputs.size(); index-- > 0;) {
    const Id id = graph.outputs()[index];
    use_infos[id].home = outputs[index];
    uses[id].add(Reader{kOutputs, 1});
    uses[id].add(whole_box(*graph.desc(id).shape));
  }
  std::unordered_set<Id> epilogues;
  for (Id id = graph.size(); id-- > 0;) {
    const Vertex& vertex = graph[id];
    const TensorShape& shape = *vertex.desc.shape;
    UseInfo& use_info = use_infos[id];
    const Uses own = std::move(uses[id]);
    if (own.repeats > kRepeatsThatCount) use_info.repeats = own.repeats;
    if (own.box && count_of(shape_of(*own.box)) < count_of(shape) / 2) use_info.needed = own.box;
    if ((operations[id].traits & BuiltIn::kTakesEpilogue) != 0 && own.readers.size() == 1 &&
        !epilogues.insert(own.readers[0].loop).second)
      end_epilogue(graph, operations, id, use_infos);
    const bool is_empty = count_of(shape) == 0;
    for (size_t index = 0; index < vertex.inputs.size(); ++index) {
      const Id input = vertex.inputs[index];
      const TensorShape& input_shape = *graph.desc(input).shape;
      if (count_of(input_shape) == 0) continue;
      if (uses[input].readers.empty()) use_infos[input].last_user = id;
      add_readers(graph, id, operations[id], index, own, uses[input]);
      uses[input].add(is_empty ? whole_box(input_shape)
                               : box_in_input(vertex, operations[id], index, input_shape,
                                              use_info.needed.value_or(whole_box(shape))));
      if (passes_to_call(vertex, operations[id], use_info, input_shape))
        use_infos[input].is_passed_to_call = true;
      if (use_info.home && !use_infos[input].home && !is_empty)
        use_infos[input].home = input_passed_on(graph, vertex) == index
                                    ? use_info.home
                                    : home_of_input(vertex, input_shape, *use_info.home);
    }
  }
  return use_infos;
}

}  // namespace lanewise::graph
