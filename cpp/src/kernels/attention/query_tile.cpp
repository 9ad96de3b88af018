#include "kernels/attention/query_tile.h"

#include <algorithm>
#include <cmath>
#include <cstring>

#include "kernels/common/block_sizes.h"

namespace lanewise {
namespace {

// Their scores stay in L1. It is a multiple of a product's rows, and of the softmax's.
constexpr int64_t kKeyBlock = 132;

// The rows of the panels.
enum : int64_t { kScale, kMaxima, kTotals, kFactors, kScores };

}  // namespace

QueryTile::LeftOperand::LeftOperand(const GemmMethod& method, const ukernels::Matrix& strides,
                                    DataType type, int64_t features, bool is_transposed)
    : method_(method),
      type_(type),
      features_(features),
      is_transposed_(is_transposed),
      copy_(type != method.type ? kKeyBlock * features * method.size : 0),
      tables_((kKeyBlock + features) * sizeof(int64_t)) {
  const bool is_copied = type != method.type;
  auto* table = tables_.as<int64_t>();
  // Unsigned, since a stride may be huge where there are fewer keys.
  for (uint64_t key = 0; key < kKeyBlock; ++key)
    *table++ = key * (is_copied ? features * method.size : strides.row_stride);
  for (int64_t feature = 0; feature < features; ++feature)
    *table++ = feature * (is_copied ? method.size : strides.col_stride);
}

void QueryTile::LeftOperand::select(const ukernels::Matrix& all, int64_t first, int64_t count,
                                    ukernels::GemmPanel& product) const {
  std::byte* const start = all.data + (first * all.row_stride);
  product.a = copy_.data() != nullptr ? copy_.data() : start;
  if (copy_.data() != nullptr)
    convert(method_.isa, {count, features_}, {start, type_, {all.row_stride, all.col_stride}},
            {copy_.data(), method_.type, {features_ * method_.size, method_.size}});
  product.rows = count;
  product.depth = features_;
  product.a_rows = tables_.as<int64_t>();
  product.a_offsets = product.a_rows + kKeyBlock;
  if (!is_transposed_) return;
  std::swap(product.rows, product.depth);
  std::swap(product.a_rows, product.a_offsets);
}

QueryTile::QueryTile(const GemmMethod& method, const HeadLayout& layout)
    : method_(method),
      layout_(layout),
      kernels_(attention_kernels_for(method)),
      pitch_(method.panel_row_bytes()),
      keys_(method, layout.strides.k, layout.k_type, layout.key_size, false),
      values_(method, layout.strides.v, layout.v_type, layout.value_size, true),
      panels_((kScores + (2 * kKeyBlock) + layout.key_size + layout.value_size) * pitch_) {
  fill_row(layout.scale, row_at(kScale));
}

void QueryTile::load_panel(const ukernels::Matrix& from, DataType type, int64_t lanes, int64_t rows,
                           std::byte* panel) const {
  if (rows == 0) return;
  if (lanes % method_.kernels->lanes != 0) std::memset(panel, 0, rows * pitch_);
  convert(method_.isa, {rows, lanes}, {from.data, type, {from.col_stride, from.row_stride}},
          {panel, method_.type, {pitch_, method_.size}});
}

ukernels::Matrix QueryTile::attend(const Head& head, int64_t queries, int64_t keys,
                                   int64_t diagonal) {
  std::byte* const scores = row_at(kScores);
  std::byte* const mask = row_at(kScores + kKeyBlock);
  std::byte* const q = row_at(kScores + (2 * kKeyBlock));
  std::byte* const out = q + (layout_.key_size * pitch_);
  const int64_t lanes = round_up(queries, method_.kernels->lanes);
  load_panel(head.q, layout_.q_type, queries, layout_.key_size, q);
  kernels_.scale(q, pitch_, layout_.key_size, lanes, row_at(kScale));
  fill_row(-HUGE_VAL, row_at(kMaxima));
  fill_row(0, row_at(kTotals));

  ukernels::GemmPanel scoring{0, lanes, 0, nullptr, nullptr, nullptr, q, pitch_, {scores, pitch_}};
  ukernels::GemmPanel mixing{0, lanes, 0, nullptr, nullptr, nullptr, scores, pitch_, {out, pitch_}};
  ukernels::ScoreBlock block{0,
                             queries,
                             scores,
                             pitch_,
                             {},
                             layout_.mask_type == DataType::BOOL,
                             0,
                             row_at(kMaxima),
                             row_at(kTotals),
                             row_at(kFactors),
                             layout_.hidden_score};
  // Each product fetches what the next will read, if that has no gaps.
  const auto fetch = [](ukernels::GemmPanel& product, const ukernels::Matrix& rows, int64_t first,
                        int64_t count, int64_t features) {
    product.upcoming = rows.data + (first * rows.row_stride);
    product.upcoming_bytes =
        rows.row_stride == features * rows.col_stride ? count * rows.row_stride : 0;
  };
  for (int64_t key = 0; key < keys; key += kKeyBlock) {
    const int64_t count = block.keys = std::min(kKeyBlock, keys - key);
    keys_.select(head.k, key, count, scoring);
    fetch(scoring, head.v, key, count, layout_.value_size);
    method_.kernels->panel(scoring);

    if (layout_.mask_type != DataType::UNKNOWN) {
      const ukernels::Matrix part{head.mask.data + (key * head.mask.col_stride),
                                  head.mask.row_stride, head.mask.col_stride};
      if (part.row_stride != 0) {
        load_panel(part, layout_.mask_type, queries, count, mask);
        block.mask = {mask, pitch_, method_.size};
      } else {
        convert(method_.isa, {count}, {part.data, layout_.mask_type, {part.col_stride}},
                {mask, method_.type, {method_.size}});
        block.mask = {mask, method_.size, 0};
      }
    }
    block.diagonal = diagonal - key;
    kernels_.weigh(block);

    mixing.out.accumulates = key > 0;
    if (key > 0) kernels_.scale(out, pitch_, layout_.value_size, lanes, row_at(kFactors));
    values_.select(head.v, key, count, mixing);
    const int64_t next = key + count < keys ? key + count : 0;
    fetch(mixing, head.k, next, std::min(kKeyBlock, keys - next), layout_.key_size);
    method_.kernels->panel(mixing);
  }
  const ukernels::Matrix results{out, method_.size, pitch_};
  resolve_undefined(method_, layout_, head, queries, keys, row_at(kTotals), results);
  kernels_.normalize(out, pitch_, layout_.value_size, lanes, row_at(kTotals));
  return results;
}

}  // namespace lanewise
