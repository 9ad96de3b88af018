#include "graph/exec/aliasing.h"

#include <algorithm>
#include <cstdlib>

#include "graph/lower/channels.h"

namespace lanewise::graph {
namespace {

bool is_within_a_pixel(int64_t distance, const Layout& layout) {
  return std::abs(distance) < kMostChannels * layout.element_size();
}

bool lie_side_by_side(const Region& a, const Region& b) {
  const int64_t distance = a.origin - b.origin;
  return is_within_a_pixel(distance, a.layout) && distance % a.layout.element_size() == 0 &&
         a.begin < b.end && b.begin < a.end && a.layout.is_shaped_like(b.layout);
}

}  // namespace

Layout Aliasing::Input::layout() const {
  const Layout& own = first_read->layout;
  return bytes > 0 ? Layout{own.type, {bytes / own.element_size()}, {own.element_size()}} : own;
}

void Aliasing::add_read(const Region& read) {
  Input* input = std::find_if(inputs_.begin(), inputs_.end(), [&](const Input& each) {
    return lie_side_by_side(*each.first_read, read);
  });
  reads_.push_back({&read, static_cast<size_t>(input - inputs_.begin())});
  if (input == inputs_.end()) return inputs_.push_back({&read, read.origin, 0});
  const Region& first = *input->first_read;
  const std::byte* begin = input->bytes > 0 ? input->origin : first.begin;
  const std::byte* const end =
      std::max(input->bytes > 0 ? begin + input->bytes : first.end, read.end);
  begin = std::min(begin, read.begin);
  *input = {&first, const_cast<std::byte*>(begin), end - begin};
}

void Aliasing::add_write(const Region& write, size_t output) {
  for (const Read& read : reads_) {
    const auto is_known = [&](const Overlap& each) {
      return each.input == read.input && each.output == output;
    };
    if (!read.region->may_overlap(write) ||
        std::any_of(overlaps_.begin(), overlaps_.end(), is_known))
      continue;
    overlaps_.push_back({read.input, output, std::nullopt});
    if (is_within_a_pixel(write.origin - read.region->origin, write.layout))
      overlaps_.back().offset = write.origin - inputs_[read.input].origin;
  }
}

void Aliasing::add_to(Key& key) const {
  for (const auto& [region, input] : reads_) key.add(input, region->origin - inputs_[input].origin);
  for (const Overlap& each : overlaps_)
    key.add(each.input, each.output, each.offset.value_or(INT64_MAX));
}

std::vector<Id> Aliasing::add_inputs(Graph& graph) const {
  for (const Input& input : inputs_)
    graph.input(input.layout().shape, input.first_read->layout.type);
  std::vector<Id> values;
  values.reserve(reads_.size());
  for (const auto& [region, input] : reads_) {
    Layout layout = region->layout;
    layout.offset = region->origin - inputs_[input].origin;
    values.push_back(inputs_[input].bytes > 0 ? graph.view(input, layout.selection()) : input);
  }
  return values;
}

}  // namespace lanewise::graph
